//! The model's own question as a form, for a client that draws those. Unlike a permission request, it has
//! room for an answer in the user's own words.

use pillion_engine::{Answer, Approval, Question, Session};
use serde_json::{Value, json};

/// `None` if it is no question of that kind.
pub fn form(session: &Session, approval: &Approval) -> Option<Value> {
    let Question::Choice { options, .. } = &approval.question else { return None };
    let question = approval.card.input["question"].as_str().filter(|_| approval.card.tool == "ask")?;
    let properties = json!({
        "choice": { "type": "string", "title": "Choose one", "enum": options },
        "words": { "type": "string", "title": "Or answer in your own words" },
    });
    Some(json!({
        "mode": "form",
        "sessionId": session.id(),
        "toolCallId": approval.card.id,
        "message": pillion_text::exactly(question, 8000),
        "requestedSchema": { "type": "object", "properties": properties },
    }))
}

pub fn answer(response: &Value, answers: &[Answer]) -> Answer {
    let field = |name: &str| {
        let given = response["content"][name].as_str().filter(|_| response["action"] == "accept");
        given.filter(|text| !text.trim().is_empty()).map(str::to_owned)
    };
    match (field("choice"), field("words")) {
        (Some(choice), None) if answers.contains(&Answer::Chosen(choice.clone())) => Answer::Chosen(choice),
        (Some(choice), Some(words)) => Answer::Deny { reason: Some(format!("{choice}. {words}")) },
        (choice, words) => Answer::Deny { reason: words.or(choice) },
    }
}
