//! The edits that the model makes up.

use fastrand::Rng;
use pillion_scripted_model::Reply;

use super::stretches::{MARKS, is_own};
use crate::{edit, patch, write};

/// A call that changes a few of these lines, and keeps whatever the user typed in them.
pub fn change(rng: &mut Rng, lines: &[&str], serial: u32, keeps_out: bool) -> Reply {
    let joined = |lines: &[&str]| lines.iter().map(|line| format!("{line}\n")).collect::<String>();
    let mut new: Vec<String> = lines.iter().map(|line| format!("{line}\n")).collect();
    let mut touched = Vec::new();
    for name in serial..serial + rng.u32(1..=3) {
        let at = rng.usize(..lines.len());
        let is_users = is_own(&joined(&lines[..at]));
        let may_change = !(keeps_out && (is_users || lines[at].contains(MARKS)));
        let has_typing = lines[at].contains(|c| ('\u{1F600}'..'\u{1FFFF}').contains(&c));
        match rng.u8(..5) {
            _ if keeps_out && is_users => continue,
            0 if may_change && !has_typing && at + 1 < lines.len() => new[at].clear(),
            1 | 2 if may_change => new[at] = format!("𝔸{name} {}\n", lines[at]),
            3 => new[at].insert_str(0, "}\n"),
            _ => new[at].insert_str(0, &format!("added {name}\n}}\n")),
        }
        touched.push(at);
    }
    let (first, last) = (
        touched.iter().min().map_or(0, |at| at.saturating_sub(1)),
        touched.iter().max().map_or(0, |at| at + 1),
    );
    let around = first..(last + 1).min(lines.len());
    let (old, changed) = (joined(&lines[around.clone()]), new[around].concat());
    let marked =
        |mark: char, text: &str| text.lines().map(|line| format!("{mark}{line}\n")).collect::<String>();
    match rng.u8(..3) {
        0 => write("a", &new.concat()),
        1 => edit("a", &old, &changed),
        _ => patch(&format!(
            "*** Update File: closed\n+added {serial}\n*** Update File: a\n{}{}",
            marked('-', &old),
            marked('+', &changed)
        )),
    }
}
