//! `kill -9` at seeded points. Whatever the editor had been told of by then must be there afterwards, and a
//! patch, a batch of decisions or a rewind must be whole or undone. `PILLION_KILLS=N` runs more seeds.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use pillion_scripted_model::{Reply, Request};
use pillion_testkit::{Editor, PATIENCE, Scratch, assert_has};
use serde_json::{Value, json};

use crate::{decide_all, done, edit, patch, read, rewind_in, shell};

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
    editor.kill_pillion();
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

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("PILLION_KILLS").map_or(10, |count| count.parse().unwrap())
}

#[test]
fn no_kill_loses_what_had_been_shown() {
    seeds().for_each(kill_and_reopen);
}

type Snapshot = BTreeMap<String, String>;

/// A project, the replies that change it in every way that a patch can, and the files that this leaves.
fn project_and_patch() -> (Scratch, [Reply; 3], Snapshot) {
    let (scratch, patched) = (Scratch::with(&[]), Scratch::with(&[]));
    let (mut reads, mut parts) = (Reply::default(), Vec::new());
    for at in 0..24 {
        let (name, text) = (format!("{}/{at}", at % 3), format!("old {at}\nstays\n"));
        let (new_name, new_text) = (format!("new/{name}"), format!("new {at}\nstays\n"));
        scratch.write(&name, &text);
        reads = reads.call("read", json!({ "path": name }));
        let update = format!("-old {at}\n+new {at}");
        let (part, files) = match at % 4 {
            0 => (format!("Update File: {name}\n{update}"), vec![(name, new_text)]),
            1 => (format!("Delete File: {name}"), vec![]),
            2 => (
                format!("Update File: {name}\n*** Move to: {new_name}\n{update}"),
                vec![(new_name, new_text)],
            ),
            _ => {
                (format!("Add File: {new_name}\n+new {at}\n+stays"), vec![(name, text), (new_name, new_text)])
            }
        };
        parts.push(format!("*** {part}"));
        files.iter().for_each(|(name, text)| patched.write(name, text));
    }
    (scratch, [reads, patch(&parts.join("\n")), done()], patched.snapshot())
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Work {
    Patch,
    Acceptance,
    Reversion,
    Rewind,
}

/// Returns whether the kill left the files half changed.
fn kill_inside(work: Work, seed: u64) -> bool {
    let ((scratch, replies, patched), mut random) = (project_and_patch(), fastrand::Rng::with_seed(seed));
    let (original, mut replies) = (scratch.snapshot(), replies.into_iter());
    scratch.model.improvise(move |_| replies.next().unwrap());
    let mut editor = Editor::start(&scratch, if work == Work::Acceptance { "suggest" } else { "auto-edit" });
    editor.prompt("go");
    if work != Work::Patch {
        editor.hear("Done.");
    }
    match work {
        Work::Patch => {}
        Work::Acceptance => {
            _ = editor.wire.request("_pillion/review/decide", json!({ "decision": "accept" }))
        }
        Work::Reversion => _ = editor.wire.request("_pillion/review/decide", json!({ "decision": "revert" })),
        Work::Rewind => {
            let preview = editor.ask("_pillion/rewind/preview", json!({}));
            editor.wire.request("_pillion/rewind/confirm", json!({ "id": preview["id"] }));
        }
    }
    let goes_forward = matches!(work, Work::Patch | Work::Acceptance);
    let (from, to) = if goes_forward { (&original, &patched) } else { (&patched, &original) };
    let changing: Vec<_> =
        from.keys().chain(to.keys()).filter(|name| from.get(*name) != to.get(*name)).collect();
    let (watched, started) = (scratch.path(random.choice(changing).unwrap()), Instant::now());
    let name = watched.strip_prefix(&scratch.project).unwrap().to_str().unwrap();
    let look = || {
        (watched.exists(), std::fs::read(&watched).ok().filter(|bytes| bytes.starts_with(b"new")).is_some())
    };
    let at_first = (from.contains_key(name), from.get(name).is_some_and(|content| content.contains(" new ")));
    while look() == at_first {
        assert!(started.elapsed() < PATIENCE, "{work:?}, seed {seed}: {name} never changed");
        std::thread::yield_now();
    }
    // Not a wait for anything: it moves the kill off the file's edge.
    std::thread::sleep(Duration::from_micros(random.u64(..1500)));
    editor.kill_pillion();
    let at_kill = scratch.snapshot();

    let mut editor = Editor::start(&scratch, "auto-edit");
    let is_half_changed = at_kill != *from && at_kill != *to;
    if is_half_changed {
        editor.hear("Pillion was stopped in the middle of");
    }
    editor.prompt("/resume");
    editor.hear("Resumed");
    let is_whole = scratch.snapshot() == *to;
    assert!(!is_half_changed || !is_whole, "{work:?}, seed {seed}");
    if !is_whole {
        assert_eq!(scratch.snapshot(), *from, "{work:?}, seed {seed}");
    }
    // The review and the steps must fit the files, whichever way that went.
    match (work, is_whole) {
        (Work::Acceptance, false) => decide_all(&mut editor, "accept"),
        (Work::Patch, false) | (Work::Reversion | Work::Rewind, true) => {
            assert_eq!(
                editor.ask("_pillion/review/list", json!({}))["files"],
                json!([]),
                "{work:?}, seed {seed}"
            );
            return is_half_changed;
        }
        _ => {}
    }
    assert_eq!(scratch.snapshot(), patched, "{work:?}, seed {seed}");
    if work == Work::Acceptance || random.bool() {
        rewind_in(&mut editor);
    } else {
        decide_all(&mut editor, "revert");
    }
    let files =
        |snapshot: &Snapshot| Vec::from_iter(snapshot.clone().into_iter().filter(|(_, is)| is != "folder"));
    assert_eq!(files(&scratch.snapshot()), files(&original), "{work:?}, seed {seed}");
    is_half_changed
}

fn check_kills_inside(work: Work) {
    let halfway = seeds().filter(|seed| kill_inside(work, *seed)).count();
    println!("{work:?}: {halfway} of {} kills left the files half changed", seeds().count());
    assert!(halfway > 0);
}

#[test]
fn a_killed_patch_is_whole_or_undone() {
    check_kills_inside(Work::Patch);
}

#[test]
fn a_killed_batch_of_decisions_is_whole_or_undone() {
    check_kills_inside(Work::Acceptance);
    check_kills_inside(Work::Reversion);
}

#[test]
fn a_killed_rewind_is_whole_or_undone() {
    check_kills_inside(Work::Rewind);
}
