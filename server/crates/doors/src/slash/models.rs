//! The slash commands that choose the model, and how hard it thinks.

use std::sync::Arc;

use pillion_engine::{Prompt, Session};

const MOST_LISTED: usize = 12;

pub async fn model(session: &Arc<Session>, id: &str) -> Result<String, String> {
    if !id.is_empty() {
        return session.set_model(id).map(|()| format!("Model: {id}"));
    }
    let current = match session.find_model().await {
        Ok(current) => current,
        Err(unusable) => {
            return Ok(format!(
                "Model: {}. {}",
                session.model().as_deref().unwrap_or("none"),
                unusable.message
            ));
        }
    };
    let others: Vec<_> = session.model_choices().into_iter().filter(|id| *id != current).collect();
    Ok(match others.len() {
        1..=MOST_LISTED => format!("Model: {current}. Others: {}", others.join(", ")),
        _ => format!("Model: {current}. `pillion models` lists others."),
    })
}

pub fn effort(session: &Arc<Session>, name: &str) -> Result<String, String> {
    if !name.is_empty() {
        session.set_effort(name)?;
    }
    Ok(format!(
        "Reasoning effort: {}",
        session.effort().map_or("the provider's default", |effort| effort.name())
    ))
}

/// The prompt that `/compact` stands for.
pub fn compaction(focus: &str) -> Prompt {
    let text = format!("/compact {focus}").trim_end().to_owned();
    Prompt { text, compaction: Some(focus.to_owned()), ..Prompt::default() }
}
