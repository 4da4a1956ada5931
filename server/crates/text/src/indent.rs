//! Carries a model's indentation over to a file's own.

use std::collections::HashMap;

use crate::lines;

/// Only ever used to compare indentations, so any width would do.
const TAB_WIDTH: usize = 4;

/// The spaces and tabs that a line starts with.
pub fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn width(indentation: &str) -> usize {
    indentation.bytes().map(|byte| if byte == b'\t' { TAB_WIDTH } else { 1 }).sum()
}

pub(crate) fn is_blank(line: &str) -> bool {
    line.trim().is_empty()
}

/// The most usual change of depth from one line to the next. A step of one is a comment's star.
fn usual_step<'a>(lines: impl Iterator<Item = &'a str>) -> Option<usize> {
    let widths: Vec<_> = lines.filter(|line| !is_blank(line)).map(|line| width(indentation(line))).collect();
    let mut steps = HashMap::<usize, usize>::new();
    for step in widths.windows(2).map(|pair| pair[0].abs_diff(pair[1])).filter(|step| (2..=8).contains(step))
    {
        *steps.entry(step).or_default() += 1;
    }
    steps.into_iter().max_by_key(|&(step, count)| (count, std::cmp::Reverse(step))).map(|(step, _)| step)
}

/// How the depths that a model wrote stand to those of the lines that they matched.
pub(crate) struct Depths<'a> {
    /// A width of the model's and the file's indentation for it, both rising.
    known: Vec<(usize, &'a str)>,
}

impl<'a> Depths<'a> {
    /// `None` unless the lines nest alike, since in some languages that is their meaning.
    pub fn of(written: &[&str], real: &[&'a str]) -> Option<Self> {
        let pairs = written.iter().zip(real).filter(|(line, _)| !is_blank(line));
        let mut known: Vec<_> =
            pairs.map(|(line, real)| (width(indentation(line)), indentation(real))).collect();
        known.sort_unstable();
        known.dedup();
        let nests_alike =
            known.windows(2).all(|pair| pair[0].0 < pair[1].0 && width(pair[0].1) < width(pair[1].1));
        nests_alike.then_some(Self { known })
    }

    /// A function from an indentation in `new` to the one that `file` would have there.
    pub fn translation(self, file: &[&str], new: &[&str]) -> impl Fn(&str) -> String + use<'a> {
        let starting = |start| file.iter().filter(|line| line.starts_with(start)).count();
        let uses_tabs = match self.known.last() {
            Some((_, deepest)) if !deepest.is_empty() => deepest.starts_with('\t'),
            _ => starting("\t") > starting("  "),
        };
        let (model_step, file_step) = match self.known[..] {
            [.., (a, real_a), (b, real_b)] if !uses_tabs => (b - a, width(real_b) - width(real_a)),
            [.., (a, real_a), (b, real_b)]
                if (b - a) % (width(real_b) - width(real_a)).div_ceil(TAB_WIDTH) == 0 =>
            {
                ((b - a) / (width(real_b) - width(real_a)).div_ceil(TAB_WIDTH), TAB_WIDTH)
            }
            _ => {
                let model_step = usual_step(new.iter().copied()).unwrap_or(TAB_WIDTH);
                (
                    model_step,
                    if uses_tabs {
                        TAB_WIDTH
                    } else {
                        usual_step(file.iter().copied()).unwrap_or(model_step)
                    },
                )
            }
        };
        move |written| {
            let wanted = width(written);
            let Some(&(near, real)) = self.known.iter().min_by_key(|(known, _)| known.abs_diff(wanted))
            else {
                return written.to_owned();
            };
            let (apart, real_width) = (wanted.abs_diff(near), width(real));
            let apart = match uses_tabs {
                true => apart / model_step * file_step + apart % model_step,
                false => apart * file_step / model_step,
            };
            let columns = if wanted < near { real_width.saturating_sub(apart) } else { real_width + apart };
            match uses_tabs {
                _ if wanted == near => real.to_owned(),
                true => tabs(columns, TAB_WIDTH),
                false => " ".repeat(columns),
            }
        }
    }
}

fn tabs(columns: usize, step: usize) -> String {
    "\t".repeat(columns / step) + &" ".repeat(columns % step)
}

/// Whether the text is indented, and only with tabs.
pub(crate) fn has_only_tabs(text: &str) -> bool {
    let starts = |start| lines(text).any(|line| line.starts_with(start) && !is_blank(line));
    starts("\t") && !starts("  ")
}

/// The text with tabs for the spaces that its lines start with, where those are at least one step.
pub fn with_tabs(text: &str, step: usize) -> String {
    let converted = |line| {
        let spaces = indentation(line).len();
        tabs(spaces, step) + &line[spaces..]
    };
    lines(text).map(converted).collect()
}

/// A whole new text for a file that has only tabs, with tabs for its spaces. `None` if there is nothing
/// to mend: no line has lost its tabs, the text has tabs of its own, or that change is all that it is.
pub fn with_tabs_of(old: &str, new: &str) -> Option<String> {
    if !has_only_tabs(old) || lines(new).any(|line| indentation(line).contains('\t')) {
        return None;
    }
    let depths: HashMap<&str, usize> =
        lines(old).map(|line| (line.trim(), indentation(line).matches('\t').count())).collect();
    let step = |line: &str| {
        indentation(line)
            .len()
            .checked_div(*depths.get(line.trim())?)
            .filter(|&step| step > 1 && !is_blank(line))
    };
    // In a file so short that every such line was changed, the line above it stays.
    let opens_block = |above: &str| {
        lines(old).zip(lines(old).skip(1)).any(|(old, below)| {
            old.trim_end() == above.trim_end() && !is_blank(old) && below.starts_with('\t')
        })
    };
    let under_block = || {
        lines(new)
            .zip(lines(new).skip(1))
            .take(50)
            .find(|(above, line)| line.starts_with("  ") && opens_block(above))
    };
    let step = lines(new).filter_map(step).min().or_else(|| Some(indentation(under_block()?.1).len()))?;
    let bare = |text| lines(text).map(str::trim);
    (!bare(old).eq(bare(new))).then(|| with_tabs(new, step))
}

/// Lines that a model adds under `above` in a file that has only tabs, with tabs for their spaces. `None`
/// unless they start with spaces where a tab belongs.
pub(crate) fn with_tabs_under(above: &str, added: &str) -> Option<String> {
    // A rule of a Makefile has its prerequisites after the colon.
    let opens = above.trim_end().ends_with(['{', '(', '[', ':'])
        || indentation(above).is_empty() && above.contains(": ");
    let levels = indentation(above).len() + usize::from(opens);
    let fits = levels > 0 && added.starts_with("  ") && !added.contains('\t');
    fits.then(|| {
        with_tabs(added, usual_step(lines(added)).unwrap_or((indentation(added).len() / levels).max(2)))
    })
}
