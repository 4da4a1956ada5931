//! What searches and commands have shown the model of files that it has not read.

use std::collections::HashMap;
use std::path::Path;
use std::time::SystemTime;

use pillion_model::Message;
use pillion_secrets::mask;
use pillion_text::changed_lines;

use super::context::portable_id;

/// The tools besides `read` whose results may hold lines of a file.
const LOOKING_TOOLS: [&str; 6] = ["grep", "symbols", "shell", "task", "repl", "agent"];

/// When each call of those tools ended, for the calls that this process has run.
#[derive(Default)]
pub(crate) struct Glimpses(HashMap<String, SystemTime>);

/// All that the model has glimpsed of one file.
#[derive(Default)]
pub(crate) struct Glimpse {
    /// The results of the calls that name the file, or one of the same name in another folder.
    results: String,
    /// The end of the last call that names this very file, if that is known.
    pub last_at: Option<SystemTime>,
}

impl Glimpses {
    pub fn note_end(&mut self, tool: &str, call_id: &str) {
        if LOOKING_TOOLS.contains(&tool) {
            self.0.insert(portable_id(call_id), SystemTime::now());
        }
    }

    /// `name` is the file's path from the workspace. `None` if no call has named the file.
    pub fn of(&self, messages: &[Message], path: &Path, name: &str) -> Option<Glimpse> {
        let file_name = path.file_name()?.to_str()?;
        let full_names = [
            name.to_owned(),
            format!("./{name}"),
            pillion_text::slashed(path),
            path.to_string_lossy().into_owned(),
        ];
        let mut arguments_of_looks = HashMap::new();
        let mut glimpse = None::<Glimpse>;
        for message in messages {
            if let Message::Assistant(reply) = message {
                let looks = reply.calls.iter().filter(|call| LOOKING_TOOLS.contains(&&*call.name));
                arguments_of_looks.extend(looks.map(|call| (&call.id, &call.arguments)));
            } else if let Message::ToolResult { call_id, content, .. } = message
                && let Some(arguments) = arguments_of_looks.get(call_id)
                && (arguments.contains(file_name) || content.contains(file_name))
            {
                let glimpse = glimpse.get_or_insert_default();
                glimpse.results.extend([content, "\n"]);
                if full_names.iter().any(|name| has_path(arguments, name) || has_path(content, name)) {
                    glimpse.last_at = self.0.get(&portable_id(call_id)).copied();
                }
            }
        }
        glimpse
    }
}

impl Glimpse {
    /// Whether the model has been shown each line of `old` that `new` changes or drops, as that line is now and in its
    /// present place.
    pub fn has_shown_all_that_changes(&self, old: &str, new: &str) -> bool {
        let rows: Vec<&str> = self.results.lines().map(str::trim_end).collect();
        let old_lines: Vec<&str> = old.lines().collect();
        let shows = |row: usize, line: usize| rows[row].ends_with(&*mask(old_lines[line].trim()));
        // A row is in its place if the row above shows the line above, or if it is a match with nothing above it.
        let is_in_place = |row: usize, line: usize| {
            let Some((row_above, line_above)) = row.checked_sub(1).zip(line.checked_sub(1)) else {
                return line == 0 || is_match_on(rows[row], line);
            };
            let is_line_above =
                rows[row_above].starts_with(&format!("{line}-")) || is_match_on(rows[row_above], line_above);
            shows(row_above, line_above) || !is_line_above && is_match_on(rows[row], line)
        };
        let is_shown = |line: usize| (0..rows.len()).any(|row| shows(row, line) && is_in_place(row, line));
        changed_lines(old, new)
            .iter()
            .all(|change| (change.old_start..change.old_start + change.removed.len()).all(is_shown))
    }
}

/// Whether a row of `grep` is a match on this line, which counts from zero.
fn is_match_on(row: &str, line: usize) -> bool {
    row.contains(&format!(":{}:", line + 1))
}

/// Whether `path` stands in the text, and not only as a part of a longer path.
fn has_path(text: &str, path: &str) -> bool {
    let is_in_name = |character: char| character.is_alphanumeric() || "_/".contains(character);
    text.match_indices(path).any(|(start, _)| {
        let is_preceded =
            text[..start].ends_with(|character| is_in_name(character) || ".-".contains(character));
        let rest = &text[start + path.len()..];
        !is_preceded && !rest.strip_prefix('.').unwrap_or(rest).starts_with(is_in_name)
    })
}
