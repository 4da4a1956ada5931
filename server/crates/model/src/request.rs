//! One request to a model, in a form that belongs to no provider.

use std::collections::HashMap;

use crate::{Effort, Facts, LearntDialect, Message, ToolSpec};

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub model: &'a str,
    pub facts: &'a Facts,
    pub dialect: &'a LearntDialect,
    pub system: &'a str,
    pub tools: &'a [ToolSpec],
    pub messages: &'a [Message],
    /// Without one, the provider's default.
    pub effort: Option<Effort>,
    /// The user's own limit on a reply, in tokens.
    pub max_output: Option<u64>,
    pub web_search: bool,
    /// If the server refuses the request and names no cause, its calls and results may be sent again as prose.
    pub may_retell: bool,
    /// Names the conversation that later requests extend. Without it, nothing is written to a cache.
    pub cache_key: Option<&'a str>,
}

pub(crate) type ToolsCalled<'a> = HashMap<&'a str, &'a str>;

impl<'a> Request<'a> {
    /// The messages, with the results of one reply's calls together.
    pub(crate) fn groups(&self) -> impl Iterator<Item = &'a [Message]> + use<'a> {
        self.messages.chunk_by(|a, b| a.is_result() && b.is_result())
    }

    /// Each call's tool by its id, for the APIs that pair a result with its call by name.
    pub(crate) fn tools_called(&self) -> ToolsCalled<'a> {
        let calls = self.messages.iter().flat_map(|message| match message {
            Message::Assistant(reply) => &reply.calls[..],
            _ => &[],
        });
        calls.map(|call| (&*call.id, &*call.name)).collect()
    }

    pub(crate) fn is_for_claude(&self) -> bool {
        self.model.to_lowercase().contains("claude")
    }

    /// The nearest effort that the model takes, if it reasons at all.
    pub(crate) fn fitted_effort(&self) -> Option<Effort> {
        self.facts.fit(self.effort?)
    }
}
