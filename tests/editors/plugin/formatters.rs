//! What a formatter does on save is no conflict, however it is hooked in.

use pillion_scripted_model::{Gate, Reply};
use pillion_testkit::Scratch;

use super::Plugin;
use crate::project::{self, EDITED_PRICE, GENERATED, PRICE, SHOP};

const FILTER: &str = "vim.cmd([[autocmd BufWritePre *.js silent %!sh indent.sh]])";

/// A language server in Neovim's own process that formats, answers late, and counts the saves that it hears of.
const LANGUAGE_SERVER: &str = "Saves = 0
    local function request(method, params, answer)
      if method == 'textDocument/formatting' then
        local lines = vim.api.nvim_buf_get_lines(vim.uri_to_bufnr(params.textDocument.uri), 0, -1, true)
        vim.system({ 'sh', 'indent.sh' }, { stdin = lines }, vim.schedule_wrap(function(run)
          local range = { start = { line = 0, character = 0 }, ['end'] = { line = #lines, character = 0 } }
          answer(nil, { { range = range, newText = run.stdout } })
        end))
      else
        answer(nil, { capabilities = { documentFormattingProvider = true, textDocumentSync = { save = true } } })
      end
      return true, 1
    end
    local function notify(method)
      if method == 'textDocument/didSave' then Saves = Saves + 1 end
      return true
    end
    local function connect() return { request = request, notify = notify, is_closing = function() end, terminate = function() end } end
    vim.lsp.config('indent', { cmd = connect, filetypes = { 'javascript' } })
    vim.lsp.enable('indent')
    vim.cmd([[autocmd BufWritePre *.js lua vim.lsp.buf.format({ timeout_ms = 30000 })]])";

/// Rewrites the file once it is written, and then runs `reload`.
fn after_the_write(reload: &str) -> String {
    format!(
        "vim.api.nvim_create_autocmd('BufWritePost', {{ pattern = '*.js', callback = function(event)
          vim.fn.writefile(vim.fn.systemlist('sh indent.sh <' .. vim.fn.shellescape(event.match)), event.match)
          vim.cmd('{reload}')
        end }})"
    )
}

/// Formats the buffer some time after the write, and writes again.
const IN_THE_BACKGROUND: &str =
    "vim.api.nvim_create_autocmd('BufWritePost', { pattern = '*.js', callback = function()
      local lines = vim.api.nvim_buf_get_lines(0, 0, -1, true)
      vim.system({ 'sh', 'indent.sh' }, { stdin = lines }, vim.schedule_wrap(function(run)
        local formatted = vim.split(run.stdout:sub(1, -2), '\\n')
        if vim.deep_equal(formatted, lines) then return end
        vim.api.nvim_buf_set_lines(0, 0, -1, true, formatted)
        vim.cmd('update')
      end))
    end })";

fn formatters() -> [String; 7] {
    let [silent, checking, editing] = ["", "checktime", "edit"].map(after_the_write);
    // A quick one has its answer queued before the write has ended.
    let quick = IN_THE_BACKGROUND.replace("end))", "end)):wait()");
    [
        FILTER.to_owned(),
        LANGUAGE_SERVER.to_owned(),
        silent,
        checking,
        editing,
        IN_THE_BACKGROUND.to_owned(),
        quick,
    ]
}

/// With the chat out of the way, and the writes counted.
fn formatting<'a>(scratch: &'a Scratch, formatter: &str) -> Plugin<'a> {
    println!("The formatter is: {formatter}");
    let counting = "Writes = 0 vim.cmd('autocmd BufWritePre *.js lua Writes = Writes + 1')";
    Plugin::configured(
        scratch,
        &format!("vim.g.pillion = {{ reveal = false }} {counting} {formatter}"),
        "price.js",
    )
}

/// The hunk of the two edits, once it is formatted.
const HUNK: [&str; 7] = [
    "  function total(count, price) {",
    "    return count + price;",
    "+   try {  applied",
    "+     return count * price;",
    "+   } catch (error) {",
    "+     return 0;",
    "+   }",
];

#[test]
fn the_main_job_is_all_hunks_and_one_rewind_leaves_the_users_text() {
    for formatter in [FILTER, LANGUAGE_SERVER] {
        let scratch = project::scratch();
        scratch.model.script(project::main_job());
        let editor = Plugin::configured(&scratch, formatter, "price.js");
        editor.command("Pillion ask Multiply");
        editor.wait_for_file("signals/started", |_| true);
        assert_eq!(scratch.read("price.js"), EDITED_PRICE);
        editor.keys("GA and");
        editor.wait_for("weekend and");
        scratch.write("signals/go", "");
        editor.wait_for("cost unknown");
        editor.keys(" holidays");
        editor.leave_insert();
        editor.file_shows(&HUNK);
        editor.file_shows(&["    return 'Total';", "+   return \"Total\";  applied"]);
        editor.wait_for("Changed: `price.js` (+6 -2), `shop.js`");
        assert_eq!(
            editor.hunks(),
            "price.js applied, price.js applied, shop.js applied, version.js applied new file"
        );
        assert_eq!(scratch.read("version.js"), GENERATED);

        editor.rewind();
        let own = PRICE.replace("weekend", "weekend and holidays");
        editor.wait_until(|| editor.hunks().is_empty());
        editor.command("write");
        editor.wait_for_file("price.js", |text| text == own);
        assert_eq!(scratch.read("shop.js"), SHOP);
        assert_eq!(scratch.git("status --short"), " M price.js\n");
        editor.quit();
    }
}

#[test]
fn two_edits_are_saved_once_as_one_formatted_hunk_and_reverted_unformatted() {
    for formatter in formatters() {
        let scratch = project::scratch();
        // A formatter would change this line, so a revert that is formatted cannot give it back.
        let before = PRICE.replace("count + price", "count + price*1");
        scratch.write("price.js", &before);
        scratch
            .model
            .script(project::two_edits_of("count + price*1").into_iter().chain([Reply::say("Finished.")]));
        let editor = formatting(&scratch, &formatter);
        editor.command("Pillion ask go");
        editor.wait_for_file("price.js", |text| text == EDITED_PRICE);
        editor.file_shows(&HUNK[2..]);
        editor.wait_until(|| editor.value("require('pillion').status().state") == "idle");
        assert_eq!(editor.hunks(), "price.js applied");
        assert_eq!(editor.value("Writes"), if formatter.contains("vim.cmd('update')") { "2" } else { "1" });

        editor.command("Pillion reject all");
        editor.wait_for("Reverted 1 hunk.");
        editor.wait_for_file("price.js", |text| text == before);
        assert_eq!(editor.value("vim.bo.modified"), "false");
        if formatter == LANGUAGE_SERVER {
            assert_eq!(editor.value("Saves"), "2");
        }
        editor.quit();
    }
}

#[test]
fn the_users_own_save_formats_the_agents_lines_without_a_conflict() {
    for formatter in formatters() {
        let scratch = project::scratch();
        scratch.model.script(project::two_edits().into_iter().chain([Reply::say("Finished.")]));
        let editor = formatting(&scratch, &formatter);
        editor.keys("GA 2*3");
        editor.leave_insert();
        editor.command("Pillion ask go");
        editor.wait_for("Finished.");
        assert_eq!(scratch.read("price.js"), PRICE);
        let hunk_id =
            || editor.value("vim.tbl_get(require('pillion.review.hunks').files, 1, 'hunks', 1, 'id')");
        editor.wait_for("applied");
        let unformatted = hunk_id();
        editor.command("write");
        editor.wait_for("weekend 2 * 3");
        // The old hunk's marks look the same over the formatted lines.
        editor.wait_until(|| hunk_id() != unformatted);
        editor.file_shows(&HUNK);
        editor.command("Pillion reject all");
        editor.wait_for("Reverted 1 hunk.");
        editor.wait_for_file("price.js", |text| text == PRICE.replace("weekend", "weekend 2 * 3"));
        editor.quit();
    }
}

/// No other event comes between the change and the write, as with a mapping or a save on `TextChanged`.
#[test]
fn typing_in_a_hunk_just_before_a_formatted_save_stays_the_users() {
    let scratch = project::scratch();
    scratch.model.script(project::two_edits().into_iter().chain([Reply::say("Finished.")]));
    let editor = formatting(&scratch, FILTER);
    editor.command("Pillion ask go");
    editor.wait_for("Finished.");
    editor.command("5substitute/0/4*2/ | write");
    editor.wait_for_file("price.js", |text| text.contains("return 4 * 2;"));
    editor.wait_for("conflicts with your typing");
    editor.command("Pillion reject all");
    editor.wait_for("You typed in 1 hunk");
    editor.quit();
}

#[test]
fn a_formatter_in_the_agents_save_leaves_the_cursor_on_its_line() {
    let (scratch, gate) = (project::scratch(), Gate::default());
    let [read, edits] = project::two_edits();
    scratch.model.script([read, edits.hold(&gate), Reply::say("Finished.")]);
    let editor = formatting(&scratch, FILTER);
    editor.keys(":Pillion ask go\rGA");
    editor.wait_for("-- INSERT --");
    gate.open();
    editor.wait_for_file("price.js", |text| text == EDITED_PRICE);
    editor.keys("s");
    editor.wait_for("// Prices for the weekends");
    editor.file_shows(&HUNK);
    editor.press("Escape");
    editor.quit();
}

#[test]
fn a_formatter_leaves_the_files_cursor_on_its_line_while_the_user_is_in_the_chat() {
    let scratch = project::scratch();
    scratch.model.script(project::two_edits().into_iter().chain([Reply::say("Finished.")]));
    let editor = formatting(&scratch, FILTER);
    editor.keys("G");
    editor.open_chat();
    editor.send("go");
    editor.wait_for("Finished.");
    editor.leave_insert();
    assert_eq!(scratch.read("price.js"), EDITED_PRICE);
    assert_eq!(
        editor.value("vim.fn.line('.', vim.fn.bufwinid(1))"),
        EDITED_PRICE.lines().count().to_string()
    );
    editor.quit();
}

#[test]
fn an_edit_waits_for_a_formatter_that_is_at_work() {
    let (scratch, gate) = (project::scratch(), Gate::default());
    let [read, edits] = project::two_edits();
    scratch.model.script([read, edits.hold(&gate), Reply::say("Finished.")]);
    let slow = "require('pillion.command')
        local answers = require('pillion.server').answers
        local apply = answers['workspace/applyEdit']
        answers['workspace/applyEdit'] = function(params) Asked = true return apply(params) end
        vim.api.nvim_create_autocmd('BufWritePre', { once = true, callback = function()
          local lines = vim.api.nvim_buf_get_lines(0, 0, -1, true)
          vim.fn.writefile({}, 'signals/formatting')
          vim.wait(60000, function() return Asked end)
          vim.api.nvim_buf_set_lines(0, 0, -1, true, lines)
        end })";
    let editor = formatting(&scratch, slow);
    editor.command("Pillion ask go");
    editor.wait_until(|| scratch.model.requests().len() == 2);
    editor.command("write");
    editor.wait_for_file("signals/formatting", |_| true);
    gate.open();
    editor.wait_for("1 hunk to review. Finished.");
    editor.wait_for_file("price.js", |text| text.contains("try {") && text.contains("catch"));
    editor.quit();
}
