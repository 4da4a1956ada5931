//! Tasks in terminal buffers.

use pillion_scripted_model::Reply;
use pillion_testkit::Scratch;
use serde_json::json;

use super::Plugin;

#[test]
fn a_task_takes_input_with_and_without_a_terminal() {
    for has_terminal in [true, false] {
        let scratch =
            Scratch::with(&[("ask.sh", "printf 'Name? '; read -r name; echo \"Hello, $name.\"; exit 3")]);
        scratch.configure("mode = \"full-auto\"");
        let start = json!({ "command": "sh ask.sh", "tty": has_terminal, "stdin": true, "background": true });
        scratch.model.script([Reply::tool("shell", start), Reply::say("It waits.")]);
        scratch.model.encore("It has ended.");
        let editor = Plugin::without_chat(&scratch, "ask.sh");
        editor.command("Pillion ask go");
        editor.wait_for("Done. It waits.");
        editor.command("Pillion tasks");
        editor.file_shows(&["Name?"]);
        editor.keys("iZoëx\x7f\r");
        editor.file_shows(&["Name? Zoë", "Hello, Zoë.", "", "[exit 3]"]);
        editor.keys("\x1c\x0e");
        editor.quit();
    }
}

#[test]
fn a_command_of_the_users_own_shows_its_output_and_opens_as_a_task() {
    let scratch = Scratch::with(&[("a.txt", "x\n")]);
    let editor = Plugin::start(&scratch, "a.txt");
    editor.open_chat();
    editor.send("!seq 41 42");
    editor.chat_shows(&["```", "41", "42"]);
    editor.leave_insert();
    editor.keys("\x17k?\\$ seq\rgf");
    editor.file_shows(&["41", "42", "", "[exit 0]"]);
    editor.quit();
}
