//! What keeps the model's context small: old results are cleared, nothing is told twice, and a stuck model is stopped.

use pillion_scripted_model::{Api, Reply};
use pillion_testkit::{Editor, Scratch, assert_has, assert_lacks, eventually};
use serde_json::json;

use crate::{decide_all, done, edit, numbered_lines, patch, plugin_turn, read, results, shell, write};

const CLEARED: &str = "[The rest of this old result was cleared.]";

/// A project with the files `0`, `1` and so on, of which a `read` gives about 12 KB each.
fn project(files: usize) -> Scratch {
    let scratch = Scratch::with(&[]);
    (0..files).for_each(|file| scratch.write(&file.to_string(), numbered_lines(900)));
    scratch
}

fn reads(files: usize) -> impl Iterator<Item = Reply> {
    (0..files).map(|file| read(&file.to_string()))
}

fn go_on(scratch: &Scratch, replies: impl IntoIterator<Item = Reply>) {
    scratch.model.script(replies.into_iter().chain([done()]));
    scratch.run(&["exec", "--resume", &scratch.session_id(), "--mode", "full-auto", "go on"]).exits(0);
}

#[test]
fn old_results_go_in_batches_between_which_each_request_extends_the_last() {
    let scratch = project(30);
    // This API refuses reasoning that was written before an earlier message changed.
    scratch.speak(Api::Anthropic, "");
    let thoughtful =
        (0..30).map(|file| Reply::think("Next.").call("read", json!({ "path": file.to_string() })));
    let results = results(&scratch, thoughtful);
    let requests = scratch.model.requests();
    assert_eq!(requests.len(), 31);
    let batches = requests.windows(2).filter(|pair| !pair[1].extends(&pair[0])).count();
    assert!((2..=4).contains(&batches), "{batches} batches");
    assert!(requests.iter().all(|request| request.bytes < 200_000));
    assert_eq!(results[0], format!("1 line 1\n{CLEARED}"));
    assert!(results[25..].iter().all(|result| result.ends_with("900\tline 900\n")));
    assert!(
        scratch.entries("result").iter().all(|result| result["content"].as_str().unwrap().len() > 10_000)
    );

    go_on(&scratch, []);
    assert!(scratch.model.last().extends(&requests[30]));
}

#[test]
fn a_cleared_read_no_longer_entitles_to_a_rewrite_but_still_to_an_edit() {
    let scratch = project(16);
    let rewrite = |path| write(path, &numbered_lines(900).replace("line", "row"));
    let results =
        results(&scratch, reads(16).chain([rewrite("0"), edit("0", "line 77\n", "x\n"), rewrite("15")]));
    assert_has!(results[0], CLEARED);
    assert_has!(results[16], "that you have not seen");
    assert_has!(results[17], "Changed 0.");
    assert_has!(results[18], "Changed 15.");
}

#[test]
fn a_file_that_was_read_again_stays_seen_when_its_first_read_is_cleared() {
    let scratch = project(16);
    let replies = reads(10)
        .chain([read("0")])
        .chain(reads(14).skip(10))
        .chain([write("0", &numbered_lines(900).replace("line", "row"))]);
    let results = results(&scratch, replies);
    assert_has!(results[0], CLEARED);
    assert_eq!(results[15], "Changed 0.");
}

#[test]
fn a_skill_and_a_commands_exit_code_stay() {
    let scratch = project(16);
    scratch.write(
        "../home/skills/tidy/SKILL.md",
        format!("---\ndescription: Tidies.\n---\n{}", numbered_lines(200)),
    );
    let first = [Reply::tool("skill", json!({ "name": "tidy" })), shell("seq 500; exit 3")];
    let results = results(&scratch, first.into_iter().chain(reads(16)));
    assert_has!(results[0], "line 200");
    assert_eq!(results[1], format!("{{\"state\":\"exited\",\"exit_code\":3}}\n{CLEARED}"));
}

#[test]
fn the_setting_says_how_much_stays() {
    let scratch = project(16);
    scratch.configure("context.kept_result_bytes = 1000000");
    assert_lacks!(results(&scratch, reads(16)).join(""), CLEARED);
}

#[test]
fn a_restart_does_not_tell_of_the_same_changes_again() {
    let scratch = project(5);
    let changes =
        [shell("echo more >> 0; rm 1"), patch("*** Delete File: 2\n*** Update File: 3\n*** Move to: moved")];
    results(&scratch, reads(5).chain(changes));
    let before = scratch.model.last().told();
    assert_has!(before, "+more");
    assert_has!(before, "1 no longer exists");
    for _ in 0..2 {
        go_on(&scratch, []);
    }
    assert_eq!(scratch.model.last().told(), format!("{before}\ngo on\ngo on"));

    scratch.write("0", "new\n");
    std::fs::remove_file(scratch.path("4")).unwrap();
    for _ in 0..2 {
        go_on(&scratch, []);
    }
    let told = scratch.model.last().told();
    assert_eq!(
        [told.matches("0 has changed since").count(), told.matches("4 no longer exists").count()],
        [1, 1]
    );
}

#[test]
fn a_note_on_many_files_is_short() {
    let scratch = project(20);
    scratch.configure("context.kept_result_bytes = 1000000");
    results(&scratch, reads(20).chain([shell("sed -i '1,25s/$/ and some more words/' ? 1?; rm 1[5-9]")]));
    let told = scratch.model.last().told();
    assert!(told.len() < 5000, "{told}");
    assert_has!(told, "+line 1 and some more words");
    assert_eq!([told.matches("Read these again").count(), told.matches("no longer exist").count()], [1, 1]);
}

#[test]
fn accepting_everything_is_told_in_one_sentence() {
    let scratch = project(1);
    let mut editor = Editor::plugin(&scratch, "suggest");
    let edits = (1..=8).map(|at| edit("0", &format!("line {at}00\n"), "new\n"));
    plugin_turn(&scratch, &mut editor, reads(1).chain(edits));
    decide_all(&mut editor, "accept");
    let note = eventually(|| scratch.entries("note").pop().ok_or(String::new()));
    assert_eq!(note["text"], "The user accepted all your proposals in 0.");
}

#[test]
fn a_model_that_repeats_a_failing_call_is_told_and_then_stopped() {
    let scratch = project(0);
    scratch.model.script([read("gone"), read("gone"), read("gone")]);
    let run = scratch.run(&["exec", "go"]);
    assert_has!(run.stderr, "the same call failed three times");
    let requests = scratch.model.requests();
    assert_lacks!(requests[1].told(), "failed twice");
    assert_has!(requests[2].told(), "The same `read` call has now failed twice.");
}

#[test]
fn it_is_not_stopped_before_it_has_been_told() {
    let scratch = project(0);
    let gone = json!({ "path": "gone" });
    results(&scratch, [read("gone").call("read", gone.clone()).call("read", gone)]);
    assert_eq!(scratch.model.last().told().matches("failed twice").count(), 1);
}
