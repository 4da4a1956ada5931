//! The replies that most scripts are made of.

use serde_json::{Value, json};

use crate::{Reply, Request, report_in};

pub fn read(path: &str) -> Reply {
    Reply::tool("read", json!({ "path": path }))
}

pub fn edit(path: &str, old: &str, new: &str) -> Reply {
    Reply::tool("edit", json!({ "path": path, "old_string": old, "new_string": new }))
}

pub fn write(path: &str, content: &str) -> Reply {
    Reply::tool("write", json!({ "path": path, "content": content }))
}

/// `body` is what stands between the patch's first line and its last.
pub fn patch(body: &str) -> Reply {
    Reply::tool("apply_patch", json!({ "input": format!("*** Begin Patch\n{body}\n*** End Patch") }))
}

pub fn shell(command: &str) -> Reply {
    Reply::tool("shell", json!({ "command": command }))
}

pub fn background(command: &str) -> Reply {
    Reply::tool("shell", json!({ "command": command, "background": true }))
}

/// `more` has the other arguments.
pub fn shell_with(command: &str, mut more: Value) -> Reply {
    more["command"] = command.into();
    Reply::tool("shell", more)
}

/// A `task` call on the task that the latest report names.
pub fn task(mut arguments: Value) -> Reply {
    Reply::given(move |request: &Request| {
        let mut reports = request.contents("tool").into_iter().rev().flat_map(report_in);
        arguments["task_id"] = reports.find_map(|report| report.get("task_id").cloned()).unwrap();
        Reply::tool("task", arguments)
    })
}

pub fn done() -> Reply {
    Reply::say("Finished.")
}
