//! A file as `read` shows it: numbered lines, a notebook's outputs between them, and the outline of a long file.

use std::collections::HashMap;
use std::fmt::Write;
use std::ops::Range;
use std::path::Path;

use pillion_outline::Outline;
use pillion_secrets::mask;
use pillion_text::{LineSet, lines, one_line, shortened, without_ending};

use super::editing::notebooks::{OUTPUT_MARK, notebook, text_as_read};
use super::editing::unseen::LONGEST_LINE;

const MOST_LINES: usize = 2000;
/// The most for a call that says how many lines it wants.
const MOST_BYTES: usize = 64 << 10;
/// The most for any other call, less some room for the remarks around the lines.
const USUAL_BYTES: usize = (16 << 10) - 400;
/// The start of a file that gets an outline. It is about enough for the imports.
const START_BYTES: usize = 1200;
/// The end of such a file is shown too, so that the model can add to it.
const LAST_LINES: usize = 10;
const MOST_LINES_FOR_EACH_PART: usize = 100;
const LONGEST_NAME: usize = 60;

#[derive(Clone, Copy)]
pub(super) struct Wanted {
    /// The first line, from one.
    pub offset: Option<usize>,
    pub limit: Option<usize>,
}

/// A definition, a heading or a cell. Its lines count from zero.
struct Part {
    name: String,
    depth: usize,
    lines: Range<usize>,
}

/// The masked lines that are wanted. The error is the number of lines that the file has, if those start past its end.
pub(super) fn numbered(path: &Path, file: &str, wanted: Wanted) -> Result<String, usize> {
    let file = mask(file);
    let notebook = notebook(path, &file);
    let cells = notebook.as_ref().map(|notebook| mask(&notebook.cells_text()).into_owned());
    let outputs = notebook.iter().flat_map(|notebook| notebook.outputs());
    let text = Text {
        lines: lines(cells.as_deref().unwrap_or(&file)).collect(),
        outputs: outputs.map(|output| (output.after_line, output.text)).collect(),
    };
    let total = text.lines.len();
    let first = wanted.offset.unwrap_or(1).saturating_sub(1);
    if total == 0 {
        return Ok("[The file is empty.]\n".to_owned());
    } else if first >= total {
        return Err(total);
    }
    let most_bytes = if wanted.limit.is_some() { MOST_BYTES } else { USUAL_BYTES };
    let (page, end) = text.page(first, wanted.limit.unwrap_or(MOST_LINES).clamp(1, MOST_LINES), most_bytes);
    if end == total {
        return Ok(page);
    }
    let parts = match (wanted.offset.or(wanted.limit), &cells) {
        (Some(_), _) => Vec::new(),
        (None, Some(_)) => cells_in(&text.lines),
        (None, None) => definitions_in(path, &file),
    };
    if parts.is_empty() {
        return Ok(format!(
            "{page}[Lines {} to {end} of {total}. Go on with offset {}.]\n",
            first + 1,
            end + 1
        ));
    }
    let (ending, _) = text.page(total.saturating_sub(LAST_LINES).max(end), LAST_LINES, START_BYTES);
    let outline = outline(&parts, USUAL_BYTES.saturating_sub(START_BYTES + ending.len() + LONGEST_LINE));
    // An outline of a few long parts says little, so such a file gets as much of its start as fits.
    let is_sparse = total > parts.len() * MOST_LINES_FOR_EACH_PART;
    let start_bytes =
        if is_sparse { USUAL_BYTES.saturating_sub(outline.len() + ending.len()) } else { START_BYTES };
    let (start, end) = text.page(0, MOST_LINES, start_bytes);
    Ok(format!(
        "{start}[Lines 1 to {end} of {total}. Read what you need with offset and limit. The outline:]\n{outline}[The last lines:]\n{ending}"
    ))
}

struct Text<'a> {
    lines: Vec<&'a str>,
    /// What a notebook's cell has printed, by the cell's last line.
    outputs: HashMap<usize, String>,
}

impl Text<'_> {
    /// The lines from `first` on that fit, and the line after the last of those. There is always one.
    fn page(&self, first: usize, most_lines: usize, most_bytes: usize) -> (String, usize) {
        let mut page = String::new();
        let mut end = first;
        for line in self.lines.iter().skip(first).take(most_lines) {
            let length = page.len();
            let _ = writeln!(page, "{}\t{}", end + 1, shortened(line, LONGEST_LINE));
            for output in self.outputs.get(&end).into_iter().flat_map(|output| output.lines()) {
                let _ = writeln!(page, "{OUTPUT_MARK}{output}");
            }
            if page.len() > most_bytes && end > first {
                page.truncate(length);
                break;
            }
            end += 1;
        }
        (page, end)
    }
}

fn definitions_in(path: &Path, text: &str) -> Vec<Part> {
    let outline = Outline::of(path, text);
    let symbols = outline.symbols().iter();
    symbols
        .map(|symbol| Part { name: symbol.name.clone(), depth: symbol.depth, lines: symbol.lines.clone() })
        .collect()
}

/// Each cell of a notebook, named by its header and its first line.
fn cells_in(lines: &[&str]) -> Vec<Part> {
    let starts = Vec::from_iter((0..lines.len()).filter(|index| lines[*index].starts_with("# %% ")));
    let ends = starts.iter().copied().skip(1).chain([lines.len()]);
    let cell = |(start, end): (usize, usize)| {
        let name =
            lines[start..end].iter().take(2).map(|line| without_ending(line).trim_start_matches("# %% "));
        Part { name: name.collect::<Vec<_>>().join(": "), depth: 0, lines: start..end }
    };
    starts.iter().copied().zip(ends).map(cell).collect()
}

/// One row for each part, in at most `room` bytes. The deepest parts go first, and then the rest are thinned
/// out evenly, so that the outline still reaches the file's end.
fn outline(parts: &[Part], room: usize) -> String {
    let row = |Part { name, depth, lines }: &Part| {
        let last = if lines.len() > 1 { format!("-{}", lines.end) } else { String::new() };
        format!("{}{} {}{last}\n", " ".repeat(*depth), one_line(name, LONGEST_NAME), lines.start + 1)
    };
    let mut rows = Vec::from_iter(parts.iter().map(|part| (part.depth, row(part))));
    let bytes = |rows: &[(usize, String)]| rows.iter().map(|(_, row)| row.len()).sum::<usize>();
    let mut deepest = parts.iter().map(|part| part.depth).max().unwrap_or_default();
    // A file of one long class must keep some of its methods.
    while bytes(&rows) > room && deepest > 1 {
        rows.retain(|(depth, _)| *depth < deepest);
        deepest -= 1;
    }
    while bytes(&rows) > room && rows.len() > 1 {
        let stride = bytes(&rows).div_ceil(room.max(1));
        let has_members = rows.iter().any(|(depth, _)| *depth > 0);
        let mut thinned = 0;
        rows.retain(|(depth, _)| {
            let may_go = *depth > 0 || !has_members;
            thinned += usize::from(may_go);
            !may_go || thinned % stride == 0
        });
    }
    let mut outline: String = rows.iter().map(|(_, row)| row.as_str()).collect();
    if rows.len() < parts.len() {
        let _ = writeln!(outline, "[{} more are left out.] `grep` finds them.", parts.len() - rows.len());
    }
    outline
}

/// The lines of a file that stand whole in the result of a `read`, after all that has cut or rewritten it. Of a
/// notebook, whose cells are shown in place of its lines, that is all or none.
pub(crate) fn lines_shown(result: &str, path: &Path, file: &str) -> LineSet {
    let as_read = text_as_read(path, file);
    let text = mask(&as_read);
    let lines: Vec<&str> = lines(&text).map(without_ending).collect();
    let whole_line = |row: &str| {
        let (number, shown) = row.split_once('\t')?;
        let index = number.parse::<usize>().ok()?.checked_sub(1)?;
        (*lines.get(index)? == shown).then_some(index)
    };
    let shown: LineSet = result.split('\n').filter_map(whole_line).collect();
    match as_read == file {
        true => shown,
        false if shown == LineSet::all_of(&text) => LineSet::all_of(file),
        false => LineSet::default(),
    }
}
