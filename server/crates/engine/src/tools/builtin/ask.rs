//! The `ask` tool. The gate puts the question, as it does an approval.

use futures_util::future::BoxFuture;
use pillion_policy::Access;
use pillion_protocol::CallKind;
use pillion_text::one_line;
use pillion_workspace::Workspace;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Model;
use crate::tools::{BuiltIn, Output, Tool, ToolContext, ToolError};

const MOST_OPTIONS: usize = 8;
const LONGEST_OPTION: usize = 200;

/// Ask the user to choose, only if you cannot go on without.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ask {
    question: String,
    /// Short, the best first.
    options: Vec<String>,
}

impl BuiltIn for Ask {
    const NAME: &str = "ask";
    const KIND: CallKind = CallKind::Other;
    const IS_ESSENTIAL: bool = false;

    fn is_offered(_: &Model, context: &ToolContext<'_>) -> bool {
        context.has_user()
    }
}

impl Tool for Ask {
    fn title(&self, _: &Workspace, _: &Access) -> String {
        self.question.clone()
    }

    fn access(&self, _: &Workspace) -> Access {
        Access::Session
    }

    fn check(&self, context: &ToolContext<'_>, _: &Access) -> Result<(), ToolError> {
        if !context.has_user() {
            return Err(ToolError::refused(
                "Nobody is there to answer. Decide yourself, and say what you assumed.",
            ));
        }
        let is_blank = self.options.iter().chain([&self.question]).any(|text| text.trim().is_empty());
        if is_blank || !(2..=MOST_OPTIONS).contains(&self.options.len()) {
            return Err(ToolError::Refused(format!(
                "Give a question and 2 to {MOST_OPTIONS} options, none of them empty."
            )));
        }
        Ok(())
    }

    fn run<'a>(&'a self, _: &'a ToolContext<'a>, _: &'a Access) -> BoxFuture<'a, Result<Output, ToolError>> {
        let options = self.options.iter().map(|option| one_line(option, LONGEST_OPTION)).collect();
        Box::pin(async { Ok(Output::Question(options)) })
    }
}
