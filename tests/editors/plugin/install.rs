//! Installing, starting, the command's completion, the help and the health check.

use pillion_scripted_model::Reply;
use pillion_testkit::{Run, Scratch, assert_has};
use serde_json::json;

use super::Plugin;
use crate::REPOSITORY;

const HELP: &str = include_str!("../../../neovim/doc/pillion.txt");

#[test]
fn nothing_is_loaded_or_mapped_before_the_first_use() {
    let scratch = Scratch::with(&[("a.txt", "x\n")]);
    let editor = Plugin::start(&scratch, "a.txt");
    let modules =
        "#vim.tbl_filter(function(name) return name:find('^pillion') end, vim.tbl_keys(package.loaded))";
    assert_eq!(editor.value(modules), "0");
    editor.command("Pillion start");
    editor.wait_until(|| editor.value("#vim.lsp.get_clients({ bufnr = 0 })") == "1");
    let is_ours =
        "function(map) return (map.desc or ''):find('^Pillion') and not map.lhs:find('^<Plug>') end";
    assert_eq!(editor.value(&format!("#vim.tbl_filter({is_ours}, vim.fn.maplist())")), "0");
    editor.quit();
}

#[test]
fn the_command_completes_and_says_what_is_wrong() {
    let scratch = Scratch::with(&[("a.txt", "x\n")]);
    let editor = Plugin::start(&scratch, "a.txt");
    editor.keys(":1Pillion acc\t f\t");
    editor.wait_for(":1Pillion accept file");
    editor.keys("\x15Pillion mode fu\t\r");
    editor.wait_for("Mode: full-auto");
    for (typed, said) in [
        ("Pillion fix it", "`fix` is no subcommand. Put `ask` before a prompt."),
        ("Pillion stop the build", "`stop` takes `task` or nothing."),
        ("1Pillion new", "`new` takes no range."),
        ("Pillion reject al", "Give hunk, file or all, and then the reason."),
        ("Pillion review", "There is nothing to review."),
        ("Pillion allow", "Nothing waits for an answer."),
        ("Pillion mode wild", "wild"),
    ] {
        editor.command(typed);
        editor.wait_until(|| editor.screen().lines().any(|row| row.contains(said) && !row.starts_with(':')));
    }
    editor.quit();
}

#[test]
fn the_help_has_every_subcommand_and_map_and_its_tags_are_current() {
    let scratch = Scratch::with(&[("doc/pillion.txt", HELP), ("a.txt", "x\n")]);
    let editor = Plugin::start(&scratch, "a.txt");
    for name in editor.value("table.concat(vim.fn.getcompletion('Pillion ', 'cmdline'), ' ')").split(' ') {
        assert_has!(HELP, &format!("*:Pillion-{name}*"));
    }
    let maps = editor.value(
        "vim.iter(vim.fn.maplist()):map(function(map) return map.lhs:match('.*Pillion.*') end):join(' ')",
    );
    maps.split(' ').for_each(|map| assert_has!(HELP, &format!("*{map}*")));
    editor.command("helptags doc");
    editor.wait_for_file("doc/tags", |tags| tags == include_str!("../../../neovim/doc/tags"));
    editor.quit();
}

#[test]
fn the_health_check_names_faults() {
    let scratch = Scratch::with(&[("a.txt", "x\n")]);
    scratch.model.script([Reply::tool("read_file", json!({ "path": "notes.txt" }))]);
    let editor = Plugin::configured(&scratch, "vim.g.pillion = { position = 'up' }", "a.txt");
    editor.command("checkhealth pillion");
    assert_has!(editor.wait_for("model: script/one answered"), "must be auto, right");
    editor.command("lua vim.g.pillion = { cmd = { 'absent' } }");
    editor.command("checkhealth pillion");
    editor.wait_for("absent is not on PATH.");
    editor.quit();
}

/// The lines are the docs' own. `vim.pack` came with Neovim 0.12, so 0.11 is given a plain clone.
#[test]
fn it_installs_from_a_git_url() {
    let scratch = Scratch::with(&[("a.txt", "x\n")]);
    let run = |program, arguments: &[&str]| {
        Run::of(scratch.command(program).args(arguments).spawn().unwrap()).exits(0)
    };
    run("cp", &["-r", &format!("{REPOSITORY}/neovim"), "."]);
    let has_pack = !run("nvim", &["--version"]).stdout.starts_with("NVIM v0.11");
    let scratch = scratch.in_git();
    scratch.git("clone -q . ../pillion");
    let block = |part| {
        include_str!("../../../docs/neovim.md")
            .split("```")
            .find(|block| block.starts_with("lua") && block.contains(part))
    };
    let lines = block(if has_pack { "vim.pack.add" } else { "~/pillion/neovim" }).unwrap();
    let lines = lines["lua".len()..].replace("URL", &format!("file://{}/pillion", scratch.top.display()));
    scratch.model.script([Reply::say("Installed.")]);
    let agreed = "vim.fn.confirm = function() return 1 end vim.o.cmdheight = 10";
    let editor = Plugin::with_init(&scratch, &format!("{agreed}\n{lines}"), "a.txt");
    editor.command("Pillion ask go");
    editor.wait_for("Installed.");
    editor.command("help :Pillion-accept");
    editor.wait_for("pillion.txt");
    editor.quit();
}
