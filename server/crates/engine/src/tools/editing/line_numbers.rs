//! Tells the line numbers that a model has copied from `read` from a table whose first column counts up.

use std::path::Path;

use super::notebooks::text_as_read;
use crate::tools::{ToolContext, ToolError};
use pillion_text::{ChangedLines, changed_lines, lines, to_lf, without_ending};
use serde_json::Value;

/// Files of these kinds hold rows that may start with a number and a tab.
const TABLE_EXTENSIONS: &str = "conll conllu csv dat tab tsv";
/// No file of these kinds has a number and a tab at the start of every line.
const SOURCE_EXTENSIONS: &str = "bash c cc cjs clj cpp cs css dart ex exs go h hpp hs html ini ipynb java js json jsx \
    kt lua md mjs ml php pl py r rb rs rst scala scss sh sql svelte swift tex tf toml ts tsx vim vue xml yaml yml \
    zig zsh";

/// A change to a file, to be searched for copied line numbers.
pub(in crate::tools) struct NumberCheck<'a> {
    pub path: &'a Path,
    /// Empty for a new file.
    pub old: &'a str,
    pub new: &'a str,
}

/// A line's number and the rest of it, if it has the form that `read` gives it.
fn split_number(line: &str) -> Option<(usize, &str)> {
    let (digits, rest) = line.trim_start().split_once('\t')?;
    let is_number = !digits.starts_with('0') && digits.bytes().all(|byte| byte.is_ascii_digit());
    Some((digits.parse().ok().filter(|_| is_number)?, rest))
}

fn is_numbered(line: &str) -> bool {
    split_number(line).is_some()
}

/// Whether the line is what `read` shows for one of these lines.
fn is_copy_of(file: &[&str], line: &str) -> bool {
    split_number(line).is_some_and(|(number, rest)| {
        !rest.trim().is_empty() && file.get(number - 1).is_some_and(|real| real.trim() == rest.trim())
    })
}

/// Takes the line numbers off an `edit` call's texts, where an `old_string` is numbered as `read` shows the file.
pub(in crate::tools) fn strip_from_edit(context: &ToolContext<'_>, arguments: &mut Value) {
    let Some(path) = arguments["path"].as_str().map(str::to_owned) else { return };
    let strip = |edit: &mut Value| {
        let old = edit["old_string"].as_str().filter(|old| lines(old).any(is_numbered))?;
        let path = context.workspace().resolve(&path);
        let known = context.knowledge(&path, "")?.read?;
        let file = text_as_read(&path, &known);
        let [old, new] =
            edit_without_numbers(&to_lf(&file), &to_lf(old), &to_lf(edit["new_string"].as_str()?))?;
        edit["old_string"] = old.into();
        edit["new_string"] = new.into();
        Some(())
    };
    strip(arguments);
    for edit in arguments.get_mut("edits").and_then(Value::as_array_mut).into_iter().flatten() {
        strip(edit);
    }
}

/// The old and the new text without their numbers, if those can only have come from `read`.
fn edit_without_numbers(file: &str, old: &str, new: &str) -> Option<[String; 2]> {
    // A copy may start after the first line's number.
    let skipped = usize::from(!is_numbered(lines(old).next()?));
    let numbers = lines(old).skip(skipped).map(|line| split_row(line).map(|(number, _)| number));
    let numbers = numbers.collect::<Option<Vec<usize>>>()?;
    let counts_up = numbers.windows(2).all(|pair| pair[0].checked_add(1) == Some(pair[1]));
    let strip = |text: &str| {
        lines(text).map(|line| split_row(line).map_or(line, |(_, rest)| rest)).collect::<String>()
    };
    let plain_old = strip(old);
    if !counts_up || file.contains(old) || plain_old.trim().is_empty() || !file.contains(plain_old.trim_end())
    {
        return None;
    }
    // In a table, the numbers could be its own first column.
    let file_lines: Vec<&str> = lines(file).collect();
    if file_lines.iter().any(|line| is_numbered(line)) {
        let is_numbered_twice =
            lines(old).all(|line| is_copy_of(&file_lines, line)) && lines(&strip(new)).all(is_numbered);
        return is_numbered_twice.then(|| [plain_old, strip(new)]);
    }
    // A new line that is only a number could be an empty line or that number, unless the others are numbered.
    let has_bare_number = lines(new).any(|line| !is_numbered(line) && split_row(line).is_some());
    match lines(new).any(is_numbered) {
        false => Some([plain_old, new.to_owned()]),
        true if has_bare_number && !lines(new).skip(skipped).all(|line| split_row(line).is_some()) => None,
        true => Some([plain_old, strip(new)]),
    }
}

/// Like `split_number`, but also for an empty line that has lost the tab after its number.
fn split_row(line: &str) -> Option<(usize, &str)> {
    let text = without_ending(line);
    split_number(line).or_else(|| Some((text.parse().ok()?, &line[text.len()..])))
}

impl NumberCheck<'_> {
    /// Refuses a change that would save line numbers. `name` is what to call the file.
    pub fn refuse_copies(&self, context: &ToolContext<'_>, name: &str) -> Result<(), ToolError> {
        let Some(line) = self.first_copy(context) else { return Ok(()) };
        Err(ToolError::Refused(format!(
            "Not changed: line {} of {name} would start with a number and a tab, as `read` shows lines. Send the \
             text without the line numbers. If they really belong in the file, add them with a command.",
            line + 1
        )))
    }

    /// The new text without its line numbers, if every line has one and they can mean nothing else.
    pub fn stripped(&self, context: &ToolContext<'_>) -> Option<String> {
        let mut stripped = String::new();
        let mut last = 0;
        for line in lines(self.new) {
            let (number, rest) = split_row(line)?;
            if number < last {
                return None;
            }
            last = number;
            stripped.push_str(rest);
        }
        let numbered_rows = |text: &str| lines(text).filter(|line| is_numbered(line)).count();
        let is_numbered_twice =
            numbered_rows(self.old) > 0 && numbered_rows(&stripped) * 2 >= lines(&stripped).count();
        let has_one_meaning = self.has_extension(SOURCE_EXTENSIONS) || is_numbered_twice;
        (has_one_meaning && self.first_copy(context).is_some()).then_some(stripped)
    }

    fn has_extension(&self, extensions: &str) -> bool {
        let own = self.path.extension().unwrap_or_default();
        extensions.split(' ').any(|extension| own.eq_ignore_ascii_case(extension))
    }

    /// The first line of the new text, from zero, whose number comes from `read`.
    fn first_copy(&self, context: &ToolContext<'_>) -> Option<usize> {
        if !lines(self.new).any(is_numbered) {
            return None;
        }
        let old_lines: Vec<&str> = lines(self.old).collect();
        let is_table = self.has_extension(TABLE_EXTENSIONS) || old_lines.iter().any(|line| is_numbered(line));
        let is_source = self.has_extension(SOURCE_EXTENSIONS);
        let may_be_any_kind = self.old.trim().is_empty() && !is_source;
        let changes = changed_lines(self.old, self.new);
        let added =
            || changes.iter().flat_map(|change| (change.new_start..).zip(change.added.iter().copied()));

        if let Some((index, _)) = added().find(|(_, line)| is_copy_of(&old_lines, line)) {
            return Some(index);
        }
        if !is_table && !may_be_any_kind {
            let mut suspects = changes.iter().filter(|change| is_source || !has_many_columns(&change.added));
            if let Some(index) = suspects.find_map(numbered_like_its_place) {
                return Some(index);
            }
        }
        // A table may well be made by numbering the lines of a list, but not those of another table.
        let may_come_from_elsewhere = |line: &str| !is_table || line.matches('\t').count() > 1;
        context.known_texts().iter().find_map(|text| {
            let other: Vec<&str> = lines(text).collect();
            let copy = added().find(|(_, line)| may_come_from_elsewhere(line) && is_copy_of(&other, line));
            copy.map(|(index, _)| index)
        })
    }
}

/// The first added line that has the number of its own place, or that starts a run of numbered lines in
/// the place of plain ones.
fn numbered_like_its_place(change: &ChangedLines<'_>) -> Option<usize> {
    let is_all_numbered = change.added.first().is_some_and(|line| is_numbered(line))
        && change.added.iter().all(|line| is_numbered(line) || line.parse::<usize>().is_ok());
    if is_all_numbered && !change.removed.is_empty() {
        return Some(change.new_start);
    }
    let has_own_number = |(offset, line): &(usize, &&str)| {
        let places = [change.old_start + offset + 1, change.new_start + offset + 1];
        split_number(line).is_some_and(|(number, _)| places.contains(&number))
    };
    change.added.iter().enumerate().find(has_own_number).map(|(offset, _)| change.new_start + offset)
}

/// Whether the rows all have the same three or more cells, none of them empty.
fn has_many_columns(rows: &[&str]) -> bool {
    let tabs = |row: &str| row.matches('\t').count();
    rows.iter().all(|row| tabs(row) >= 2 && tabs(row) == tabs(rows[0]) && !row.contains("\t\t"))
}
