//! Finds the files that a name was probably meant for, when no file has it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::query::Hidden;
use super::walk::{MOST_ENTRIES_LOOKED_AT, Walk, entries_of};
use crate::blocking::off_thread;
use crate::files::access::Files;
use crate::files::paths::resolve;
use crate::review::reviews::Reviews;

const MOST_NAMES: usize = 3;
/// No file system has longer names, so a longer one is compared with none.
const LONGEST_NAME: usize = 255;

/// How far a name is from the one that was asked for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Distance {
    /// They differ at most in case, accents, Unicode form, or the kind of a space, dash or quote.
    LooksSame,
    OtherExtension,
    Slips(usize),
}

/// The likeliest paths, best first. Outside the workspace, only a name that looks the same is given away.
pub(crate) async fn nearest(
    files: &Files,
    reviews: &Reviews,
    missing: &Path,
    hidden: Hidden,
) -> Vec<PathBuf> {
    let root = files.root.clone();
    let missing = missing.to_owned();
    let deleted = reviews.proposed_deletions();
    let proposed: Vec<_> =
        reviews.paths().into_iter().filter(|path| reviews.proposed_new_file(path).is_some()).collect();
    off_thread(move || {
        let is_inside = missing.starts_with(&root);
        let may_name = |path: &Path| {
            path != missing
                && !deleted.iter().any(|gone| gone == path)
                && !hidden(path)
                && !hidden(&resolve(path))
        };
        let Some(name) = missing.file_name().map(plain) else { return Vec::new() };
        let respelt = respelt(&missing, &root, &may_name);
        if !is_inside || matches!(respelt, Some((Distance::LooksSame, _))) {
            return respelt.into_iter().map(|(_, path)| path).collect();
        }
        let on_disk = Walk::new(&root, &root, false).entries(None).take(MOST_ENTRIES_LOOKED_AT);
        let mut elsewhere: Vec<_> = on_disk
            .map(|(entry, _)| entry.into_path())
            .chain(proposed)
            .filter_map(|path| Some((distance(&name, path.file_name()?)?, path)))
            .filter(|(_, path)| may_name(path))
            .collect();
        // Of the names in other folders, only the nearest kind counts, and only if it is nearer than the respelt one.
        let least = elsewhere.iter().map(|(distance, _)| *distance).min();
        elsewhere.retain(|(distance, _)| {
            Some(*distance) == least && respelt.as_ref().is_none_or(|(own, _)| distance < own)
        });
        elsewhere.sort_by_cached_key(|(_, path)| {
            let shared = path.iter().filter(|part| missing.iter().any(|asked| asked == *part)).count();
            (usize::MAX - shared, path.iter().count(), path.clone())
        });
        elsewhere.retain(|(_, path)| respelt.as_ref().is_none_or(|(_, own)| own != path));
        respelt.into_iter().chain(elsewhere).map(|(_, path)| path).take(MOST_NAMES).collect()
    })
    .await
}

/// The path with each missing part replaced by the nearest name in its folder, and the distance of the worst part.
fn respelt(missing: &Path, root: &Path, may_name: &impl Fn(&Path) -> bool) -> Option<(Distance, PathBuf)> {
    let mut path = PathBuf::new();
    let mut worst = Distance::LooksSame;
    for part in missing {
        if path.join(part).exists() {
            path.push(part);
            continue;
        }
        let name = plain(part);
        let is_inside = resolve(&path).starts_with(root);
        let near = entries_of(&path)
            .into_iter()
            .filter_map(|(path, _)| Some((distance(&name, path.file_name()?)?, path)));
        let (distance, nearest) = near
            .filter(|(distance, path)| (is_inside || *distance == Distance::LooksSame) && may_name(path))
            .min()?;
        worst = worst.max(distance);
        path = nearest;
    }
    may_name(&path).then_some((worst, path))
}

/// `asked` is plain already.
fn distance(asked: &str, name: &OsStr) -> Option<Distance> {
    let name = plain(name);
    if asked == name {
        return Some(Distance::LooksSame);
    }
    if stem(asked) == stem(&name) {
        return Some(Distance::OtherExtension);
    }
    // Short names are too much alike: `b.rs` is no slip for `a.rs`.
    let most_slips = (stem(asked).chars().count() / 3).min(2);
    let may_be_near =
        asked.len() <= LONGEST_NAME && asked.chars().count().abs_diff(name.chars().count()) <= most_slips;
    let slips = may_be_near.then(|| strsim::osa_distance(asked, &name))?;
    (slips <= most_slips).then_some(Distance::Slips(slips))
}

fn stem(name: &str) -> &str {
    name.rsplit_once('.').map(|(stem, _)| stem).filter(|stem| !stem.is_empty()).unwrap_or(name)
}

/// A name without the differences that are hard to see.
fn plain(name: &OsStr) -> String {
    let name = name.to_string_lossy();
    let characters =
        name.trim().nfkd().flat_map(char::to_lowercase).filter_map(|character| match character {
            '\u{200b}'..='\u{200f}' | '\u{ad}' | '\u{feff}' => None,
            '\u{2010}'..='\u{2015}' => Some('-'),
            '‘' | '’' => Some('\''),
            '“' | '”' => Some('"'),
            _ => Some(character).filter(|character| !is_combining_mark(*character)),
        });
    characters.collect()
}
