//! What an editor reports about its documents: diagnostics, a formatter's changes, the selection and unsaved notebooks.

use std::sync::Arc;

use pillion_protocol::command::FileFormatted;
use pillion_protocol::wire;
use pillion_workspace::Problem;

use crate::api::documents;
use crate::api::door::ApiDoor;
use crate::api::error::Error;

/// LSP's severity of a warning. That of an error is lower, and those of notes and hints are higher.
const WARNING: u8 = 2;

pub async fn diagnostics(door: &Arc<dyn ApiDoor>, params: wire::DiagnosticsParams) -> Result<(), Error> {
    let problems = params.diagnostics.into_iter().filter_map(problem).collect();
    door.buffers().report(documents::path(&params.uri)?, params.version, problems);
    Ok(())
}

/// Notes and hints are no problems, and neither are the diagnostics that stand for Pillion's own hunks.
fn problem(diagnostic: wire::Diagnostic) -> Option<Problem> {
    let wire::Diagnostic { range, severity, message, source } = diagnostic;
    if severity > Some(WARNING) || source.as_deref() == Some("pillion") {
        return None;
    }
    Some(Problem {
        line: range.start.line as usize + 1,
        is_error: severity != Some(WARNING),
        message,
        source,
    })
}

pub async fn formatted(door: &Arc<dyn ApiDoor>, params: wire::FormattedParams) -> Result<(), Error> {
    let path = documents::path(&params.uri)?;
    for session in door.named_or_all(params.session_id.as_deref())? {
        session
            .send(FileFormatted { path: path.clone(), from_version: params.from, to_version: params.to })
            .await;
    }
    Ok(())
}

pub async fn select(door: &Arc<dyn ApiDoor>, params: wire::Selection) -> Result<(), Error> {
    let path = params.uri.as_deref().map(documents::path).transpose()?;
    let selection =
        path.zip(params.range).and_then(|(path, range)| documents::selection(&**door, &path, range));
    door.buffers().select(selection);
    Ok(())
}

pub async fn notebooks(door: &Arc<dyn ApiDoor>, params: wire::NotebooksParams) -> Result<(), Error> {
    let paths = params.unsaved.iter().map(|uri| documents::path(uri)).collect::<Result<_, _>>()?;
    door.buffers().report_unsaved_notebooks(paths);
    Ok(())
}
