//! `/compact [FOCUS]`

use pillion_protocol::{Prompt, PromptKind};

use super::chat::Failure;
use super::command::{Call, Command, Kind, Outcome};

pub const COMMAND: Command =
    Command::new("compact", "[FOCUS]", "Replace the conversation by a summary, to make room", |call| {
        Box::pin(run(call))
    })
    .kind(Kind::Prompt);

async fn run(call: Call<'_>) -> Result<Outcome, Failure> {
    let text = format!("/compact {}", call.argument).trim_end().to_owned();
    let prompt = Prompt {
        text,
        kind: PromptKind::Compaction { focus: call.argument.to_owned() },
        ..Prompt::default()
    };
    Ok(Outcome::turn(call.session()?, prompt))
}
