//! Goes on without the MCP tools whose schemas a provider refuses. The `mcp` tool still reaches them.

use pillion_model::Error;
use pillion_text::one_line;

use super::turn::{Halt, Turn};
use crate::Event;
use pillion_policy::mcp_names::PREFIX;

use crate::mcp::blamed_tools;
use crate::models::Model;

/// A provider names one tool at a time. After this many refusals in one step, all MCP tools go.
const MOST_SINGLE_REFUSALS: usize = 4;

impl Turn<'_> {
    /// Begins an epoch without the tools that the error blames, and returns whether it blames any. The provider
    /// has given such an error this many `times` before in this step.
    pub(super) async fn unlist_refused_tools(
        &self,
        model: &Model,
        error: &Error,
        times: usize,
    ) -> Result<bool, Halt> {
        let session = self.session;
        let Some(epoch) = session.history.lock().context.epoch.clone() else { return Ok(false) };
        let listed: Vec<&str> = epoch.tools.iter().map(|tool| &*tool.name).collect();
        let mut blamed = blamed_tools(error, &listed);
        if blamed.is_empty() {
            return Ok(false);
        } else if times >= MOST_SINGLE_REFUSALS {
            blamed = listed.into_iter().filter(|tool| tool.starts_with(PREFIX)).collect();
        }
        session.unlist_mcp_tools(&blamed);
        session.emit(Event::Notice(format!(
            "The provider refused an MCP tool's schema. From now on the model reaches {} through the `mcp` tool.",
            one_line(&format!("`{}`", blamed.join("`, `")), 300)
        )));
        session.record(vec![self.epoch(model, None)]).await?;
        Ok(true)
    }
}
