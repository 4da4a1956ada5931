//! `/rules`

use super::chat::Failure;
use super::command::{Call, Command, Outcome};
use crate::render::wording::fenced;

pub const COMMAND: Command =
    Command::new("rules", "", "List the permission rules", |call| Box::pin(run(call)));

async fn run(call: Call<'_>) -> Result<Outcome, Failure> {
    let settings = call.session()?.reload_config().await?;
    let mut lines = String::new();
    for rule in &settings.permissions.deny {
        lines += &format!("deny  {rule}\n");
    }
    for rule in &settings.permissions.ask {
        lines += &format!("ask   {rule}\n");
    }
    for rule in &settings.permissions.allow {
        let remark = if settings.saved.contains(rule) { "  (in this project)" } else { "" };
        lines += &format!("allow {rule}{remark}\n");
    }
    for rule in &settings.declined {
        lines += &format!("no    {rule}  (your answer in this project, until you /allow it)\n");
    }
    let mut text = if lines.is_empty() {
        "There are no rules.".to_owned()
    } else {
        format!("{}\n/revoke RULE takes an allow rule back.", fenced("", &lines))
    };
    if settings.project.as_ref().is_some_and(|project| !project.is_trusted) {
        text += " Of this project's own settings, only the restrictions hold until /trust.";
    }
    Ok(Outcome::reply(text))
}
