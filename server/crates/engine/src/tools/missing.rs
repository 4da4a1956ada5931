//! What the model is told of a file that does not exist.

use std::io::ErrorKind;
use std::path::Path;

use pillion_workspace::Error;

use super::context::ToolContext;
use super::error::ToolError;
use super::searching::did_you_mean;
use crate::review::failure::FileError;

/// `asked` is the name as the model wrote it. The error has the nearest names that the model may see.
pub(crate) async fn no_such_file(context: &ToolContext<'_>, asked: &str, resolved: &Path) -> ToolError {
    let nearest = did_you_mean(context.workspace(), context.paths(), resolved).await;
    let advice = nearest.as_deref().unwrap_or("Find it with `list`.");
    ToolError::Refused(format!("There is no file {asked}. {advice}"))
}

/// The error of a `list` or a `grep` that could not start.
pub(super) async fn search_failure(
    context: &ToolContext<'_>,
    verb: &'static str,
    asked: &str,
    resolved: &Path,
    error: Error,
) -> ToolError {
    match error {
        Error::Io(cause) if cause.kind() == ErrorKind::NotFound => {
            no_such_file(context, asked, resolved).await
        }
        error => FileError::new(verb, asked, &error).into(),
    }
}
