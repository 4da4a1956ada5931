//! `/skills`

use pillion_text::one_line;

use super::chat::Failure;
use super::command::{Call, Command, Outcome};
use crate::render::wording::fenced;

pub const COMMAND: Command = Command::new("skills", "", "List the skills", |call| Box::pin(run(call)));

async fn run(call: Call<'_>) -> Result<Outcome, Failure> {
    let session = call.session()?;
    let settings = session.reload_config().await?;
    let skills = session.skills().await;
    let lines =
        skills.iter().map(|skill| format!("/{}  {}\n", skill.name, one_line(&skill.description, 100)));
    let mut text = if skills.is_empty() {
        "There are no skills. `pillion skills install` adds some.".to_owned()
    } else {
        fenced("", &lines.collect::<String>())
    };
    if settings.project.as_ref().is_some_and(|project| !project.is_trusted && !project.skills.is_empty()) {
        text += "\nThis project's own skills are not loaded until /trust.";
    }
    Ok(Outcome::reply(text))
}
