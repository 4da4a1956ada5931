//! What `edit` and `apply_patch` share: which text a model's words are looked for in, and what it is told.

use std::path::Path;

use pillion_notebook::NotebookError;
use pillion_text::{EditShape, LocateError, Replaced, Tolerance, line_edits, merge, nearest};
use pillion_workspace::{FileChange, View};

use super::glimpsed;
use super::notebooks::{self, notebook, text_as_read};
use crate::review::failure::FileError;
use crate::tools::{Changes, ToolContext, ToolError};

/// Some of the model's text has no place in the file, or several.
pub(in crate::tools) struct Miss {
    /// What to call it, such as "`old_string`".
    pub what: String,
    pub sought: String,
    pub error: LocateError,
    /// How to tell several places apart.
    pub cure: &'static str,
}

/// Why a change cannot be made to a text.
pub(in crate::tools) enum NotMade {
    Miss(Miss),
    Cells(NotebookError),
}

impl NotMade {
    pub fn explain(&self, name: &str, path: &Path, text: &str) -> ToolError {
        match self {
            Self::Miss(miss) => miss.explain(name, &text_as_read(path, text)),
            Self::Cells(error) => notebooks::refusal(name, error),
        }
    }
}

/// Makes a change to a file's text, or to a notebook's cells. Text that no cell has may be meant for the JSON itself,
/// as `grep` shows it, if it has a quotation mark.
pub(in crate::tools) fn make_in_file(
    path: &Path,
    text: &str,
    make: impl Fn(&str) -> Result<Replaced, Miss>,
) -> Result<Replaced, NotMade> {
    let Some(notebook) = notebook(path, text) else { return make(text).map_err(NotMade::Miss) };
    match make(&notebook.cells_text()) {
        Ok(cells) => {
            Ok(Replaced { text: notebook.with_cells_text(&cells.text).map_err(NotMade::Cells)?, ..cells })
        }
        Err(miss) if miss.error == LocateError::Missing && miss.sought.contains('"') => {
            make(text).map_err(|_| NotMade::Miss(miss))
        }
        Err(miss) => Err(NotMade::Miss(miss)),
    }
}

impl Miss {
    fn explain(&self, name: &str, text: &str) -> ToolError {
        let Self { what, sought, error, cure } = self;
        match error {
            LocateError::Ambiguous { lines } => ToolError::Refused(format!(
                "{what} stands more than once in {name}. It starts on lines {lines:?}: {cure}."
            )),
            LocateError::Unplaced => {
                ToolError::Refused(format!("{what} does not say where in {name} its lines go: {cure}."))
            }
            LocateError::Missing => match near(text, sought) {
                Some(nearest) => ToolError::NoMatch { problem: format!("{what} is not in {name}."), nearest },
                None => ToolError::Refused(format!("{what} is not in {name}. Read the file again.")),
            },
        }
    }
}

fn near(text: &str, sought: &str) -> Option<String> {
    let (line, nearest) = nearest(text, sought)?;
    Some(format!(" The nearest text now, from line {line}, is:\n{nearest}"))
}

/// Whether `newer` changes only lines that have come from those that `replaced` changes.
fn is_same_place(read: &str, replaced: &Replaced, current: &str, newer: &Replaced) -> bool {
    let typed = line_edits(read, current);
    let meant: Vec<_> = line_edits(read, &replaced.text).iter().map(|edit| edit.span.after(&typed)).collect();
    line_edits(current, &newer.text).iter().all(|edit| meant.iter().any(|span| span.touches(edit.span)))
}

impl Changes {
    /// Adds the change that `make` makes to a file. `sought` is shown at its nearest if that overlaps
    /// with somebody else's.
    pub(in crate::tools) async fn locate(
        &mut self,
        context: &ToolContext<'_>,
        path: &Path,
        view: View,
        sought: &str,
        shape: EditShape,
        make: impl Fn(&str) -> Result<Replaced, Miss>,
    ) -> Result<(), ToolError> {
        let name = context.workspace().name(path);
        let current = &view.text;
        let make = |text: &str| make_in_file(path, text, &make);
        let in_current = || make(current).map_err(|miss| miss.explain(&name, path, current));
        if context.knowledge(path, current).is_none()
            && let Some(glimpse) = context.glimpse_of(path)
            && glimpsed::allows(&glimpse, path, current, &in_current()?.text).await
        {
            context.follow_file(path, current);
        }
        let known = context
            .knowledge(path, current)
            .ok_or_else(|| ToolError::Refused(format!("Read {name} before editing it.")))?;
        let overlaps_only_formatting = |replaced: &Replaced| {
            known
                .formatted
                .as_ref()
                .is_some_and(|formatted| merge(formatted, &replaced.text, current).is_ok())
        };
        // The model means a place in the text that it read. It may mean newer text only if that has no
        // match, since it could know more from a search or a command, or if it was shown what changed.
        let (base, replaced) =
            match known.read.as_deref().filter(|read| read != current).map(|read| (read, make(read))) {
                None | Some((_, Err(NotMade::Miss(Miss { error: LocateError::Missing, .. })))) => {
                    (&**current, in_current()?)
                }
                Some((_, Err(_))) if known.is_current => (&**current, in_current()?),
                Some((read, Err(miss))) => return Err(miss.explain(&name, path, read)),
                Some((read, Ok(replaced))) => match (merge(read, &replaced.text, current), make(current)) {
                    (_, Ok(closer)) if closer.tolerance < replaced.tolerance => (&**current, closer),
                    (Ok(_), _) => (read, replaced),
                    (Err(_), Ok(newer))
                        if known.is_current && is_same_place(read, &replaced, current, &newer) =>
                    {
                        (&**current, newer)
                    }
                    (Err(_), _) if overlaps_only_formatting(&replaced) => (read, replaced),
                    (Err(overlap), _) => {
                        let problem = FileError::new("edit", &name, &overlap.into()).for_model();
                        return Err(ToolError::NoMatch {
                            problem,
                            nearest: near(&text_as_read(path, current), sought).unwrap_or_default(),
                        });
                    }
                },
            };
        if replaced.text == base {
            return Err(ToolError::Refused(format!(
                "That would change nothing in {name}. Its line endings are kept, whatever you send."
            )));
        }
        self.remarks.extend(match replaced.tolerance {
            Tolerance::Nothing => None,
            Tolerance::Spacing => {
                Some(format!("Your text matched {name} but for trailing space or typography."))
            }
            Tolerance::Indentation => {
                Some(format!("Your indentation is not that of {name}, so the file's was used."))
            }
        });
        self.remarks.extend(context.remark_on(path, &view));
        self.shows_lines = true;
        let base = Some(base.to_owned());
        let text = Some(replaced.text);
        self.files.push(FileChange { path: path.to_owned(), base, text, shape, ..FileChange::default() });
        Ok(())
    }
}
