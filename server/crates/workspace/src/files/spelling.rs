//! Names that differ only in case or in Unicode form. Many disks take such names for one.
//!
//! Two names are *alike* if some disk would. Restrictions compare names that way on every disk. All else goes by the
//! name that the folder lists, and takes a path with any other spelling for one that names no file.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

/// The one text that all alike texts share. It is in lower case, and decomposed.
pub fn fold(text: &str) -> Cow<'_, str> {
    if text.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) {
        return text.into();
    }
    let mut folded = String::with_capacity(text.len() + 4);
    let mut rest = text;
    while !rest.is_empty() {
        let (ascii, after) =
            rest.split_at(rest.bytes().position(|byte| !byte.is_ascii()).unwrap_or(rest.len()));
        let (other, after) =
            after.split_at(after.bytes().position(|byte| byte.is_ascii()).unwrap_or(after.len()));
        folded += ascii;
        // The way through upper case joins `ſ` with `s`, and `ß` with `ss`.
        let letters =
            other.chars().filter(|letter| !is_ignorable(*letter)).nfd().flat_map(char::to_lowercase);
        folded.extend(letters.flat_map(char::to_uppercase).flat_map(char::to_lowercase).nfd());
        rest = after;
    }
    folded.make_ascii_lowercase();
    folded.into()
}

/// Whether it is an invisible character that HFS+ or a casefolded ext4 passes over in a name.
fn is_ignorable(character: char) -> bool {
    matches!(
        character,
        '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}' | '\u{180b}'..='\u{180f}'
            | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{3164}'
            | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{ffa0}' | '\u{fff0}'..='\u{fff8}'
            | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e0fff}'
    )
}

/// `fold` for a path. The result is for comparing, and not for opening.
pub fn fold_path(path: &Path) -> Cow<'_, Path> {
    match path.to_str().map(fold) {
        Some(Cow::Borrowed(_)) => path.into(),
        Some(Cow::Owned(folded)) => PathBuf::from(folded).into(),
        None => PathBuf::from(fold(&path.to_string_lossy()).into_owned()).into(),
    }
}

/// Whether two names, or two paths, differ at most in case and Unicode form.
pub fn are_alike(one: impl AsRef<Path>, other: impl AsRef<Path>) -> bool {
    let (one, other) = (one.as_ref(), other.as_ref());
    one == other || one.to_str().is_some() && fold_path(one) == fold_path(other)
}

/// Whether a path is at or below a place, in any spelling.
pub fn is_within_alike(path: &Path, place: &Path) -> bool {
    fold_path(path).starts_with(fold_path(place))
}

/// A path without links, with each name that exists as its folder lists it.
pub(crate) fn as_listed(path: &Path) -> PathBuf {
    let mut listed = PathBuf::new();
    for component in path.components() {
        listed.push(component);
        if let Component::Normal(_) = component
            && let Some(name) = other_listed_name(&listed)
        {
            listed.set_file_name(name);
        }
    }
    listed
}

/// The path as it is listed, if this spelling is another and still leads to the file.
pub fn listed_otherwise(path: &Path) -> Option<PathBuf> {
    path.symlink_metadata().ok()?;
    Some(as_listed(path)).filter(|listed| listed != path)
}

/// Whether something exists under this very spelling.
pub fn is_listed(path: &Path) -> bool {
    path.exists() && as_listed(path) == path
}

/// The last name of a path as its folder lists it, if that is another. On a disk that tells names apart, this
/// costs one failed lookup and no listing.
pub(crate) fn other_listed_name(path: &Path) -> Option<OsString> {
    let name = path.file_name()?.to_str()?;
    let is_found = |name: &str| path.with_file_name(name).symlink_metadata().is_ok();
    if !other_spellings(name).iter().any(|other| is_found(other)) || !is_found(name) {
        return None;
    }
    let folded = fold(name);
    let mut alike = Vec::new();
    for listed in path.parent()?.read_dir().ok()?.flatten().map(|entry| entry.file_name()) {
        if listed == name {
            return None;
        }
        alike.extend(listed.into_string().ok().filter(|listed| fold(listed) == folded));
    }
    // exFAT and NTFS ignore case and not form, so they can list several.
    let differs_in_form = |listed: &String| listed.to_lowercase() != name.to_lowercase();
    alike.into_iter().min_by_key(differs_in_form).map(OsString::from)
}

/// A disk that ignores case or form finds a file under at least one of these too.
fn other_spellings(name: &str) -> Vec<String> {
    let mut spellings = vec![in_another_case(name)];
    if !name.is_ascii() {
        spellings.extend([name.nfc().collect(), name.nfd().collect(), fold(name).into_owned()]);
        spellings.sort();
        spellings.dedup();
    }
    spellings.retain(|other| other != name && !other.is_empty());
    spellings
}

/// The name with its last letter in the other case. An ASCII letter is preferred, since disks agree on those.
///
/// No program is likely to use that spelling. FUSE remembers one that was looked up for a second after its file has gone.
fn in_another_case(name: &str) -> String {
    let changed = |(at, letter): (usize, char)| {
        let other = if letter.is_lowercase() {
            letter.to_uppercase().to_string()
        } else {
            letter.to_lowercase().to_string()
        };
        let is_other_letter = other.chars().count() == 1 && !other.starts_with(letter);
        is_other_letter.then(|| [&name[..at], &other, &name[at + letter.len_utf8()..]].concat())
    };
    let ascii = name.char_indices().rev().filter(|(_, letter)| letter.is_ascii_alphabetic());
    ascii.chain(name.char_indices().rev()).find_map(changed).unwrap_or_else(|| name.to_owned())
}

/// Whether a folder ignores case. If it has no name to try that with, or does not exist, the folder above it answers.
pub fn ignores_case(folder: &Path) -> bool {
    let in_other_case = |name: &OsStr| Some(in_another_case(name.to_str()?)).filter(|other| name != &**other);
    let tried = folder.ancestors().find_map(|folder| {
        let other = folder.read_dir().ok()?.flatten().find_map(|entry| in_other_case(&entry.file_name()))?;
        Some(folder.join(other))
    });
    tried.is_some_and(|path| other_listed_name(&path).is_some())
}

/// A path that does not exist, in the spelling of the other files that are yet to be made, where the disk will take
/// the two for one. That goes for the folders that are yet to be made too.
pub(crate) fn as_planned(path: PathBuf, planned: impl FnOnce() -> Vec<PathBuf>) -> PathBuf {
    let existing = path.ancestors().find(|above| above.symlink_metadata().is_ok());
    let Some(existing) = existing.filter(|existing| *existing != path && ignores_case(existing)) else {
        return path;
    };
    let names = Vec::from_iter(path.iter().skip(existing.iter().count()));
    let planned = planned();
    let shared_start = |other: &Path| -> PathBuf {
        other
            .iter()
            .zip(&names)
            .take_while(|(one, other)| are_alike(one, other))
            .map(|(one, _)| one)
            .collect()
    };
    let starts = planned.iter().filter_map(|other| other.strip_prefix(existing).ok()).map(shared_start);
    let start = starts.max_by_key(|start| (start.iter().count(), path.starts_with(existing.join(start))));
    let start = start.unwrap_or_default();
    existing.iter().chain(&start).chain(names.iter().copied().skip(start.iter().count())).collect()
}

/// Two spellings of one file or folder among these paths, on a disk that cannot hold both.
pub fn clashing_spellings<'a>(paths: impl Iterator<Item = &'a Path>) -> Option<[&'a Path; 2]> {
    let mut first_spellings = HashMap::new();
    paths.flat_map(Path::ancestors).find_map(|path| {
        let first = *first_spellings.entry(fold_path(path)).or_insert(path);
        let are_both_there = || is_listed(first) && is_listed(path);
        (first != path && ignores_case(path.parent()?) && !are_both_there()).then_some([first, path])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_alike_if_some_disk_takes_them_for_one() {
        for (one, other) in [
            (".env", ".ENV"),
            ("caf\u{e9}", "CAFE\u{301}"),
            (".ssh", ".\u{17f}\u{17f}h"),
            (".ssh", ".\u{1e9e}h"),
            ("a.key", "a.\u{212a}ey"),
            (".git", ".g\u{200c}it"),
            ("οδός", "ΟΔΌΣ"),
            ("\u{d55c}", "\u{1112}\u{1161}\u{11ab}"),
        ] {
            assert!(are_alike(one, other), "{one} and {other}");
        }
        assert!(!are_alike("cafe", "caf\u{e9}"));
        assert!(is_within_alike("/a/.SSH/id".as_ref(), "/a/.ssh".as_ref()));
        assert!(!is_within_alike("/a/.SSHD".as_ref(), "/a/.ssh".as_ref()));
    }
}
