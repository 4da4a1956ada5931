//! The words for approvals, the same in every editor.

use pillion_agent::{Answer, Approval, Question, Rule};

/// What the call waits for, if there is more to say than that it needs approval.
pub fn waiting_for(question: &Question) -> Option<String> {
    match question {
        Question::Permission { why, .. } => why.map(str::to_owned),
        Question::Undecided { files } => Some(format!("first review {}", files.join(", "))),
        Question::Unsaved { files } => Some(format!("first save {}", files.join(", "))),
    }
}

/// One line that says what waits, and for what.
pub fn approval_line(approval: &Approval) -> String {
    match (waiting_for(&approval.question), &approval.question) {
        (None, _) => format!("Allow? {}", approval.card.title),
        (Some(why), Question::Permission { .. }) => format!("Allow ({why})? {}", approval.card.title),
        (Some(first), _) => format!("Waiting, {first}: {}", approval.card.title),
    }
}

/// An answer's name. `Always` shows the rules that it would save.
pub fn answer_label(answer: &Answer, question: &Question) -> String {
    match (answer, question) {
        (Answer::Always, Question::Permission { always, .. }) => {
            format!("Always allow {}", always.iter().map(Rule::to_string).collect::<Vec<_>>().join(", "))
        }
        (Answer::Once | Answer::Always, _) => "Allow once".to_owned(),
        (Answer::SaveAndRun, _) => "Save and run".to_owned(),
        (Answer::RunAsIs, _) => "Run as is".to_owned(),
        (Answer::Deny { .. }, _) => "Deny".to_owned(),
    }
}

/// The whole command, or the input for one, which a title may have had to shorten.
pub fn command(approval: &Approval) -> Option<&str> {
    ["command", "input"].iter().find_map(|name| approval.card.input[name].as_str())
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
