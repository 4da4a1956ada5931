//! The model's own question as a form, for a client that draws forms. Unlike a permission request, a form has
//! room for an answer in the user's own words.

use agent_client_protocol_schema::v1 as acp;
use pillion_engine::Session;
use pillion_protocol::{Answer, Approval, Question};
use pillion_text::exactly;

const CHOICE: &str = "choice";
const WORDS: &str = "words";

/// Returns `None` if the approval is not the model's own question.
pub fn request(session: &Session, approval: &Approval) -> Option<acp::CreateElicitationRequest> {
    let Question::Choice { options, .. } = &approval.question else { return None };
    let question = approval.card.input["question"].as_str().filter(|_| approval.card.tool == "ask")?;
    let choice = acp::StringPropertySchema::new().title("Choose one").enum_values(options.clone());
    let words = acp::StringPropertySchema::new().title("Or answer in your own words");
    let schema = acp::ElicitationSchema::new().property(CHOICE, choice, false).property(WORDS, words, false);
    let scope = acp::ElicitationSessionScope::new(session.id().to_owned())
        .tool_call_id(acp::ToolCallId::new(approval.card.id.clone()));
    Some(acp::CreateElicitationRequest::new(
        acp::ElicitationFormMode::new(scope, schema),
        exactly(question, 8000),
    ))
}

/// `response` is `None` if the client has failed to ask. `answers` are those that the question offers.
pub fn answer(response: Option<acp::CreateElicitationResponse>, answers: &[Answer]) -> Answer {
    let mut content = match response.map(|response| response.action) {
        Some(acp::ElicitationAction::Accept(accepted)) => accepted.content.unwrap_or_default(),
        _ => Default::default(),
    };
    let mut field = |name| match content.remove(name) {
        Some(acp::ElicitationContentValue::String(text)) if !text.trim().is_empty() => Some(text),
        _ => None,
    };
    match (field(CHOICE), field(WORDS)) {
        (Some(choice), None) if answers.contains(&Answer::Chosen(choice.clone())) => Answer::Chosen(choice),
        (Some(choice), Some(words)) => Answer::Deny { reason: Some(format!("{choice}. {words}")) },
        (choice, words) => Answer::Deny { reason: words.or(choice) },
    }
}
