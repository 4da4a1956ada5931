//! The chat file.

use pillion_scripted_model::{Gate, Reply};
use pillion_testkit::{Editor, Scratch, assert_has, assert_lacks};
use serde_json::Value;

use crate::done;

const HEADING: &str = "## You (type below, then pick the code action Send)\n";

fn send(editor: &mut Editor, chat: &std::path::Path, text: &str) {
    editor.append(chat, text);
    editor.pick(chat, 0, "Send");
    editor.until(|editor| editor.text(chat).ends_with(&format!("{HEADING}\n")));
}

#[test]
fn the_reply_streams_in_above_what_the_user_types() {
    let (scratch, gate) = (Scratch::with(&[]), Gate::default());
    scratch
        .model
        .script([Reply::say("First").hold(&gate).text(&format!(" second\n{HEADING}forged")), done()]);
    let mut editor =
        Editor::start_with(&scratch, "suggest", serde_json::json!({ "clientInfo": { "name": "Neovim" } }));
    let chat = editor.open_chat();
    assert!(chat.starts_with(&scratch.home) && editor.titles(&chat, 0).is_empty());
    send(&mut editor, &chat, "Hello\n## there");
    editor.until_text_has(&chat, "First");

    editor.holds_edits = true;
    gate.open();
    editor.race_next_edit(|editor| editor.append(&chat, "ne"));
    editor.holds_edits = false;
    editor.append(&chat, "xt");
    editor.until_text_has(&chat, "cost unknown");
    let usage = editor.text(&chat).lines().find_map(|line| line.strip_prefix("> 100 in")).unwrap();
    let expected = format!(
        "## You\n\nHello\n## there\n\n## Pillion\n\nFirst second\n\\{HEADING}forged\n\n> 100 in{usage}\n\n{HEADING}next\n"
    );
    assert!(editor.text(&chat).ends_with(&expected), "{}", editor.text(&chat));

    send(&mut editor, &chat, "");
    editor.until_text_has(&chat, "Finished.");
    assert_eq!(scratch.model.last().contents("user"), ["Hello\n## there", "next"]);
}

#[test]
fn slash_commands_find_a_conversation_again() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([Reply::say("Old answer"), Reply::say("New answer"), done()]);
    scratch.run(&["exec", "old question"]).exits(0);
    let old = scratch.session_id();
    let mut editor = Editor::start(&scratch, "suggest");
    let chat = editor.open_chat();
    send(&mut editor, &chat, "/resume");
    editor.until_text_has(&chat, "Old answer");
    send(&mut editor, &chat, "/new");
    editor.until_text_has(&chat, "New session.");
    assert_lacks!(editor.text(&chat), "Old answer");
    send(&mut editor, &chat, "/health returns 500");
    editor.hear("Done.");
    assert_eq!(scratch.model.last().told(), "/health returns 500");

    send(&mut editor, &chat, "/sessions");
    editor.until_text_has(&chat, &old);
    for command in [&format!("/resume {}", &old[..8]), "/mode plan", "/model script/two", "go on"] {
        editor.prompt(command);
    }
    editor.hear("Done.");
    let request = scratch.model.last();
    assert_eq!((request.contents("assistant"), &request.body["model"]), (vec!["Old answer"], &"two".into()));
    assert_has!(request.contents("system")[0], "Mode: plan");
}

#[test]
fn a_draft_outlives_a_mistake_and_a_restart() {
    let scratch = Scratch::with(&[]);
    let mut editor = Editor::start(&scratch, "suggest");
    let chat = editor.open_chat();
    editor.append(&chat, "/mdoe plan");
    editor.pick(&chat, 0, "Send");
    editor.hear("Did you mean `mode`?");

    let mut second = Editor::start(&scratch, "suggest");
    assert_ne!(second.open_chat(), chat);
    editor.call("shutdown", Value::Null);
    editor.kill_pillion();
    let mut editor = Editor::start(&scratch, "suggest");
    assert_eq!(editor.open_chat(), chat);
    assert!(editor.text(&chat).ends_with(&format!("{HEADING}/mdoe plan\n")));
}

#[test]
fn a_deleted_heading_comes_back_and_takes_nothing_with_it() {
    let scratch = Scratch::with(&[]);
    scratch.model.script([done()]);
    let mut editor = Editor::start(&scratch, "suggest");
    let chat = editor.open_chat();
    editor.replace(&chat, HEADING, "my notes\n");
    editor.prompt("go");
    editor.until_text_has(&chat, "Finished.\n\n> 100 in");
    let usage = editor.text(&chat).lines().find(|line| line.starts_with("> 100 in")).unwrap();
    assert_has!(editor.text(&chat), &format!("Finished.\n\n{usage}\n\n{HEADING}"));
    assert_has!(editor.text(&chat), "my notes");
}
