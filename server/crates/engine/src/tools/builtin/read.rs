//! The `read` tool.

use std::path::Path;

use futures_util::future::BoxFuture;
use pillion_model::Image;
use pillion_policy::{Access, Target, learn_from_text};
use pillion_protocol::CallKind;
use pillion_workspace::{Error, Workspace, off_thread};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::commands::quote::quote;
use crate::review::failure::FileError;
use crate::services::images;
use crate::tools::missing::no_such_file;
use crate::tools::reading::{self, Wanted};
use crate::tools::{BuiltIn, Output, Tool, ToolContext, ToolError};

/// A longer text may need an outline, which takes long enough to keep the editor waiting.
const MOST_BYTES_ON_MAIN_THREAD: usize = 12 << 10;

/// Read a file or an image. Each line gets its number and a tab. A long file gives an outline.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Read {
    path: String,
    /// First line, from 1.
    offset: Option<usize>,
    limit: Option<usize>,
}

impl BuiltIn for Read {
    const NAME: &str = "read";
    const KIND: CallKind = CallKind::Read;
}

impl Tool for Read {
    fn title(&self, workspace: &Workspace, access: &Access) -> String {
        let name = workspace.name(access.path());
        self.offset.map_or_else(|| format!("Read {name}"), |line| format!("Read {name} from line {line}"))
    }

    fn access(&self, workspace: &Workspace) -> Access {
        Access::Read(Target::new(workspace, &self.path))
    }

    fn run<'a>(
        &'a self,
        context: &'a ToolContext<'a>,
        access: &'a Access,
    ) -> BoxFuture<'a, Result<Output, ToolError>> {
        Box::pin(async move {
            let path = access.path().to_owned();
            if Image::is_named(&path) && path.exists() {
                let cannot_read = |why: &dyn std::fmt::Display| {
                    ToolError::Failed(format!("Cannot read {}: {why}.", self.path))
                };
                if !context.takes_images() {
                    return Err(cannot_read(&"you take no images"));
                }
                return images::from_file(path).await.map(Output::image).map_err(|error| cannot_read(&error));
            }
            let view = context.workspace().read(&path).await.map_err(|error| match error {
                Error::Binary if is_pdf(&path) => self.refuse_pdf(context),
                error => FileError::new("read", &self.path, &error).into(),
            })?;
            let Some(view) = view else { return Err(no_such_file(context, &self.path, &path).await) };
            learn_from_text(&path, &view.text);
            if is_pdf(&path) && view.text.starts_with("%PDF-") {
                return Err(self.refuse_pdf(context));
            }
            let wanted = Wanted { offset: self.offset, limit: self.limit };
            let (content, path, view) = match view.text.len() {
                ..MOST_BYTES_ON_MAIN_THREAD => (reading::numbered(&path, &view.text, wanted), path, view),
                _ => off_thread(move || (reading::numbered(&path, &view.text, wanted), path, view)).await,
            };
            let mut content = content
                .map_err(|total| ToolError::Refused(format!("{} has only {total} lines.", self.path)))?;
            content.extend(context.remark_on(&path, &view).map(|remark| remark + "\n"));
            Ok(Output::File { content, path, view })
        })
    }
}

impl Read {
    fn refuse_pdf(&self, context: &ToolContext<'_>) -> ToolError {
        let quoted = quote(context.config().agents_shell(), &self.path).unwrap_or("FILE".into());
        ToolError::Refused(format!(
            "{} is a PDF. Get its text with `shell`, as in `pdftotext -layout {quoted} -`, or with Python's `pypdf`.",
            self.path
        ))
    }
}

fn is_pdf(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("pdf"))
}
