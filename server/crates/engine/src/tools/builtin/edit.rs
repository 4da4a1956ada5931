//! The `edit` tool.

use std::path::PathBuf;

use futures_util::future::BoxFuture;
use pillion_policy::Access;
use pillion_protocol::{CallKind, Diff};
use pillion_secrets::masker;
use pillion_text::{EditShape, Replaced, Tolerance, replace};
use pillion_workspace::Workspace;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::Model;
use crate::review::failure::FileError;
use crate::tools::editing::matching::Miss;
use crate::tools::editing::moving::{refuse_link, refuse_respelled_folder, targets};
use crate::tools::missing::no_such_file;
use crate::tools::{BuiltIn, Changes, Output, Tool, ToolContext, ToolError};

/// Replace exact text in a file that any result has shown, or move or delete a file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    path: String,
    /// Unique, unless `replace_all`.
    old_string: Option<String>,
    new_string: Option<String>,
    replace_all: Option<bool>,
    edits: Option<Vec<Replacement>>,
    move_to: Option<String>,
    delete_file: Option<bool>,
}

#[derive(Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Replacement {
    old_string: String,
    new_string: String,
    replace_all: Option<bool>,
}

impl Edit {
    fn move_to(&self) -> Option<&str> {
        self.move_to.as_deref().filter(|to| !to.is_empty() && *to != self.path)
    }

    fn deletes(&self) -> bool {
        self.delete_file == Some(true)
    }

    /// The call's own replacement, and then its `edits`. Some models fill in every argument, with nothing or twice.
    fn replacements(&self) -> Result<Vec<Replacement>, ToolError> {
        let mut all = self.edits.clone().unwrap_or_default();
        let is_blank = [&self.old_string, &self.new_string].into_iter().flatten().all(String::is_empty);
        if is_blank && (!all.is_empty() || self.move_to().is_some() || self.deletes()) {
            return Ok(all);
        }
        let missing = |field| ToolError::Refused(format!("Bad arguments for `edit`: `{field}` is missing."));
        let old_string = self.old_string.clone().ok_or_else(|| missing("old_string"))?;
        let new_string = self.new_string.clone().ok_or_else(|| missing("new_string"))?;
        if !all.iter().any(|other| other.old_string == old_string && other.new_string == new_string) {
            all.insert(0, Replacement { old_string, new_string, replace_all: self.replace_all });
        }
        Ok(all)
    }

    fn refuse_senseless(&self, replacements: &[Replacement]) -> Result<(), ToolError> {
        let why = if self.deletes() && (!replacements.is_empty() || self.move_to().is_some()) {
            "`delete_file` deletes the whole file, so it goes with `path` alone."
        } else if replacements.iter().any(|one| one.old_string.is_empty()) {
            "`old_string` is empty. To create or fill a file, use `write`."
        } else if !replacements.is_empty() && replacements.iter().all(|one| one.old_string == one.new_string)
        {
            "`old_string` and `new_string` are the same."
        } else {
            return Ok(());
        };
        Err(ToolError::refused(why))
    }
}

impl BuiltIn for Edit {
    const NAME: &str = "edit";
    const KIND: CallKind = CallKind::Edit;

    fn is_offered(model: &Model, _: &ToolContext<'_>) -> bool {
        model.edit_tool.name() == Self::NAME
    }
}

impl Tool for Edit {
    fn title(&self, workspace: &Workspace, access: &Access) -> String {
        let name = workspace.name(access.path());
        match access.targets().get(1) {
            Some(to) => format!("Move {name} to {}", workspace.name(&to.resolved)),
            None if self.deletes() => format!("Delete {name}"),
            None => format!("Edit {name}"),
        }
    }

    fn access(&self, workspace: &Workspace) -> Access {
        Access::Write(targets(workspace, &self.path, self.move_to()))
    }

    fn run<'a>(
        &'a self,
        context: &'a ToolContext<'a>,
        access: &'a Access,
    ) -> BoxFuture<'a, Result<Output, ToolError>> {
        Box::pin(async move {
            let name = &self.path;
            let path = access.path();
            let mut replacements = self.replacements()?;
            self.refuse_senseless(&replacements)?;
            let move_to = access.targets().get(1).map(|to| &to.resolved);
            if move_to.is_some() || self.deletes() {
                refuse_link(&access.targets()[0], name)?;
            }
            if let [from, to] = access.targets() {
                refuse_respelled_folder(from, to)?;
            }
            let view =
                context.workspace().read(path).await.map_err(|error| FileError::new("edit", name, &error))?;
            let Some(view) = view else { return Err(no_such_file(context, name, path).await) };
            let mut changes = Changes::default();
            if self.deletes() {
                changes.delete(context, path, view);
            } else if replacements.is_empty() {
                changes.keep_text(path, view);
            } else {
                for one in &mut replacements {
                    one.old_string = masker().restore(&one.old_string, &view.text);
                    one.new_string = masker().restore(&one.new_string, &view.text);
                }
                let shape = shape_of(&replacements, &view.text);
                let sought = &replacements[0].old_string;
                changes
                    .locate(context, path, view, sought, shape, |text| replace_each(text, &replacements))
                    .await?;
            }
            if let Some(to) = move_to {
                changes.move_last_to(to);
            }
            changes.checked(context).await
        })
    }
}

/// Makes each replacement in the text that the one before has left.
fn replace_each(text: &str, replacements: &[Replacement]) -> Result<Replaced, Miss> {
    let mut made = Replaced { text: text.to_owned(), tolerance: Tolerance::Nothing };
    for (index, Replacement { old_string, new_string, replace_all }) in replacements.iter().enumerate() {
        let miss = |error| Miss {
            what: match replacements.len() {
                1 => "`old_string`".to_owned(),
                count => format!("No edit was made: `old_string` of edit {} of {count}", index + 1),
            },
            sought: old_string.clone(),
            error,
            cure: "add text around it, or set `replace_all`",
        };
        let next = replace(&made.text, old_string, new_string, *replace_all == Some(true)).map_err(miss)?;
        made = Replaced { text: next.text, tolerance: next.tolerance.max(made.tolerance) };
    }
    Ok(made)
}

fn shape_of(replacements: &[Replacement], text: &str) -> EditShape {
    match replacements {
        [Replacement { old_string, new_string, replace_all: Some(true) }]
            if replace(text, old_string, new_string, false).is_err() =>
        {
            EditShape::EveryMatch { lines: old_string.lines().count() }
        }
        _ => EditShape::Passages,
    }
}

/// What a stored call shows of its file. `paths` are the call's targets.
pub(in crate::tools) fn stored_diffs(input: &Value, paths: &[PathBuf]) -> Vec<Diff> {
    let (Ok(edit), Some(path)) = (Edit::deserialize(input), paths.last()) else { return Vec::new() };
    let from = paths.first().filter(|_| paths.len() > 1).cloned();
    let replacements = edit.replacements().unwrap_or_default();
    let side = |part_of: fn(&Replacement) -> &String| {
        // Where a part ends says nothing of where the file does.
        let ended = |part: &String| {
            if part.is_empty() || part.ends_with('\n') { part.clone() } else { format!("{part}\n") }
        };
        replacements.iter().map(part_of).map(ended).collect::<String>()
    };
    let new = (!edit.deletes()).then(|| side(|one| &one.new_string));
    vec![Diff { path: path.clone(), from, old: Some(side(|one| &one.old_string)), new }]
}
