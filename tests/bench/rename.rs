//! What a rename across files costs in requests and bytes, in a headless Neovim with the real TypeScript server.

use pillion_scripted_model::Reply;
use pillion_testkit::{Scratch, eventually};
use serde_json::json;

const SERVERS: &str = include_str!("../editors/language_servers.lua");
const CALLERS: usize = 12;
const OLD: &str = "totalPrice";
const NEW: &str = "grossPrice";

/// One file that defines the function, and others of 66 lines that each import it and call it twice.
fn files(name: &str) -> Vec<(String, String)> {
    let function = |number: usize| {
        let factor =
            if number.is_multiple_of(8) { format!("{name}(count, 3)") } else { "count * 3".to_owned() };
        format!(
            "export function step{number}(count: number): number {{\n  return {factor} + {number};\n}}\n\n"
        )
    };
    let caller =
        format!("import {{ {name} }} from \"./price\";\n\n{}", String::from_iter((0..16).map(function)));
    let price = format!(
        "export function {name}(count: number, price: number): number {{\n  return count * price;\n}}\n"
    );
    let callers = (0..CALLERS).map(|number| (format!("src/caller{number}.ts"), caller.clone()));
    [("src/price.ts".to_owned(), price)].into_iter().chain(callers).collect()
}

fn measure(way: &str, replies: Vec<Reply>) {
    let scratch = Scratch::with(&[("tsconfig.json", "{}\n")]);
    files(OLD).iter().for_each(|(name, text)| scratch.write(name, text));
    scratch.configure("mode = \"auto-edit\"");
    let count = replies.len() + 1;
    scratch.model.script(replies.into_iter().chain([Reply::say("Finished.")]));
    let init = scratch.top.join("init.lua");
    let plugin = concat!(env!("CARGO_MANIFEST_DIR"), "/neovim");
    let quit = "vim.uv.new_signal():start('sigusr1', vim.schedule_wrap(function() vim.cmd('qa!') end))";
    std::fs::write(&init, format!("vim.opt.rtp:append([[{plugin}]])\n{SERVERS}\n{quit}")).unwrap();
    let mut command = scratch.command("nvim");
    command.args(["--headless", "-n", "-i", "NONE", "-u"]).arg(init);
    let mut editor =
        command.args(["src/price.ts", "-c", &format!("Pillion ask Rename {OLD} to {NEW}")]).spawn().unwrap();
    let requests = eventually(|| {
        Some(scratch.model.requests()).filter(|all| all.len() == count).ok_or("the turn goes on".to_owned())
    });
    rustix::process::kill_process(rustix::process::Pid::from_child(&editor), rustix::process::Signal::USR1)
        .unwrap();
    editor.wait().unwrap();
    for (name, text) in files(NEW) {
        assert_eq!(scratch.read(&name), text, "{}", requests[count - 1].result());
    }
    let sent: usize = requests.iter().map(|request| request.bytes).sum();
    println!("| {way} | {count} | {sent} | {} |", requests[count - 1].bytes - requests[0].bytes);
}

pub fn run() {
    let for_each_file = |tool: &str, more: serde_json::Value| {
        files(OLD).iter().fold(Reply::default(), |reply, (name, _)| {
            let mut arguments = more.clone();
            arguments["path"] = name.as_str().into();
            reply.call(tool, arguments)
        })
    };
    let grep = || Reply::tool("grep", json!({ "pattern": OLD }));
    let edits =
        || for_each_file("edit", json!({ "old_string": OLD, "new_string": NEW, "replace_all": true }));
    println!("| | Requests | Bytes sent | Bytes that stay in the conversation |\n|---|---|---|---|");
    measure(
        "`symbols`",
        vec![Reply::tool("symbols", json!({ "action": "rename", "name": OLD, "new_name": NEW }))],
    );
    measure("`grep`, then `edit`", vec![grep(), edits()]);
    measure("`grep`, `read`, then `edit`", vec![grep(), for_each_file("read", json!({})), edits()]);
}
