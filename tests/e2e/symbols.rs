//! The tool `symbols`: by text alone, and with a plugin whose language server the test plays. The real servers are
//! in `tests/editors` and `vscode-extension/test`.

use std::path::PathBuf;

use pillion_scripted_model::Reply;
use pillion_testkit::{Editor, Scratch, assert_has, assert_lacks};
use serde_json::{Value, json};

use crate::{decide_all, done, edit, hunk_list, read, results, rewind_in};

const CART: &str = "// The total of a cart.\nexport function total(cart) {\n  return cart.sum;\n}\n";
const MAIN: &str = "import { total } from './cart';\nfunction show() {\n  print('😀é', total(one));\n  print(total(two));\n}\n";

fn shop() -> Scratch {
    Scratch::with(&[("cart.ts", CART), ("main.ts", MAIN)])
}

fn symbols(action: &str, name: &str) -> Reply {
    symbols_with(action, name, json!({}))
}

fn symbols_with(action: &str, name: &str, mut more: Value) -> Reply {
    more["action"] = action.into();
    more["name"] = name.into();
    Reply::tool("symbols", more)
}

fn rename(name: &str, new_name: &str) -> Reply {
    symbols_with("rename", name, json!({ "new_name": new_name }))
}

/// A plugin, and a language server for which all the words that are alike are one symbol, except in comments.
struct Plugin<'a> {
    scratch: &'a Scratch,
    editor: Editor,
    session: Value,
    /// The files that the server knows. It sees the open ones as the editor has them.
    files: Vec<&'static str>,
    open: Vec<&'static str>,
    /// How many of the messages from Pillion have been looked at.
    handled: usize,
    /// The questions for the user, each of which is answered with yes.
    approvals: Vec<Value>,
}

impl<'a> Plugin<'a> {
    fn start(scratch: &'a Scratch, mode: &str) -> Self {
        let capabilities = json!({ "experimental": { "pillion": { "symbols": true } } });
        let mut editor = Editor::start_with(scratch, mode, json!({ "capabilities": capabilities }));
        let session = editor.ask("session/new", json!({ "cwd": scratch.project, "mcpServers": [] }));
        let files = vec!["cart.ts", "main.ts"];
        let session = session["sessionId"].clone();
        Self { scratch, editor, session, files, open: Vec::new(), handled: 0, approvals: Vec::new() }
    }

    fn open(&mut self, name: &'static str) {
        self.editor.open(name);
        self.open.push(name);
    }

    fn text(&self, name: &str) -> String {
        if self.open.contains(&name) { self.editor.text(name).to_owned() } else { self.scratch.read(name) }
    }

    fn answer(&self, question: &Value) -> Value {
        let name = self.files.iter().find(|name| question["uri"] == self.editor.uri(name));
        let Some(text) = name.map(|name| self.text(name)) else { return json!({ "answers": [] }) };
        let at = &question["position"];
        let [offset, _] = self.editor.span(&text, &json!({ "start": at, "end": at }));
        let word = text[offset..].split(|letter: char| !letter.is_alphanumeric()).next().unwrap();
        let mut places = Vec::new();
        for name in &self.files {
            let text = self.text(name);
            for (line, code) in text.lines().map(|line| line.split("//").next().unwrap()).enumerate() {
                for (start, _) in code.match_indices(word) {
                    let column = code[..start].encode_utf16().count();
                    if question["kind"] != "definition" || code[..start].ends_with("function ") {
                        places.push(self.place(
                            name,
                            line,
                            column..column + word.len(),
                            &question["newName"],
                        ));
                    }
                }
            }
        }
        match question["kind"] == "hover" {
            true => json!({ "answers": [{ "text": format!("All about {word}") }] }),
            false => json!({ "answers": [{ "places": places }] }),
        }
    }

    fn place(&self, name: &str, line: usize, columns: std::ops::Range<usize>, text: &Value) -> Value {
        let [start, end] =
            [columns.start, columns.end].map(|column| json!({ "line": line, "character": column }));
        json!({ "uri": self.editor.uri(name), "range": { "start": start, "end": end }, "text": text })
    }

    fn prompt(&mut self, replies: impl IntoIterator<Item = Reply>) -> u64 {
        self.scratch.model.script(replies);
        let prompt = json!([{ "type": "text", "text": "go" }]);
        self.editor.wire.request("session/prompt", json!({ "sessionId": self.session, "prompt": prompt }))
    }

    fn next_message(&mut self) -> Value {
        let handled = self.handled;
        self.editor.until(|editor| editor.wire.received.len() > handled);
        self.handled += 1;
        self.editor.wire.received[handled].clone()
    }

    fn next_question(&mut self) -> Value {
        std::iter::repeat_with(|| self.next_message())
            .find(|message| message["method"] == "_pillion/symbols")
            .unwrap()
    }

    /// Runs a turn, and returns the last call's result.
    fn turn(&mut self, replies: impl IntoIterator<Item = Reply>) -> String {
        self.turn_with(replies, |_, _, _| {})
    }

    /// `change` gets each request's params, and may change the server's answer.
    fn turn_with(
        &mut self,
        replies: impl IntoIterator<Item = Reply>,
        mut change: impl FnMut(&mut Self, &Value, &mut Value),
    ) -> String {
        let id = self.prompt(replies.into_iter().chain([done()]));
        loop {
            let message = self.next_message();
            let params = &message["params"];
            match message["method"].as_str() {
                Some("_pillion/symbols") => {
                    let mut answer = self.answer(&params["question"]);
                    change(self, params, &mut answer);
                    self.editor.wire.respond(&message, answer);
                }
                Some("session/request_permission") => {
                    let outcome =
                        json!({ "outcome": "selected", "optionId": params["options"][0]["optionId"] });
                    self.approvals.push(params.clone());
                    self.editor.wire.respond(&message, json!({ "outcome": outcome }));
                }
                None if message["id"] == id => return self.scratch.model.last().result().to_owned(),
                _ => {}
            }
        }
    }
}

fn places(answer: &mut Value) -> &mut Vec<Value> {
    answer["answers"][0]["places"].as_array_mut().unwrap()
}

#[test]
fn with_no_language_server_the_text_answers_and_nothing_is_renamed() {
    let scratch = shop();
    let before = scratch.snapshot();
    let calls = ["definition", "references", "hover"].map(|action| symbols(action, "total"));
    let results =
        results(&scratch, calls.into_iter().chain([symbols("search", "OTA"), rename("total", "sum")]));
    let by_text = "[By text only, since no language server answers.]\n";
    let source = "cart.ts\n2\texport function total(cart) {\n3\t  return cart.sum;\n4\t}\n";
    let places = "cart.ts\n1: // The total of a cart.\n2: export function total(cart) {\nmain.ts\n\
                  1: import { total } from './cart';\n3 in show: print('😀é', total(one));\n4 in show: print(total(two));\n";
    assert_eq!(results[0], format!("{by_text}{source}"));
    assert_eq!(results[1], format!("{by_text}{places}"));
    assert_eq!(results[2], format!("{by_text}{source}"));
    assert_eq!(results[3], format!("{by_text}cart.ts\n2: export function total(cart) {{\n"));
    let refusal = "Not renamed, since no language server answers. Edit the places yourself:";
    assert_eq!(results[4], format!("{refusal}\n{places}"));
    assert_eq!(scratch.snapshot(), before);
}

#[test]
fn the_tool_is_the_same_with_any_editor_and_small() {
    let scratch = shop();
    results(&scratch, []);
    Plugin::start(&scratch, "auto-edit").turn([symbols("hover", "total")]);
    let requests = scratch.model.requests();
    let schema = |index: usize| {
        let mut tools = requests[index].body["tools"].as_array().unwrap().iter();
        tools.find(|tool| tool["function"]["name"] == "symbols").unwrap().to_string()
    };
    assert_eq!(schema(0), schema(1));
    assert!(schema(0).len() < 550, "{}", schema(0));
    assert!(requests[2].extends(&requests[1]));
    assert_eq!(requests[2].result(), "cart.ts:2\nAll about total\n");
}

#[test]
fn a_call_that_cannot_be_meant_says_why() {
    let scratch = shop();
    let (calls, wanted): (Vec<_>, Vec<_>) = [
        (symbols("definition", "function total"), "`name` must be one name"),
        (symbols("definition", "tota"), "`tota` is not in the workspace."),
        (symbols_with("definition", "show", json!({ "path": "cart.ts" })), "`show` is not in cart.ts."),
        (symbols_with("hover", "total", json!({ "path": "gone.ts" })), "gone.ts"),
        (symbols_with("hover", "total", json!({ "line": 2 })), "`line` needs the `path` of a file."),
        (symbols_with("hover", "total", json!({ "path": "main.ts", "line": 2 })), "but at main.ts:1,3,4."),
        (symbols("references", "Order.total"), "No `Order.total` is found."),
        (symbols("rename", "total"), "A rename needs `new_name`"),
        (rename("total", "a b"), "A rename needs `new_name`"),
        (rename("total", "Order.sum"), "A rename needs `new_name`"),
        (rename("cart.total", "cart.total"), "are the same"),
    ]
    .into_iter()
    .unzip();
    for (result, wanted) in results(&scratch, calls).iter().zip(wanted) {
        assert_has!(result, wanted);
    }
}

#[test]
fn long_results_are_cut_and_say_so() {
    let body = "  total(1);\n".repeat(300);
    let scratch =
        Scratch::with(&[("a.ts", &format!("function total() {{\n{body}}}\n")), ("b.ts", "total(2);\n")]);
    let results = results(&scratch, [symbols("definition", "total"), symbols("references", "total")]);
    assert_has!(results[0], "120\t  total(1);\n[It goes on to line 302.]\n");
    assert_has!(results[1], "100: total(1);\n[More lines: a.ts (201), b.ts (1)]\n");
}

#[test]
fn positions_go_through_proposals_both_ways() {
    let scratch = shop();
    let mut plugin = Plugin::start(&scratch, "suggest");
    plugin.open("main.ts");
    plugin.editor.replace("main.ts", "function show", "// Typed.\nfunction show");
    let old = "  print('😀é', total(one));\n  print(total(two));\n";
    let new = "  const more = 1;\n  print('😀é', more, total(one));\n  print(two);\n  return [total];\n";
    plugin.turn([read("main.ts"), edit("main.ts", old, new)]);

    let mut asked = Vec::new();
    let uses = symbols_with("references", "total", json!({ "path": "main.ts", "line": 5 }));
    let result = plugin.turn_with([uses], |_, params, _| asked.push(params.clone()));
    assert_eq!(asked[0]["question"]["position"], json!({ "line": 3, "character": 15 }));
    assert_eq!(asked[0]["closed"], json!([{ "uri": plugin.editor.uri("cart.ts"), "text": CART }]));
    assert_eq!(
        result,
        "cart.ts\n2: export function total(cart) {\nmain.ts\n1: import { total } from './cart';\n\
         5 in show: print('😀é', more, total(one));\n\
         In proposed text, found by the word alone:\nmain.ts\n7 in show: return [total];\n\
         The word also stands at cart.ts:1\n"
    );
    let proposed =
        plugin.turn([symbols_with("definition", "total", json!({ "path": "main.ts", "line": 7 }))]);
    assert_has!(proposed, "[By text only, since it stands in proposed text");
    assert_has!(proposed, "cart.ts\n2\texport function total");

    assert_eq!(
        plugin.turn([rename("total", "sum")]),
        "The rename to `sum` is proposed for the user's review.\nChanged: cart.ts:2 main.ts:1,5\n\
         `sum` stood already at cart.ts:3\n\
         Not changed in proposed text, which language servers do not see. Edit the uses among these:\n\
         main.ts\n7 in show: return [total];\n`total` still stands at:\ncart.ts\n1: // The total of a cart."
    );
    assert_eq!(scratch.read("cart.ts"), CART);
    assert_eq!(hunk_list(&mut plugin.editor, "cart.ts"), ["proposed 2 export function sum(cart) {\n"]);
    decide_all(&mut plugin.editor, "accept");
    let body = new.replace("total(", "sum(");
    let wanted = format!("import {{ sum }} from './cart';\n// Typed.\nfunction show() {{\n{body}}}\n");
    assert_eq!(plugin.editor.text("main.ts"), wanted);
}

#[test]
fn a_use_whose_receiver_a_proposal_has_changed_is_not_renamed() {
    let scratch = Scratch::with(&[("cart.ts", CART), ("main.ts", "print(cart.total(), 1);\n")]);
    let mut plugin = Plugin::start(&scratch, "suggest");
    let result =
        plugin.turn([read("main.ts"), edit("main.ts", "cart.", "order."), rename("total", "amount")]);
    assert_has!(result, "Changed: cart.ts:2\nNot changed in proposed text");
    assert_has!(result, "main.ts\n1: print(order.total(), 1);");
}

#[test]
fn a_rename_is_an_edit_that_can_be_rewound() {
    let scratch = shop();
    let before = scratch.snapshot();
    let mut plugin = Plugin::start(&scratch, "auto-edit");
    plugin.open("main.ts");
    assert_has!(plugin.turn([rename("total", "amount")]), "The rename to `amount` is made.\n");
    assert_eq!(scratch.read("main.ts"), MAIN.replace("total", "amount"));
    assert_eq!(scratch.read("cart.ts"), CART.replace("total(", "amount("));
    let updates = plugin.editor.wire.params("session/update");
    let card = updates.iter().find(|params| params["update"]["sessionUpdate"] == "tool_call").unwrap();
    assert_eq!(card["update"]["kind"], "edit");
    let patches =
        updates.iter().find_map(|params| params["update"]["_meta"]["pillion"]["patches"].as_array());
    assert_eq!(patches.unwrap().len(), 2);
    rewind_in(&mut plugin.editor);
    assert_eq!(scratch.snapshot(), before);
}

#[test]
fn a_rename_obeys_the_mode_and_the_rules_for_each_of_its_files() {
    for (mode, rules, wanted) in [
        ("plan", "", "Forbidden: "),
        ("auto-edit", "permissions.deny = [\"edit(main.ts)\"]", "Forbidden: "),
        ("auto-edit", "permissions.deny = [\"read(main.ts)\"]", "in a file that you may not read"),
    ] {
        let scratch = shop();
        scratch.configure(rules);
        let before = scratch.snapshot();
        assert_has!(Plugin::start(&scratch, mode).turn([rename("total", "amount")]), wanted);
        assert_eq!(scratch.snapshot(), before);
    }

    let scratch = shop();
    scratch.configure("permissions.ask = [\"edit(main.ts)\"]");
    let mut plugin = Plugin::start(&scratch, "auto-edit");
    assert_has!(plugin.turn([rename("total", "amount")]), "is made.");
    let [approval] = &plugin.approvals[..] else { panic!("{:#?}", plugin.approvals) };
    assert_eq!(approval["_meta"]["pillion"]["patches"].as_array().unwrap().len(), 2);
}

#[test]
fn hidden_files_and_secret_values_never_show() {
    let value = "k8Zq2vXw9Lm4Rt7Yp3Nc";
    let scratch = shop();
    scratch.write(".env", format!("total_key={value}\ntotal=1\n"));
    scratch.write("main.ts", format!("{}total('{value}');\n", " ".repeat(10) + &"x".repeat(140) + ";"));
    scratch.configure("permissions.deny = [\"read(cart.ts)\"]");
    let mut plugin = Plugin::start(&scratch, "auto-edit");
    plugin.files.push(".env");
    let calls = ["references", "search", "definition", "hover"].map(|action| symbols(action, "total"));
    let hover = plugin.turn_with(calls, |_, params, _| assert_lacks!(params["closed"], "cart.ts"));
    assert_eq!(hover, "It is defined in a file that you may not read.\n");
    let objection = plugin.turn_with([symbols("references", "total")], |_, _, answer| {
        answer["answers"][0] = json!({ "error": "It clashes with cart.ts:2." });
    });
    assert_has!(objection, "because of a file that you may not read");
    let results = scratch.model.last().contents("tool").concat();
    assert_has!(results, "main.ts\n1: xxx");
    for hidden in ["cart", ".env", &value[..6], "All about"] {
        assert_lacks!(results, hidden);
    }
}

#[test]
fn symbols_that_share_a_name_are_listed_and_none_is_chosen() {
    let scratch = Scratch::with(&[("cart.ts", CART), ("main.ts", "function total() {}\ntotal();\n")]);
    let mut plugin = Plugin::start(&scratch, "auto-edit");
    let by_file = |_: &mut Plugin<'_>, params: &Value, answer: &mut Value| {
        places(answer).retain(|place| place["uri"] == params["question"]["uri"]);
    };
    assert_eq!(
        plugin.turn_with([rename("total", "amount")], by_file),
        "Not renamed. Several may be `total`. Add `path` and `line` for one:\n\
         cart.ts\n2: export function total(cart) {\nmain.ts\n1: function total() {}\n"
    );
    let uses = plugin.turn_with([symbols("references", "total")], by_file);
    assert_has!(uses, "# The one at main.ts:1\nmain.ts\n1: function total() {}\n2: total();\n");
    assert_has!(plugin.turn_with([rename("main.total", "amount")], by_file), "Changed: main.ts:1,2\n");
    assert_eq!(scratch.read("cart.ts"), CART);
}

#[test]
fn a_rename_that_cannot_be_made_whole_changes_nothing() {
    let scratch = shop();
    let outside: PathBuf = scratch.top.join("outside.ts");
    std::fs::write(&outside, "total();\n").unwrap();
    let before = scratch.snapshot();
    let mut plugin = Plugin::start(&scratch, "auto-edit");
    let new = json!("amount");
    let mut in_archive = plugin.place("main.ts", 0, 0..5, &new);
    in_archive["uri"] = "zipfile:///a.zip::b.ts".into();
    for (field, value, wanted) in [
        (
            "places",
            plugin.place(outside.to_str().unwrap(), 0, 0..5, &new),
            "also stands outside the workspace",
        ),
        ("places", in_archive, "also stands outside the workspace"),
        ("places", plugin.place("main.ts", 1, 9..13, &new), "do not fit the present text of main.ts"),
        ("places", plugin.place("main.ts", 0, 10..15, &new), "do not fit the present text of main.ts"),
        ("places", plugin.place("main.ts", 90, 0..5, &new), "do not fit the present text of main.ts"),
        ("changesFiles", json!(true), "would also move, create or delete files"),
        (
            "error",
            json!("That name is taken."),
            "the language server says: That name is taken. Edit the places",
        ),
    ] {
        let result = plugin.turn_with([rename("total", "amount")], |_, _, answer| match field {
            "places" => places(answer).push(value.clone()),
            "error" => answer["answers"][0] = json!({ "error": value }),
            _ => answer["answers"][0][field] = value.clone(),
        });
        assert_has!(result, wanted);
        assert_eq!(scratch.snapshot(), before);
    }
    assert_eq!(std::fs::read_to_string(outside).unwrap(), "total();\n");
}

#[test]
fn a_server_that_sends_whole_files_may_change_only_the_name() {
    let scratch = shop();
    let mut plugin = Plugin::start(&scratch, "auto-edit");
    let renamed = MAIN.replace("total", "amount");
    for (text, wanted) in
        [(renamed.replace("two", "older"), "do not fit"), (renamed.clone(), "main.ts:1,3,4\n")]
    {
        let mut whole = plugin.place("main.ts", 0, 0..0, &json!(text));
        whole["range"]["end"]["line"] = 99.into();
        let result = plugin.turn_with([rename("total", "amount")], |_, _, answer| {
            places(answer).retain(|place| place["uri"] != whole["uri"]);
            places(answer).push(whole.clone());
        });
        assert_has!(result, wanted);
    }
    assert_eq!(scratch.read("main.ts"), renamed);
}

#[test]
fn a_server_that_is_starting_or_behind_is_asked_again() {
    let scratch = shop();
    let mut plugin = Plugin::start(&scratch, "auto-edit");
    plugin.open("cart.ts");
    let mut count = 0;
    plugin.turn_with([rename("total", "amount")], |plugin, _, answer| {
        count += 1;
        match count {
            1 => *answer = json!({ "answers": [], "isBusy": true }),
            2 => places(answer)[1] = plugin.place("main.ts", 0, 0..5, &json!("amount")),
            3 => plugin.editor.replace("cart.ts", "export", "\nexport"),
            _ => {}
        }
    });
    assert_eq!(count, 4);
    assert_eq!(scratch.read("main.ts"), MAIN.replace("total", "amount"));
    assert_eq!(
        plugin.editor.text("cart.ts"),
        CART.replace("export function total", "\nexport function amount")
    );
}

#[test]
fn each_answer_may_count_columns_in_its_own_way() {
    let scratch = shop();
    let mut plugin = Plugin::start(&scratch, "auto-edit");
    let in_bytes = plugin.place("main.ts", 2, 18..23, &json!("amount"));
    plugin.turn_with([rename("total", "amount")], |_, _, answer| {
        answer["answers"] = json!([{}, { "positionEncoding": "utf-8", "places": [in_bytes] }]);
    });
    assert_eq!(scratch.read("main.ts"), MAIN.replace("total(one", "amount(one"));
}

#[test]
fn a_cancel_reaches_the_editor() {
    let scratch = shop();
    let mut plugin = Plugin::start(&scratch, "auto-edit");
    let prompt = plugin.prompt([rename("total", "amount")]);
    let question = plugin.next_question();
    plugin.editor.wire.notify("session/cancel", json!({ "sessionId": plugin.session }));
    plugin.editor.until(|editor| editor.wire.response(prompt).is_some());
    assert_eq!(
        plugin.editor.wire.params("_pillion/symbols/cancel"),
        [&json!({ "id": question["params"]["id"] })]
    );
}

#[test]
fn another_editor_answers_for_one_that_has_no_servers() {
    let scratch = shop();
    let mut plugin = Plugin::start(&scratch, "auto-edit");
    let mut stock = Editor::start(&scratch, "auto-edit");
    stock.open("cart.ts");
    stock.replace("cart.ts", "export", "\n\nexport");
    scratch.model.script([symbols("references", "total"), done()]);
    stock.prompt("go");
    let question = plugin.next_question();
    assert_eq!(question["params"]["question"]["position"], json!({ "line": 1, "character": 16 }));
    let answer = plugin.answer(&question["params"]["question"]);
    plugin.editor.wire.respond(&question, answer);
    stock.hear("Done.");
    assert_has!(scratch.model.last().result(), "cart.ts\n4: export function total(cart) {\nmain.ts\n1: ");
}

#[test]
fn a_subagent_asks_the_same_editor_and_renames_only_within_its_scope() {
    let scratch = shop();
    let before = scratch.snapshot();
    let agent = Reply::tool("agent", json!({ "task": "Rename it", "scope": ["cart.ts"] }));
    let report = Reply::given(|request| Reply::say(request.result()));
    let result = Plugin::start(&scratch, "auto-edit").turn([agent, rename("total", "amount"), report]);
    assert_has!(result, "Forbidden: ");
    assert_has!(result, "scope");
    assert_eq!(scratch.snapshot(), before);
}
