//! Two ways to do the main job, on the project in `tests/sample`. The editors' tests play both, and the tour the second.

use std::time::Duration;

use serde_json::{Value, json};

use crate::Reply;

pub const PROMPT: &str = "Fix the total";

const NEW_TEST: &str = r#"#!/bin/sh
. ./price.sh

[ "$(total 0 250)" = 0 ] || { echo "no items cost $(total 0 250)"; exit 1; }
"#;

/// `pace` is the time between words.
fn said(text: &str, pace: Duration) -> Reply {
    text.split_inclusive(' ').fold(Reply::default(), |reply, word| reply.text(word).pause(pace))
}

fn edit(path: &str, old: &str, new: &str) -> Value {
    json!({ "path": path, "old_string": old, "new_string": new })
}

/// Edits two files, runs the test, and leaves a watcher running.
pub fn replies(pace: Duration) -> Vec<Reply> {
    let say = move |text: &str| said(text, pace);
    vec![
        say("I will look at how the total is worked out.")
            .call("read", json!({ "path": "price.sh" }))
            .call("read", json!({ "path": "receipt.sh" }))
            .call("grep", json!({ "pattern": "total" })),
        say("It adds the count to the price, where it should multiply. I would also reword the receipt.")
            .call("edit", edit("price.sh", "$1 + $2", "$1 * $2"))
            .call("edit", edit("receipt.sh", "Total:", "You owe"))
            .call("shell", json!({ "command": "sh test.sh" })),
        Reply::given(move |request| {
            let passed = request.result().contains("1 test passed");
            say(if passed {
                "The test passes. I will keep it running."
            } else {
                "The test did not pass. I will watch it."
            })
            .call("shell", json!({ "command": "sh watch.sh", "background": true }))
        }),
        say("That is all from me."),
    ]
}

/// Writes a test and sees it fail, then makes it pass. The model's words follow the real results.
pub fn test_first(pace: Duration) -> Vec<Reply> {
    let say = move |text: &str| said(text, pace);
    vec![
        say("I will look at how the total is worked out.")
            .call("read", json!({ "path": "price.sh" }))
            .call("read", json!({ "path": "receipt.sh" })),
        say("It adds the count to the price. First comes a test that shows this.")
            .call("write", json!({ "path": "test_empty.sh", "content": NEW_TEST }))
            .call("shell", json!({ "command": "sh test_empty.sh" })),
        Reply::given(move |request| {
            let has_failed = request.result().contains("no items cost 250");
            say(if has_failed { "It fails, as it should." } else { "It did not fail as I expected." })
                .call("edit", edit("price.sh", "$1 + $2", "$1 * $2"))
                .call("edit", edit("receipt.sh", "Total:", "You owe"))
                .call("shell", json!({ "command": "sh test_empty.sh && sh test.sh" }))
        }),
        Reply::given(move |request| {
            let has_passed = request.result().contains("1 test passed");
            say(if has_passed { "Both tests pass now." } else { "The tests did not pass." })
        }),
    ]
}

/// What the tour's second prompt is answered with.
pub fn watcher(pace: Duration) -> Vec<Reply> {
    vec![
        said("I will keep the test running.", pace)
            .call("shell", json!({ "command": "sh watch.sh", "background": true })),
        said("That is all from me.", pace),
    ]
}
