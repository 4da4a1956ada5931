//! `/export [FILE]`

use super::chat::Failure;
use super::command::{Call, Command, Outcome};
use super::stored;
use crate::render::export::{self, Format};

pub const COMMAND: Command =
    Command::new("export", "[FILE]", "Write this conversation to a Markdown or .json file", |call| {
        Box::pin(run(call))
    });

async fn run(call: Call<'_>) -> Result<Outcome, Failure> {
    let session = call.session()?;
    let name = match call.argument {
        "" => format!("pillion-{}.md", session.id()),
        name => name.trim_matches('"').to_owned(),
    };
    let summary = stored::summary(&session).await?;
    let file = session.workspace().resolve(name);
    let text = export::text(call.chat.services(), &summary, Format::of(&file)).await?;
    export::write_new(&file, text).await?;
    Ok(Outcome::reply(format!("Wrote `{}`.", session.workspace().name(&file))))
}
