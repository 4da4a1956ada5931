//! Puts the model's own questions to the user. A message that the user sends meanwhile is their answer.

use pillion_protocol::{Answer, Mode, Question};
use pillion_store::record::{Decider, Ruling};

use super::call::{Gate, Stopped};

const ANSWERED_IN_WORDS: &str = "The user answers in their next message.";

pub(super) async fn ask_choice(gate: Gate<'_>, options: Vec<String>) -> Result<String, Stopped> {
    Ok(match choose(gate, options, "Skip").await {
        None => ANSWERED_IN_WORDS.to_owned(),
        Some(Answer::Chosen(option)) => format!("The user chose: {option}"),
        Some(Answer::Deny { reason: Some(words) }) => format!("The user answered: {words}"),
        _ => "The user skipped the question. Decide yourself, and say what you assumed.".to_owned(),
    })
}

/// Only the user ends plan mode.
pub(super) async fn ask_to_leave_plan_mode(gate: Gate<'_>) -> Result<String, Stopped> {
    if gate.thread().mode() != Mode::Plan {
        return Ok("This is not plan mode, so go ahead.".to_owned());
    } else if !gate.thread().has_user() {
        return Err(Stopped::failed("Nobody is there to approve it. Give the plan as your answer."));
    }
    let label = |mode: &Mode| format!("Begin in {}", mode.name());
    let modes = &Mode::ALL[1..];
    Ok(match choose(gate, modes.iter().map(label).collect(), "Keep planning").await {
        None => ANSWERED_IN_WORDS.to_owned(),
        Some(Answer::Chosen(option)) if let Some(mode) = modes.iter().find(|mode| label(mode) == option) => {
            gate.record(Ruling::Allowed, Decider::User, Some(option), None).await?;
            gate.thread().set_mode(*mode);
            format!("Carry out the plan now. The user chose: {}", label(mode))
        }
        Some(Answer::Deny { reason: Some(words) }) => {
            format!("Keep planning. The user answered: {words}")
        }
        _ => "Stop here, and wait for the user's next message. They chose: Keep planning".to_owned(),
    })
}

/// `None` if the user sends a message in place of an answer.
async fn choose(gate: Gate<'_>, options: Vec<String>, refusal: &'static str) -> Option<Answer> {
    tokio::select! {
        biased;
        () = gate.thread().queue.until_steered() => None,
        answer = gate.thread().events.ask(gate.card, Question::Choice { options, refusal: refusal.to_owned() }) => Some(answer),
    }
}
