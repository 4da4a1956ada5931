//! Turns what a scan has found into changes with their texts, and decides how each shows in the review.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pillion_text::{line_edits, lines, merge};

use super::displaced::Displaced;
use super::scan::{FileChanges, Scan};
use super::version::{Content, Version};
use crate::changes::attribution::{Rewrite, Shown};
use crate::files::disk::{Encodings, Raw};
use crate::files::lock_files::is_lock_file;
use crate::git::{self, has_just_committed};
use crate::limits::MOST_FILE_BYTES;
use crate::review::step::Cause;

/// How many bytes one scan takes from git and the disk. The changes past this are named, and not kept.
const MOST_BYTES: u64 = 256 << 20;
/// A shorter file is quickly reviewed, however much of it changes.
const FEWEST_LINES_REWRITTEN: usize = 10;

/// Bytes by the id of their blob or by their hash.
pub(super) type Contents = HashMap<Box<str>, Arc<[u8]>>;

#[derive(Default)]
pub(super) struct Rewrites {
    pub files: Vec<(PathBuf, Vec<Rewrite>)>,
    /// Files that have changed, and whose old or new bytes are not at hand.
    pub not_kept: Vec<PathBuf>,
    /// Files that have only gone from one commit's text to another's.
    pub switched: Vec<PathBuf>,
}

/// The hashes of the stored contents that the changes need.
pub(super) fn stored_hashes(scan: &Scan) -> impl Iterator<Item = &str> {
    scan.changes.iter().flat_map(versions).filter_map(|version| match &version.content {
        Content::Stored(hash) => Some(&**hash),
        _ => None,
    })
}

fn versions(changes: &FileChanges) -> impl Iterator<Item = &Version> {
    changes.transitions.iter().flat_map(|(old, new)| old.iter().chain(new))
}

/// How a file stands to its repository.
#[derive(Default)]
struct InGit {
    /// Its blob in the commit of the last scan, and in today's.
    blobs: [Option<String>; 2],
    has_head_moved: bool,
    /// The command has made the commit, so what is in that is the command's work.
    is_own_commit: bool,
}

impl InGit {
    /// Whether HEAD has gone to a commit that has another text for the file.
    fn has_switched(&self) -> bool {
        self.has_head_moved && !self.is_own_commit && self.blobs[0] != self.blobs[1]
    }

    fn was_committed(&self, old: Option<&Version>, bytes: Option<&[u8]>) -> bool {
        match (old, &self.blobs[0]) {
            (Some(old), Some(blob)) => old.is_blob(blob, bytes),
            (old, blob) => old.is_none() && blob.is_none(),
        }
    }

    fn is_committed(&self, new: Option<&Version>, bytes: Option<&[u8]>) -> bool {
        match (new, &self.blobs) {
            (Some(new), [_, Some(blob)]) => new.is_blob(blob, bytes),
            (None, [Some(_), None]) => self.has_head_moved,
            _ => false,
        }
    }
}

pub(super) struct Rewriter<'a> {
    pub contents: Contents,
    pub encodings: Encodings,
    pub displaced: &'a mut Displaced,
    /// The cause that is recorded for a change which no command was seen to make.
    pub unseen_cause: Cause,
}

impl Rewriter<'_> {
    pub fn rewrites(mut self, scan: &Scan) -> Rewrites {
        let mut by_repository = BTreeMap::<Option<&Arc<Path>>, Vec<&FileChanges>>::new();
        for changes in &scan.changes {
            by_repository.entry(changes.repository.as_ref()).or_default().push(changes);
        }
        let mut rewrites = Rewrites::default();
        let mut room = MOST_BYTES;
        for (top, files) in by_repository {
            let standings = in_git(top, &files, &scan.commits);
            let mut wanted = Vec::new();
            for (changes, standing) in files.into_iter().zip(standings) {
                if self.only_switches(changes, &standing) {
                    rewrites.switched.push(changes.path.clone());
                } else {
                    wanted.push((changes, standing));
                }
            }
            if let Some(top) = top {
                self.take_blobs(top, wanted.iter().flat_map(|(changes, _)| versions(changes)), &mut room);
                let switched = wanted.iter().filter(|(_, standing)| standing.has_switched());
                self.take_by_id(
                    top,
                    switched
                        .flat_map(|(_, standing)| standing.blobs.iter().flatten())
                        .map(|id| id.as_str().into())
                        .collect(),
                );
            }
            for (changes, standing) in wanted {
                match self.of_file(changes, &standing) {
                    Some(of_file) if of_file.is_empty() => {
                        rewrites.switched.extend(standing.has_switched().then(|| changes.path.clone()));
                    }
                    Some(of_file) => rewrites.files.push((changes.path.clone(), of_file)),
                    None => rewrites.not_kept.push(changes.path.clone()),
                }
            }
        }
        rewrites
    }

    fn bytes<'v>(&'v self, version: Option<&'v Version>) -> Option<&'v Arc<[u8]>> {
        match &version?.content {
            Content::InGit(name) | Content::Stored(name) => self.contents.get(name),
            Content::InMemory(bytes) => Some(bytes),
            Content::NotKept => None,
        }
    }

    /// Git has both texts, and a rewind that put the old one back would only leave the work tree dirty.
    fn only_switches(&self, changes: &FileChanges, in_git: &InGit) -> bool {
        let [(old, new)] = &changes.transitions[..] else { return false };
        let [old_bytes, new_bytes] =
            [old, new].map(|version| self.bytes(version.as_ref()).map(|bytes| &**bytes));
        in_git.has_head_moved
            && !in_git.is_own_commit
            && in_git.was_committed(old.as_ref(), old_bytes)
            && in_git.is_committed(new.as_ref(), new_bytes)
    }

    fn take_blobs<'v>(&mut self, top: &Path, versions: impl Iterator<Item = &'v Version>, room: &mut u64) {
        let mut blobs = Vec::new();
        for version in versions.filter(|version| version.length() <= MOST_FILE_BYTES) {
            if let (Content::InGit(id), Some(left)) = (&version.content, room.checked_sub(version.length())) {
                blobs.push(id.clone());
                *room = left;
            }
        }
        self.take_by_id(top, blobs);
    }

    fn take_by_id(&mut self, top: &Path, blobs: Vec<Box<str>>) {
        let found = git::contents(top, blobs.iter().map(|id| id.as_bytes()));
        self.contents
            .extend(blobs.into_iter().zip(found).filter_map(|(id, bytes)| Some((id, bytes?.into()))));
    }

    /// A file as a switch of commits alone would have left it, so that only the rest counts as the command's
    /// change. `None` if the switch and the uncommitted text do not merge.
    fn after_switch(&self, old: &Option<Raw>, new: &Option<Raw>, in_git: &InGit) -> Option<Option<Raw>> {
        let bytes = |blob: &Option<String>| match blob {
            Some(id) => self.contents.get(id.as_str()).map(Some),
            None => Some(None),
        };
        let from = bytes(&in_git.blobs[0])?;
        let to = bytes(&in_git.blobs[1])?;
        let mode = old.as_ref().or(new.as_ref())?.mode;
        if old.as_ref().map(|old| &old.bytes) == from {
            return Some(to.map(|bytes| Raw { bytes: bytes.clone(), mode }));
        }
        let [from, to, old] = [from?, to?, &old.as_ref()?.bytes].map(|bytes| str::from_utf8(bytes).ok());
        Some(Some(Raw { bytes: merge(from?, to?, old?).ok()?.into_bytes().into(), mode }))
    }

    /// `None` if the bytes of a version are not at hand.
    fn of_file(&mut self, changes: &FileChanges, in_git: &InGit) -> Option<Vec<Rewrite>> {
        let path = &changes.path;
        let mut rewrites = Vec::new();
        let cause = if changes.were_seen { Cause::Command } else { self.unseen_cause };
        for (old, new) in &changes.transitions {
            let raw = |version: &Option<Version>| match version {
                Some(version) => {
                    Some(Some(Raw { bytes: self.bytes(Some(version))?.clone(), mode: version.mode }))
                }
                None => Some(None),
            };
            let mut old_raw = raw(old)?;
            let new_raw = raw(new)?;
            if in_git.has_switched() && changes.transitions.len() == 1 {
                old_raw = self.after_switch(&old_raw, &new_raw, in_git).unwrap_or(old_raw);
            }
            if old_raw == new_raw {
                continue;
            }
            let [old_bytes, new_bytes] = [&old_raw, &new_raw].map(|raw| raw.as_ref().map(|raw| &*raw.bytes));
            let is_committed = old_bytes != new_bytes && in_git.is_committed(new.as_ref(), new_bytes);
            let displaces =
                is_committed && !in_git.is_own_commit && !in_git.was_committed(old.as_ref(), old_bytes);
            let [old_file, new_file] =
                [old_raw, new_raw].map(|raw| raw.map(|raw| self.encodings.decode(path, raw)));
            let [mut old_text, new_text] =
                [&old_file, &new_file].map(|file| file.as_ref().map(|file| file.text.clone()));
            let mut is_users_again = false;
            if let Some((old, new)) = old_text.clone().zip(new_text.as_deref()) {
                if displaces {
                    self.displaced.note(path, old, new);
                } else if let Some(brought_back) = self.displaced.take_if_back(path, &old, new) {
                    is_users_again = brought_back == new;
                    if !is_users_again {
                        rewrites.push(Rewrite {
                            cause,
                            shown: Shown::Not,
                            ..Rewrite::in_editor(old, brought_back.clone())
                        });
                        old_text = Some(brought_back);
                    }
                }
            }
            let shown = match old_text.as_deref().zip(new_text.as_deref()) {
                _ if is_committed || is_users_again || cause == Cause::Unsure => Shown::Not,
                Some((old, new)) if is_lock_file(path) || is_mostly_rewritten(old, new) => Shown::AsOneHunk,
                _ => Shown::ByLines,
            };
            let changes_form =
                old_file.as_ref().zip(new_file.as_ref()).is_some_and(|(old, new)| old.form() != new.form());
            let made_folders = if old_file.is_none() { changes.made_folders } else { 0 };
            rewrites.push(Rewrite {
                old: old_text,
                new: new_text,
                cause,
                shown,
                old_file,
                changes_form,
                made_folders,
            });
        }
        Some(rewrites)
    }
}

fn in_git(
    top: Option<&Arc<Path>>,
    files: &[&FileChanges],
    commits: &[HashMap<Arc<Path>, String>; 2],
) -> Vec<InGit> {
    let Some(top) = top else { return files.iter().map(|_| InGit::default()).collect() };
    let [old_commit, new_commit] = commits.each_ref().map(|commits| commits.get(top));
    let has_head_moved = old_commit != new_commit;
    let blobs_in = |commit: Option<&String>| match commit {
        Some(commit) => {
            let names: Vec<_> = files.iter().map(|file| git::name_in(commit, top, &file.path)).collect();
            git::objects(top, names.iter().map(Vec::as_slice))
                .into_iter()
                .map(|found| Some(found?.id))
                .collect()
        }
        None => vec![None; files.len()],
    };
    let new_blobs: Vec<Option<String>> = blobs_in(new_commit);
    let old_blobs = if has_head_moved { blobs_in(old_commit) } else { new_blobs.clone() };
    let is_own_commit = has_head_moved
        && new_commit.is_some_and(|new| has_just_committed(top, old_commit.map(String::as_str), new));
    let standing = |(old, new)| InGit { blobs: [old, new], has_head_moved, is_own_commit };
    old_blobs.into_iter().zip(new_blobs).map(standing).collect()
}

fn is_mostly_rewritten(old: &str, new: &str) -> bool {
    let replaced: usize =
        line_edits(old, new).iter().map(|edit| lines(&old[edit.span.range()]).count()).sum();
    replaced >= FEWEST_LINES_REWRITTEN && replaced * 2 > lines(old).count()
}
