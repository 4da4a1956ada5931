//! The tool `symbols`, with the real TypeScript server, pyright and gopls.

use pillion_scripted_model::Reply;
use pillion_testkit::{Scratch, assert_has, assert_lacks};
use serde_json::{Value, json};

use super::Plugin;

const SERVERS: &str = include_str!("../language_servers.lua");

/// A project in which `Cart` and `Order` each have a method `total`, and only the first is to be renamed.
struct Project {
    /// The first is open in the editor, and the second defines both methods. In them, `NAME` stands for the name of
    /// `Cart`'s method.
    files: &'static [(&'static str, &'static str)],
    /// The names of `Cart`'s method before and after.
    names: [&'static str; 2],
    /// A file that the model adds, with one more use.
    added: (&'static str, &'static str),
    signature: &'static str,
}

const TYPESCRIPT: Project = Project {
    files: &[
        ("main.ts", "import { Cart } from './cart';\nexport const sum = ['😀é', new Cart().NAME()];\n"),
        (
            "cart.ts",
            "export class Cart {\n  /** Adds it all up. */\n  NAME(): number {\n    return 1;\n  }\n}\n\
             export class Order {\n  total(): string {\n    return 'total';\n  }\n}\n",
        ),
        (
            "lib/report.ts",
            "\u{feff}import { Cart, Order } from '../cart';\r\nexport function report(cart: Cart, order: Order) {\r\n  \
             return ['😀é', order.total(), cart.NAME()];\r\n}",
        ),
        ("tsconfig.json", "{}\n"),
    ],
    names: ["total", "amount"],
    added: ("late.ts", "import { Cart } from './cart';\nexport const late = new Cart().NAME();\n"),
    signature: "Cart.total(): number",
};

const PYTHON: Project = Project {
    files: &[
        ("main.py", "from cart import Cart\nsum = ['😀é', Cart().NAME()]\n"),
        (
            "cart.py",
            "class Cart:\n\n    def NAME(self) -> int:\n        \"\"\"Adds it all up.\"\"\"\n        return 1\n\n\
             class Order:\n    def total(self) -> str:\n        return 'total'\n",
        ),
        (
            "lib/report.py",
            "\u{feff}from cart import Cart, Order\r\ndef report(cart: Cart, order: Order):\r\n    \
             return ['😀é', order.total(), cart.NAME()]",
        ),
        ("pyproject.toml", ""),
    ],
    names: ["total", "amount"],
    added: ("late.py", "from cart import Cart\nlate = Cart().NAME()\n"),
    signature: "(method) def total() -> int",
};

const GO: Project = Project {
    files: &[
        ("main.go", "package shop\nvar Sum = []any{\"😀é\", Cart{}.NAME()}\n"),
        (
            "cart.go",
            "package shop\n// Adds it all up.\nfunc (Cart) NAME() int {\n\treturn 1\n}\ntype Cart struct{}\n\
             type Order struct{}\nfunc (Order) Total() string {\n\treturn \"Total\"\n}\n",
        ),
        (
            "lib/report.go",
            "\u{feff}package lib; import \"shop\"\r\nfunc report(cart shop.Cart, order shop.Order) []any {\r\n\t\
             return []any{\"😀é\", order.Total(), cart.NAME()}\r\n}",
        ),
        ("go.mod", "module shop\n\ngo 1.22\n"),
    ],
    names: ["Total", "Amount"],
    added: ("late.go", "package shop\nvar Late = Cart{}.NAME()\n"),
    signature: "func (Cart) Total() int",
};

fn symbols(action: &str, name: &str, mut more: Value) -> Reply {
    more["action"] = action.into();
    more["name"] = name.into();
    Reply::tool("symbols", more)
}

/// Runs one turn, and returns its results.
fn turn(editor: &Plugin<'_>, replies: impl IntoIterator<Item = Reply>) -> Vec<String> {
    let model = &editor.scratch.model;
    let replies = Vec::from_iter(replies);
    let count = replies.len();
    let end = format!("That was request {}.", model.requests().len());
    model.script(replies.into_iter().chain([Reply::say(&end)]));
    editor.command("Pillion ask go");
    editor.wait_for(&end);
    let last = model.last();
    let results = last.contents("tool");
    results[results.len() - count..].iter().map(|result| (*result).to_owned()).collect()
}

fn start<'a>(scratch: &'a Scratch, project: &Project, mode: &str) -> Plugin<'a> {
    for (name, text) in project.files {
        scratch.write(name, text.replace("NAME", project.names[0]));
    }
    std::fs::create_dir_all(scratch.top.join(".config/go/telemetry")).unwrap();
    std::fs::write(scratch.top.join(".config/go/telemetry/mode"), "off").unwrap();
    scratch.configure(&format!("mode = \"{mode}\""));
    Plugin::configured(
        scratch,
        &format!("vim.g.pillion = {{ reveal = false }}\n{SERVERS}"),
        project.files[0].0,
    )
}

/// The first question comes while the server starts. Only one of the files is open.
fn every_action(project: &Project) {
    let scratch = Scratch::with(&[]);
    let editor = start(&scratch, project, "auto-edit");
    let [old, new] = project.names;
    let [main, cart, report] = [0, 1, 2].map(|index| project.files[index].0);
    let (added, added_text) = project.added;
    let method = format!("Cart.{old}");
    let results = turn(
        &editor,
        [
            symbols("references", &method, json!({})),
            symbols("definition", old, json!({ "path": main, "line": 2 })),
            symbols("hover", old, json!({ "path": main })),
            symbols("search", "tota", json!({})),
            symbols("rename", old, json!({ "new_name": new })),
            Reply::tool("write", json!({ "path": added, "content": added_text.replace("NAME", old) })),
            symbols("rename", old, json!({ "path": main, "line": 2, "new_name": new })),
            symbols("references", new, json!({})),
        ],
    );
    let [uses, definition, hover, search, unclear, _, renamed, uses_after] = &results[..] else { panic!() };
    for result in &results {
        assert_lacks!(result, "By text");
    }
    for part in [
        &format!("{cart}\n3 in {method}: "),
        &format!("{report}\n3 in report: return"),
        &format!("{main}\n2"),
    ] {
        assert_has!(uses, part);
    }
    assert_has!(uses, &format!("The word also stands at {cart}:8,9 {report}:3"));
    assert_has!(definition, &format!("{cart}, {method}\n3\t"));
    assert_has!(definition, "return 1");
    assert_lacks!(definition, "Order");
    assert_has!(hover, project.signature);
    assert_has!(hover, "Adds it all up.");
    assert_has!(search, &format!("3 in {method}: "));
    assert_has!(search, &format!("8 in Order.{old}: "));
    assert_has!(unclear, "Not renamed. Several may be");
    let changed = format!("Changed: {cart}:3 {added}:2 {report}:3 {main}:2\n");
    assert_has!(renamed, &changed);
    assert_has!(renamed, &format!("`{old}` still stands at:\n{cart}\n8 in Order.{old}: "));
    for (name, text) in project.files.iter().chain([&project.added]) {
        assert_eq!(scratch.read(name), text.replace("NAME", new));
    }
    for name in [main, cart, report, added] {
        assert_has!(uses_after, &format!("{name}\n"));
    }
    assert_lacks!(uses_after, "also stands");

    let listed = "#vim.fn.getbufinfo({ buflisted = 1 }) .. ' ' .. #vim.api.nvim_list_wins()";
    assert_eq!(editor.value(listed), "1 1");
    editor.quit();
}

#[test]
fn every_action_with_typescript() {
    every_action(&TYPESCRIPT);
}

#[test]
fn every_action_with_pyright() {
    every_action(&PYTHON);
}

#[test]
fn every_action_with_gopls() {
    every_action(&GO);
}

#[test]
fn a_rename_is_proposed_over_unsaved_typing_and_earlier_proposals() {
    let scratch = Scratch::with(&[("notes.md", "See `total`.\n"), ("tool.py", "def total():\n    pass\n")]);
    let editor = start(&scratch, &TYPESCRIPT, "suggest");
    editor.keys("onew Cart().total();\x1b");
    editor.wait_for("main.ts[+]");
    let earlier =
        json!({ "path": "cart.ts", "old_string": "Cart {\n", "new_string": "Cart {\n  x = this.total();\n" });
    let results = turn(
        &editor,
        [
            super::read("cart.ts"),
            Reply::tool("edit", earlier),
            symbols("rename", "Cart.total", json!({ "new_name": "amount" })),
            symbols("definition", "total", json!({ "path": "tool.py" })),
            symbols("rename", "cart", json!({ "path": "main.ts", "line": 1, "new_name": "basket" })),
        ],
    );
    assert_has!(
        results[2],
        "is proposed for the user's review.\nChanged: cart.ts:4 lib/report.ts:3 main.ts:2,3\n"
    );
    assert_has!(results[2], "Edit the uses among these:\ncart.ts\n2 in Cart");
    assert_has!(results[2], "notes.md\n1: See `total`.");
    assert_has!(results[3], "[By text only, since no language server answers.]\ntool.py\n1\tdef total():");
    assert_has!(results[4], "Not renamed, since that would also move");
    assert_has!(scratch.read("cart.ts"), "  total(): number");

    editor.command("Pillion accept all");
    editor.wait_for_file("cart.ts", |text| {
        text.contains("  x = this.total();\n  /** Adds it all up. */\n  amount()")
    });
    editor.file_shows(&["new Cart().amount();"]);
    editor.quit();
}

#[test]
fn a_role_that_cannot_edit_cannot_rename() {
    let scratch = Scratch::with(&[]);
    scratch.write("../home/agents/finder.md", "---\ndescription: Finds.\ntools: symbols\n---\nFind it.");
    let editor = start(&scratch, &TYPESCRIPT, "full-auto");
    for role in ["finder", "explorer"] {
        let end = format!("The {role} has tried.");
        scratch.model.script([
            Reply::tool("agent", json!({ "role": role, "task": "Rename it" })),
            symbols("rename", "Cart.total", json!({ "new_name": "amount" })),
            Reply::given(|request| Reply::say(request.result())),
            Reply::say(&end),
        ]);
        editor.command("Pillion ask go");
        editor.wait_for(&end);
        assert_has!(scratch.model.last().result(), "Forbidden: your role changes no files.");
    }
    assert_lacks!(scratch.read("cart.ts"), "amount");
    editor.quit();
}

/// Otherwise a rename would leave errors in the open files, about a method that the closed file has by now.
#[test]
fn servers_hear_of_a_change_to_a_closed_file() {
    for (project, mode) in [(&PYTHON, "suggest"), (&GO, "auto-edit")] {
        let scratch = Scratch::with(&[]);
        let editor = start(&scratch, project, mode);
        let [old, new] = project.names;
        let errors = || editor.value("#vim.diagnostic.get(0, { severity = 1 })");
        // The problem is made only once the server answers, since a change during its start may get no report.
        let document = "{ textDocument = vim.lsp.util.make_text_document_params() }";
        editor.wait_until(|| editor.value("#vim.lsp.get_clients({ bufnr = 0 })") == "1");
        editor.value(&format!(
            "vim.lsp.buf_request_sync(0, 'textDocument/documentSymbol', {document}, 50000) ~= nil"
        ));
        editor.command(&format!("2s/{old}/{new}/"));
        editor.wait_until(|| errors() == "1");
        let (cart, text) = project.files[1];
        let content = text.replace("NAME", new);
        turn(&editor, [super::read(cart), Reply::tool("write", json!({ "path": cart, "content": content }))]);
        if mode == "suggest" {
            editor.command("Pillion accept all");
        }
        editor.wait_until(|| errors() == "0");
        editor.quit();
    }
}

/// The closed files are still open for the server when the rename is written.
#[test]
fn after_a_rename_the_server_has_the_new_text_of_closed_files() {
    for project in [&TYPESCRIPT, &PYTHON, &GO] {
        let scratch = Scratch::with(&[]);
        let editor = start(&scratch, project, "auto-edit");
        let [old, new] = project.names;
        turn(&editor, [symbols("rename", &format!("Cart.{old}"), json!({ "new_name": new }))]);
        editor.command(&format!("2copy 2 | s/{new}/{old}/ | s/um = /um2 = /"));
        let lines = "table.concat(vim.tbl_map(function(one) return one.lnum + 1 end, vim.diagnostic.get(0, { severity = 1 })))";
        editor.wait_until(|| editor.value(lines) == "3");
        editor.quit();
    }
}

#[test]
fn lent_files_leave_no_buffers_behind_but_those_of_the_user_stay() {
    let faulty = "import { Cart } from './cart';\nnew Cart().total();\nmissing;\n";
    let scratch = Scratch::with(&[
        ("lent.ts", faulty),
        ("listed.ts", faulty),
        ("closed.ts", faulty),
        ("found.ts", faulty),
    ]);
    let editor = start(&scratch, &TYPESCRIPT, "suggest");
    editor.command("badd closed.ts | bdelete closed.ts");
    editor.command("lua release = require('pillion.symbols.lending').hold()");
    turn(&editor, [symbols("references", "Cart.total", json!({}))]);
    let buffers = || {
        let exists = |name: &&str| editor.value(&format!("vim.fn.bufexists('{name}.ts')")) == "1";
        Vec::from_iter(["lent", "listed", "closed", "found"].into_iter().filter(exists))
    };
    editor.wait_until(|| buffers().len() == 4);
    editor.command("badd listed.ts | call setqflist([{'filename': 'found.ts'}])");
    editor.command("lua release()");
    editor.wait_until(|| buffers().len() < 4);
    assert_eq!(buffers(), ["listed", "closed", "found"]);
    editor.quit();
}
