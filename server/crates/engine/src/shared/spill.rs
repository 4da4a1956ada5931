//! Puts text that is too long for the model's window into a file, which the model can page through.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use pillion_process::system::private;
use pillion_workspace::off_thread;

use crate::random_id;

/// Longer lines are broken, since `read` would shorten them and they could never be seen whole.
const LONGEST_LINE: usize = 800;
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);

pub(crate) struct Spill {
    folder: PathBuf,
}

impl Spill {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The text's start and end in about `limit` bytes. Between them it says which file has the whole.
    pub async fn shorten(&self, text: &str, limit: usize) -> String {
        if text.len() <= limit {
            return text.to_owned();
        }
        let (start, end) = ends(text, limit.saturating_sub(250));
        let folder = self.folder.clone();
        let owned = text.to_owned();
        let whole = match off_thread(move || write(&folder, &owned)).await {
            Ok((path, lines)) => {
                format!(
                    "All {lines} lines are in {}. Page through it with `read` (offset, limit), or `grep` it",
                    pillion_text::slashed(&path)
                )
            }
            Err(error) => format!("They could not be kept ({error}), so ask for less at a time"),
        };
        format!(
            "{start}\n[{} bytes are left out here. {whole}.]\n{end}",
            text.len() - start.len() - end.len()
        )
    }
}

/// The start and the end of a text, in about this many bytes together, cut at whole lines where it can.
pub(crate) fn ends(text: &str, bytes: usize) -> (&str, &str) {
    let start = &text[..text.floor_char_boundary(bytes / 2)];
    let end = &text[text.ceil_char_boundary(text.len().saturating_sub(bytes / 2).max(start.len()))..];
    let start =
        start.rsplit_once('\n').filter(|(_, rest)| rest.len() < bytes / 8).map_or(start, |(lines, _)| lines);
    (start, end.split_once('\n').filter(|(rest, _)| rest.len() < bytes / 8).map_or(end, |(_, lines)| lines))
}

/// Returns the new file and the number of its lines.
fn write(folder: &Path, text: &str) -> std::io::Result<(PathBuf, usize)> {
    if !folder.exists() {
        prune(folder.parent().unwrap_or(folder));
        private::create_folder(folder)?;
    }
    let path = folder.join(format!("{}.txt", random_id(8)));
    let mut count = 0;
    let mut file = std::io::BufWriter::new(std::fs::File::create_new(&path)?);
    for mut line in text.replace('\0', "␀").lines() {
        loop {
            let (piece, rest) = line.split_at(line.floor_char_boundary(LONGEST_LINE));
            writeln!(file, "{piece}")?;
            line = rest;
            count += 1;
            if line.is_empty() {
                break;
            }
        }
    }
    file.flush().map(|()| (path, count))
}

/// Removes the folders of sessions that have added no result for a long time.
fn prune(sessions: &Path) {
    for folder in std::fs::read_dir(sessions).into_iter().flatten().flatten() {
        let age = folder.metadata().ok().and_then(|folder| folder.modified().ok()?.elapsed().ok());
        if age.is_some_and(|age| age > KEPT_FOR) {
            let _ = std::fs::remove_dir_all(folder.path());
        }
    }
}
