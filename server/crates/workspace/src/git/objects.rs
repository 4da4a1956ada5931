//! Reads blobs, and works out their ids.

use std::ffi::OsStr;
use std::path::Path;

use sha1::{Digest, Sha1};
use sha2::Sha256;

use super::locate::name_in_tree;
use super::run::{run_with_input, words};
use crate::files::disk::stand_in;

const SHA1_DIGITS: usize = 40;

/// The id of a blob with these bytes, by the same hash function as the id `like`.
pub(crate) fn blob_id(bytes: &[u8], like: &str) -> String {
    let header = format!("blob {}\0", bytes.len());
    if like.len() == SHA1_DIGITS {
        stand_in::hexadecimal(&Sha1::new().chain_update(header).chain_update(bytes).finalize())
    } else {
        stand_in::hexadecimal(&Sha256::new().chain_update(header).chain_update(bytes).finalize())
    }
}

pub(crate) struct Object {
    pub id: String,
    pub length: u64,
}

/// Git's name for a file in a commit.
pub(crate) fn name_in(commit: &str, top: &Path, path: &Path) -> Vec<u8> {
    [commit.as_bytes(), b":", &name_in_tree(top, path)].concat()
}

/// Asks one `cat-file` about many blobs. It answers each with `ID blob LENGTH`, and with `--batch` the bytes.
fn ask_for_blobs<'a, T>(
    top: &Path,
    option: &str,
    names: impl Iterator<Item = &'a [u8]>,
    mut answer: impl FnMut(Object, &mut &[u8]) -> Option<T>,
) -> Vec<Option<T>> {
    // A name with a line break cannot be asked for, and an empty one is missing.
    let names: Vec<&[u8]> = names.map(|name| if name.contains(&b'\n') { &[] } else { name }).collect();
    if names.is_empty() {
        return Vec::new();
    }
    let input = names.iter().flat_map(|name| name.iter().copied().chain([b'\n'])).collect();
    let output = run_with_input(top, words("cat-file --buffer").chain([OsStr::new(option)]), input)
        .unwrap_or_default();
    let mut rest = &output[..];
    let mut next = || {
        let (header, after) = rest.split_at(rest.iter().position(|byte| *byte == b'\n')?);
        rest = &after[1..];
        let [id, kind, length] = str::from_utf8(header).ok()?.split(' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        answer(Object { id: id.to_owned(), length: length.parse().ok()? }, &mut rest)
            .filter(|_| kind == "blob")
    };
    names.iter().map(|_| next()).collect()
}

/// For each name, its blob, if git has one.
pub(crate) fn objects<'a>(top: &Path, names: impl Iterator<Item = &'a [u8]>) -> Vec<Option<Object>> {
    ask_for_blobs(top, "--batch-check", names, |object, _| Some(object))
}

/// For each name, the bytes of its blob, which pass through no filter.
pub(crate) fn contents<'a>(top: &Path, names: impl Iterator<Item = &'a [u8]>) -> Vec<Option<Vec<u8>>> {
    ask_for_blobs(top, "--batch", names, |object, rest| {
        let (bytes, after) = rest.split_at_checked(object.length as usize)?;
        *rest = after.get(1..)?;
        Some(bytes.to_vec())
    })
}
