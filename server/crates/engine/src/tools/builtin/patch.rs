//! The `apply_patch` tool.

use std::collections::HashSet;
use std::path::PathBuf;

use futures_util::future::BoxFuture;
use pillion_policy::{Access, Target};
use pillion_protocol::CallKind;
use pillion_protocol::Diff;
use pillion_text::EditShape;
use pillion_text::patch::{self, FilePatch, Operation, Part, PartError};
use pillion_workspace::{FileChange, Workspace};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Model;
use crate::review::failure::FileError;
use crate::tools::editing::matching::{Miss, make_in_file};
use crate::tools::editing::moving::{refuse_link, refuse_respelled_folder, targets};
use crate::tools::missing::no_such_file;
use crate::tools::{BuiltIn, Changes, Output, Tool, ToolContext, ToolError};

/// Add, change, move and delete files in one step: all of it is made, or none.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ApplyPatch {
    /// Between `*** Begin Patch` and `*** End Patch`, sections that start with `*** Add File: PATH` (then
    /// `+` lines), `*** Delete File: PATH` or `*** Update File: PATH` (then perhaps `*** Move to: PATH`,
    /// and parts that start with `@@`, of ` `, `-` and `+` lines).
    #[schemars(with = "String")]
    input: Patch,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Patch(Vec<FilePatch>);

impl TryFrom<String> for Patch {
    type Error = patch::SyntaxError;

    fn try_from(input: String) -> Result<Self, Self::Error> {
        patch::parse(&input).map(Self)
    }
}

/// The paths that a file's section names, in the order of the call's targets.
fn named(file: &FilePatch) -> impl Iterator<Item = &String> {
    let move_to =
        if let Operation::Update { move_to, .. } = &file.operation { move_to.as_ref() } else { None };
    [&file.path].into_iter().chain(move_to)
}

impl BuiltIn for ApplyPatch {
    const NAME: &str = "apply_patch";
    const KIND: CallKind = CallKind::Edit;

    fn is_offered(model: &Model, _: &ToolContext<'_>) -> bool {
        model.edit_tool.name() == Self::NAME
    }
}

impl Tool for ApplyPatch {
    fn title(&self, workspace: &Workspace, access: &Access) -> String {
        let mut names = access.targets().iter().map(|target| workspace.name(&target.resolved));
        let mut next = || names.next().unwrap_or_default();
        let each = self.input.0.iter().map(|file| match file.operation {
            Operation::Add(_) => format!("add {}", next()),
            Operation::Delete => format!("delete {}", next()),
            Operation::Update { move_to: None, .. } => format!("edit {}", next()),
            Operation::Update { .. } => format!("move {} to {}", next(), next()),
        });
        format!("Patch: {}", each.collect::<Vec<_>>().join(", "))
    }

    fn access(&self, workspace: &Workspace) -> Access {
        let of_file =
            |file: &FilePatch| targets(workspace, &file.path, named(file).nth(1).map(String::as_str));
        Access::Write(self.input.0.iter().flat_map(of_file).collect())
    }

    fn run<'a>(
        &'a self,
        context: &'a ToolContext<'a>,
        access: &'a Access,
    ) -> BoxFuture<'a, Result<Output, ToolError>> {
        Box::pin(async move {
            let in_patch = |error| ToolError::InPatch(Box::new(error));
            let mut changes = Changes::default();
            let mut targets = access.targets().iter();
            let mut named_paths = HashSet::new();
            for file in &self.input.0 {
                let targets: Vec<&Target> = targets.by_ref().take(named(file).count()).collect();
                let is_named_again = targets.iter().any(|target| named_paths.contains(&target.resolved));
                named_paths.extend(targets.iter().map(|target| &target.resolved));
                add(&mut changes, context, file, &targets, is_named_again).await.map_err(in_patch)?;
            }
            changes.checked(context).await.map_err(in_patch)
        })
    }
}

async fn add(
    changes: &mut Changes,
    context: &ToolContext<'_>,
    file: &FilePatch,
    targets: &[&Target],
    is_named_again: bool,
) -> Result<(), ToolError> {
    let workspace = context.workspace();
    let name = &file.path;
    let path = &targets[0].resolved;
    let move_to = targets.get(1).map(|target| &target.resolved).filter(|to| *to != path);
    if move_to.is_some() || file.operation == Operation::Delete {
        refuse_link(targets[0], name)?;
    }
    if let [from, to] = targets {
        refuse_respelled_folder(from, to)?;
    }
    let earlier =
        |path: &PathBuf| changes.files.iter().position(|change| change.paths().any(|named| named == path));
    let earlier = is_named_again.then(|| earlier(path).or(move_to.and_then(earlier))).flatten();
    match (earlier.map(|at| &mut changes.files[at]), &file.operation) {
        (None, _) => {}
        // Deleting a file and adding it again is how some models replace one.
        (Some(FileChange { text: None, .. }), Operation::Add(_)) => {
            changes.files.retain(|change| change.path != *path)
        }
        (Some(FileChange { path: at, text: Some(text), .. }), Operation::Update { parts, .. })
            if at == path && move_to.is_none() =>
        {
            let parts = &with_values_of(text, parts);
            let make = |text: &str| patch::apply(text, parts).map_err(|failed| miss(failed, parts));
            *text =
                make_in_file(path, text, make).map_err(|not_made| not_made.explain(name, path, text))?.text;
            return Ok(());
        }
        _ => {
            return Err(ToolError::Refused(format!(
                "The patch names {name}, or where it moves to, in two ways. Make it two patches."
            )));
        }
    }
    let view = workspace.read(path).await.map_err(|error| FileError::new("change", name, &error))?;
    match (&file.operation, view) {
        (Operation::Add(text), view) => changes.replace_whole(context, path, view, text)?,
        (_, None) => return Err(no_such_file(context, name, path).await),
        (Operation::Delete, Some(view)) => changes.delete(context, path, view),
        (Operation::Update { parts, .. }, Some(view)) if parts.iter().all(|part| part.old == part.new) => {
            move_to.ok_or(ToolError::Refused(format!("The section for {name} changes nothing.")))?;
            changes.keep_text(path, view);
        }
        (Operation::Update { parts, .. }, Some(view)) => {
            let parts = &with_values_of(&view.text, parts);
            let make = |text: &str| patch::apply(text, parts).map_err(|failed| miss(failed, parts));
            changes.locate(context, path, view, &parts[0].old.join("\n"), EditShape::Passages, make).await?;
        }
    }
    if let Some(to) = move_to {
        changes.move_last_to(to);
    }
    Ok(())
}

/// The parts with the file's secret values in place of their masks.
fn with_values_of(file: &str, parts: &[Part]) -> Vec<Part> {
    let masker = pillion_secrets::masker();
    parts.iter().map(|part| part.with_lines(|line| masker.restore(line, file))).collect()
}

fn miss(PartError { part, sought, error }: PartError, parts: &[Part]) -> Miss {
    let what = format!("Part {part} of {}", parts.len());
    Miss { what, sought, error, cure: "add lines around it, or name a line above it after `@@`" }
}

/// What a stored patch shows of each file. `paths` are the call's targets.
pub(in crate::tools) fn stored_diffs(input: &str, paths: &[PathBuf]) -> Vec<Diff> {
    let mut paths = paths.iter().cloned();
    let diff = |file: FilePatch| {
        let first = paths.next()?;
        let moved = named(&file).nth(1).and_then(|_| paths.next());
        let side = |parts: &[Part], side: fn(&Part) -> &Vec<String>| {
            Some(parts.iter().flat_map(side).map(|line| format!("{line}\n")).collect())
        };
        let (old, new) = match file.operation {
            Operation::Add(text) => (None, Some(text)),
            Operation::Delete => (Some(String::new()), None),
            Operation::Update { parts, .. } => {
                (side(&parts, |part| &part.old), side(&parts, |part| &part.new))
            }
        };
        Some(Diff { from: moved.is_some().then(|| first.clone()), path: moved.unwrap_or(first), old, new })
    };
    patch::parse(input).unwrap_or_default().into_iter().filter_map(diff).collect()
}
