//! One way in which a server's API differs from the usual one.

use serde::{Deserialize, Serialize};

use super::field::Field;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Quirk {
    /// The server refuses a field that a request can do without.
    Without(Field),
    /// A call's id must be nine letters or digits.
    NineCharacterIds,
    /// The user and the model must take turns, and a tool's result counts as neither.
    AlternatingRoles,
    /// A reply in the history may hold only one call.
    OneCallInAReply,
    /// Every reply in the history must have `reasoning_content`.
    ReasoningInEveryReply,
    /// A reply that only calls tools must have no `content`, not even an empty one.
    NoEmptyContent,
    /// The instructions must be part of the user's first message.
    NoSystemRole,
    /// The limit on output is called `max_completion_tokens`.
    MaxCompletionTokens,
    /// Function tools must stand in a namespace.
    ToolsInNamespace,
    /// The model writes at most so many tokens.
    MostOutput(u64),
    /// The user's balance pays for at most so many tokens of output.
    AffordableOutput(u64),
    /// The server refuses something in the first so many messages, so their calls and results are sent as prose.
    RetoldUpTo(usize),
}

impl Quirk {
    /// Whether the quirk is true of the server, and not only of one conversation or one day's balance.
    pub(super) fn lasts(self) -> bool {
        !matches!(self, Self::AffordableOutput(_) | Self::RetoldUpTo(_))
    }

    /// What the user loses by it, if anything. The words follow the model's name.
    pub(crate) fn drawback(self) -> Option<String> {
        match self {
            Self::Without(field) if field.sets_effort() => Some(
                "does not take this way of setting its reasoning, so the provider's default holds".to_owned(),
            ),
            Self::AffordableOutput(tokens) => {
                Some(format!("may write only {tokens} tokens at a time, since the balance pays for no more"))
            }
            Self::RetoldUpTo(_) => Some(
                "has refused the conversation's earlier calls, and is sent them as plain text".to_owned(),
            ),
            _ => None,
        }
    }
}
