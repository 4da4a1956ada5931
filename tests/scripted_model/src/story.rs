//! The main job, on the project in `tests/sample`. The editors' tests and the tour share it.

use std::time::Duration;

use serde_json::json;

use crate::Reply;

pub const PROMPT: &str = "Fix the total";

/// `pace` is the time between words.
pub fn replies(pace: Duration) -> Vec<Reply> {
    let say = move |text: &str| {
        text.split_inclusive(' ').fold(Reply::default(), |reply, word| reply.text(word).pause(pace))
    };
    let edit = |path, old, new| json!({ "path": path, "old_string": old, "new_string": new });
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
