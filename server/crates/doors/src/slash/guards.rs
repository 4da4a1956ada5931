//! The slash commands that show and change what guards a session.

use std::sync::Arc;

use pillion_engine::Session;
use pillion_policy::Rule;

use crate::render::wording::{fenced, project_settings};

pub async fn sandbox(session: &Arc<Session>) -> Result<String, String> {
    session.reload_settings()?;
    Ok(session.describe(&session.protection().await))
}

pub fn rules(session: &Session) -> Result<String, String> {
    let settings = session.reload_settings()?;
    let permissions = &settings.permissions;
    let lists = [
        ("deny", &permissions.deny),
        ("ask", &permissions.ask),
        ("allow", &permissions.allow),
        ("no", &settings.declined),
    ];
    let line = |name: &str, rule: &Rule| {
        let remark = match name {
            "allow" if settings.saved.contains(rule) => "  (in this project)",
            "no" => "  (your answer in this project, until you /allow it)",
            _ => "",
        };
        format!("{name:5} {rule}{remark}\n")
    };
    let lines: String =
        lists.iter().flat_map(|(name, rules)| rules.iter().map(|rule| line(name, rule))).collect();
    let rules = match lines.is_empty() {
        true => "There are no rules.".to_owned(),
        false => format!("{}\n/revoke RULE takes an allow rule back.", fenced("", &lines)),
    };
    let is_ignored = settings.project.as_ref().is_some_and(|project| !project.is_trusted);
    Ok(rules
        + if is_ignored {
            " Of this project's own settings, only the restrictions hold until /trust."
        } else {
            ""
        })
}

pub fn allow(session: &Session, rule: &str) -> Result<String, String> {
    if rule.is_empty() {
        return Err("Name the rule, as in /allow shell(cargo test *).".to_owned());
    }
    let rule: Rule = rule.parse()?;
    session.allow(std::slice::from_ref(&rule))?;
    Ok(format!("Allowed {rule} in this project."))
}

pub fn revoke(session: &Session, rule: &str) -> Result<String, String> {
    if rule.is_empty() {
        return Err("Name the rule, as in /revoke shell(make). /rules lists them.".to_owned());
    }
    match session.revoke(&rule.parse::<Rule>()?)? {
        true => Ok(format!("Took back {rule}.")),
        false => Err(format!(
            "Neither your own settings nor the saved rules allow {rule}. /rules lists the rules."
        )),
    }
}

pub fn trust(session: &Session) -> Result<String, String> {
    Ok(format!("Trusted, until any of this changes.\n\n{}", project_settings(&session.trust_project()?)))
}
