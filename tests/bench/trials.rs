//! What a trial costs beside the same command on the real files.

use std::path::Path;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use pillion_scripted_model::Reply;
use pillion_testkit::{Editor, Scratch};
use serde_json::json;

use crate::{median, milliseconds};

const COMMANDS: usize = 100;

/// From one request to the model until the next, with one command between them. With no proposals that is a real one.
fn step_cost(files: usize, proposals: usize) -> f64 {
    let scratch = Scratch::within(Path::new(env!("CARGO_TARGET_TMPDIR")), &[("nothing.sh", "")]);
    scratch.configure("sandbox.backend = 'bubblewrap'\npermissions.allow = ['shell(sh *)']");
    (0..files).for_each(|file| scratch.write(&format!("{}/{}/{file}", file / 500, file / 10), ""));
    // A folder that has just changed is read again for every command.
    std::thread::sleep(Duration::from_secs(3));
    let propose = |number| {
        Reply::tool("write", json!({ "path": format!("new{number}"), "content": "a line\n".repeat(200) }))
    };
    let (sender, arrivals) = mpsc::channel();
    let command = |number| {
        let sender = sender.clone();
        Reply::given(move |_| {
            sender.send(Instant::now()).unwrap();
            Reply::tool("shell", json!({ "command": format!("sh nothing.sh {number}") }))
        })
    };
    let replies = (0..proposals).map(propose).chain((0..=COMMANDS).map(command));
    scratch.model.script(replies.chain([Reply::say("Finished.")]));
    let mut editor = Editor::start(&scratch, "suggest");
    editor.prompt("go");
    editor.hear("Finished.");
    assert_eq!(scratch.model.last().report()["on_proposals"] == true, proposals > 0);
    let arrivals = Vec::from_iter(arrivals.try_iter());
    median(arrivals.windows(2).map(|pair| milliseconds(pair[0], pair[1])).collect())
}

pub fn run() {
    println!("A step with one command that does nothing, median of {COMMANDS}\n");
    println!("| Project | Real | Trial on 1 proposed file | Trial on 50 |\n|---|---|---|---|");
    for (name, files) in [("1 file", 0), ("20,000 files in 2,000 folders", 20_000)] {
        let [real, one, many] = [0, 1, 50].map(|proposals| step_cost(files, proposals));
        println!("| {name} | {real:.1} ms | {one:.1} ms | {many:.1} ms |");
    }
}
