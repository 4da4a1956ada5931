//! The ways in which one server's API differs from the usual one.
//!
//! A preset starts with the quirks that its vendor is known to have. Any other is learnt from a refusal: if the
//! server's words name a quirk, and that quirk changes the request, the request is sent again in the new form.

mod conversation;
mod field;
mod quirk;
mod signs;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

pub use self::field::Field;
pub use self::quirk::Quirk;
pub(crate) use self::signs::quirks_named_in;
use crate::Message;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Dialect(BTreeSet<Quirk>);

impl Dialect {
    pub(crate) fn with(mut self, quirks: impl IntoIterator<Item = Quirk>) -> Self {
        self.0.extend(quirks);
        self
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
        conversation::shape(&self.0, messages)
    }

    pub(crate) fn quirks(&self) -> impl Iterator<Item = Quirk> {
        self.0.iter().copied()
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
