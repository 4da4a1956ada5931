//! The ways in which one server's API differs from the usual one.
//!
//! A preset starts with the quirks that its vendor is known to have. Any other is learnt from a refusal: if the
//! server's words name a quirk, and that quirk changes the request, the request is sent again in the new form.

mod body;
mod conversation;
mod signs;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::body::Field;
pub(crate) use self::signs::quirks_named_in;
use crate::{Api, Message};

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
    /// Whether it is true of the server, and not only of one conversation or one day's balance.
    fn lasts(self) -> bool {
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

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Dialect(BTreeSet<Quirk>);

impl Dialect {
    pub(crate) fn with(mut self, quirks: impl IntoIterator<Item = Quirk>) -> Self {
        self.0.extend(quirks);
        self
    }

    fn has(&self, quirk: Quirk) -> bool {
        self.0.contains(&quirk)
    }

    /// The limit on a reply's tokens, if the server has set one.
    pub(crate) fn most_output(&self) -> Option<u64> {
        let limit = |quirk: &Quirk| match quirk {
            Quirk::MostOutput(tokens) | Quirk::AffordableOutput(tokens) => Some(*tokens),
            _ => None,
        };
        self.0.iter().filter_map(limit).min()
    }

    pub(crate) fn shape_messages<'a>(&self, messages: &'a [Message]) -> Cow<'a, [Message]> {
        conversation::shape(self, messages)
    }

    pub(crate) fn shape_body(&self, api: Api, body: &mut Value) {
        self.0.iter().for_each(|quirk| body::shape(*quirk, api, body));
    }
}

type Keeper = Box<dyn Fn(&Dialect) + Send + Sync>;

/// What has been learnt of one model's server. The requests of a turn share it.
#[derive(Default)]
pub struct LearntDialect {
    dialect: Mutex<Dialect>,
    /// Stores the lasting quirks for later turns.
    keeper: Option<Keeper>,
}

impl LearntDialect {
    pub fn new(stored: Dialect, keeper: impl Fn(&Dialect) + Send + Sync + 'static) -> Self {
        Self { dialect: Mutex::new(stored), keeper: Some(Box::new(keeper)) }
    }

    pub(crate) fn get(&self) -> Dialect {
        self.dialect.lock().expect("no holder of the lock panics").clone()
    }

    /// Adds quirks with which a request has succeeded.
    pub(crate) fn confirm(&self, quirks: &[Quirk]) {
        let mut dialect = self.dialect.lock().expect("no holder of the lock panics");
        dialect.0.extend(quirks);
        if let Some(keeper) = self.keeper.as_ref().filter(|_| quirks.iter().any(|quirk| quirk.lasts())) {
            keeper(&Dialect(dialect.0.iter().copied().filter(|quirk| quirk.lasts()).collect()));
        }
    }
}
