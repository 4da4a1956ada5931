//! What `list` and `grep` find, and what they say when they find nothing.

mod finding;
mod report;

use pillion_scripted_model::Reply;
use serde_json::Value;

fn grep(arguments: Value) -> Reply {
    Reply::tool("grep", arguments)
}

fn list(arguments: Value) -> Reply {
    Reply::tool("list", arguments)
}
