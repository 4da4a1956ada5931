//! `kill -9` at seeded points. Whatever the editor had been told of by then must be there afterwards.

use std::time::Duration;

use pillion_scripted_model::{Reply, Request};
use pillion_testkit::{Editor, Scratch, assert_has};
use serde_json::{Value, json};

use crate::{done, edit, read, shell};

const FILES: [&str; 3] = ["a", "b", "c"];
/// About what the whole turn sends.
const MOST_MESSAGES: usize = 90;
const WORDS: [&str; 6] = ["one ", "two ", "three ", "four ", "five ", "six "];

fn step(request: &Request) -> Reply {
    let at = request.contents("tool").len();
    let (file, say) =
        (FILES.get(at / 3), |reply: Reply| WORDS.iter().fold(reply, |reply, word| reply.text(word)));
    match (file, at % 3) {
        _ if request.told().contains("after the kill") => done(),
        (Some(file), 0) => say(read(file)),
        (Some(file), 1) => edit(file, "old", "new"),
        (Some(file), _) => shell(&format!("echo ran >> {file}.log")),
        (None, _) => say(Reply::default()).stall(),
    }
}

fn kill_and_reopen(seed: u64) {
    let (scratch, mut random) =
        (Scratch::with(&FILES.map(|file| (file, "old\n"))), fastrand::Rng::with_seed(seed));
    scratch.model.improvise(step);
    let mut editor = Editor::plugin(&scratch, "full-auto");
    let session =
        editor.ask("session/new", json!({ "cwd": scratch.project, "mcpServers": [] }))["sessionId"].clone();
    editor.wire.request(
        "session/prompt",
        json!({ "sessionId": session, "prompt": [{ "type": "text", "text": "the prompt" }] }),
    );
    let updates = |editor: &Editor| {
        Vec::from_iter(
            editor.wire.params("session/update").into_iter().map(|params| params["update"].clone()),
        )
    };
    let words = |updates: &[Value]| {
        updates
            .iter()
            .filter(|update| update["sessionUpdate"] == "agent_message_chunk" && update["_meta"].is_null())
            .map(|chunk| chunk["content"]["text"].as_str().unwrap().matches(' ').count())
            .sum::<usize>()
    };
    for _ in 0..random.usize(..MOST_MESSAGES) {
        while words(&updates(&editor)) < WORDS.len() * 4 && editor.wire.receive().is_none() {}
    }
    // Not a wait for anything: it moves the kill off the message's edge.
    std::thread::sleep(Duration::from_micros(random.u64(..3000)));
    editor.wire.kill();
    scratch.wait_for_processes(0);

    let told = updates(&editor);
    let ended: Vec<_> = told.iter().filter(|update| update["status"] == "completed").collect();
    let logs = || {
        FILES.map(|file| std::fs::read_to_string(scratch.path(&format!("{file}.log"))).unwrap_or_default())
    };
    let ran = logs();
    if scratch.run(&["sessions", "list", "--json"]).exits(0).json() == json!([]) {
        return assert!(
            scratch.model.requests().is_empty(),
            "seed {seed}: the model was asked before the prompt was stored"
        );
    }
    scratch.run(&["exec", "--continue", "--mode", "full-auto", "after the kill"]).exits(0);
    let (request, results) = (scratch.model.last(), scratch.entries("result"));
    assert_has!(request.told(), "the prompt");
    for update in &ended {
        let is_kept =
            |result: &Value| result["call_id"] == update["toolCallId"] && result["status"] == "done";
        assert!(results.iter().any(is_kept), "seed {seed}: {update} is lost");
    }
    assert!(
        results.iter().all(|result| result["status"] == "done" || result["status"] == "interrupted"),
        "seed {seed}"
    );
    assert!(request.contents("assistant").iter().all(|text| WORDS.concat().starts_with(text)), "seed {seed}");
    assert_eq!(logs(), ran, "seed {seed}: a command ran again");

    let mut editor = Editor::plugin(&scratch, "suggest");
    editor.ask("session/resume", json!({ "sessionId": session, "cwd": scratch.project }));
    for (at, file) in FILES.iter().enumerate() {
        assert!(["old\n", "new\n"].contains(&&*scratch.read(file)), "seed {seed}");
        // Its read, then its edit.
        if ended.len() >= at * 3 + 2 {
            assert_eq!(editor.hunks(file)[0]["other"], "old\n", "seed {seed}");
        }
    }
    println!("seed {seed}: {} calls had ended", ended.len());
}

#[test]
fn no_kill_loses_what_had_been_shown() {
    let seeds = std::env::var("PILLION_KILLS").map_or(10, |count| count.parse().unwrap());
    (0..seeds).for_each(kill_and_reopen);
}
