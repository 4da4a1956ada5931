//! The `read` tool.

use std::fmt::Write;

use futures_util::future::BoxFuture;
use pillion_model::Image;
use pillion_policy::{Access, Target, learn_from_text};
use pillion_protocol::CallKind;
use pillion_secrets::mask;
use pillion_text::{LineSet, without_ending};
use pillion_workspace::Workspace;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::review::failure::FileError;
use crate::services::images;
use crate::tools::editing::unseen::LONGEST_LINE;
use crate::tools::{BuiltIn, Output, Tool, ToolContext, ToolError};

const MOST_LINES: usize = 2000;
const MOST_BYTES: usize = 64 << 10;

/// Read a text file as the editor has it, unsaved changes included. Each line starts with its number
/// and a tab, which are not part of the file. It also shows you an image file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Read {
    /// Relative to the workspace, or absolute.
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
            let view = context
                .workspace()
                .read(&path)
                .await
                .map_err(|error| FileError::new("read", &self.path, &error))?;
            let view = view.ok_or_else(|| {
                ToolError::Refused(format!("There is no file {}. Find it with `list`.", self.path))
            })?;
            learn_from_text(&path, &view.text);
            let mut content = self.numbered(&mask(&view.text))?;
            content.extend(context.remark_on(&path, &view).map(|remark| remark + "\n"));
            Ok(Output::File { content, path, view })
        })
    }
}

/// The lines of `text` that stand whole in the result of a `read`, after all that has cut or rewritten it.
pub(crate) fn lines_shown(result: &str, text: &str) -> LineSet {
    let text = mask(text);
    let lines: Vec<&str> = pillion_text::lines(&text).map(without_ending).collect();
    let whole_line = |row: &str| {
        let (number, shown) = row.split_once('\t')?;
        let index = number.parse::<usize>().ok()?.checked_sub(1)?;
        (*lines.get(index)? == shown).then_some(index)
    };
    result.split('\n').filter_map(whole_line).collect()
}

impl Read {
    fn numbered(&self, text: &str) -> Result<String, ToolError> {
        let total = pillion_text::lines(text).count();
        let skipped = self.offset.unwrap_or(1).saturating_sub(1);
        if total == 0 {
            return Ok("[The file is empty.]\n".to_owned());
        }
        if skipped >= total {
            return Err(ToolError::Refused(format!("{} has only {total} lines.", self.path)));
        }
        let wanted = pillion_text::lines(text)
            .skip(skipped)
            .take(self.limit.unwrap_or(MOST_LINES).clamp(1, MOST_LINES));
        let mut content = String::new();
        let mut last = skipped;
        for line in wanted {
            last += 1;
            let _ = writeln!(content, "{last}\t{}", pillion_text::shortened(line, LONGEST_LINE));
            if content.len() > MOST_BYTES {
                break;
            }
        }
        if last < total {
            let _ = writeln!(
                content,
                "[Lines {} to {last} of {total}. Go on with offset {}.]",
                skipped + 1,
                last + 1
            );
        }
        Ok(content)
    }
}
