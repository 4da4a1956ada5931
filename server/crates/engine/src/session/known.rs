//! The files as the model knows them, and the note that tells it what has changed in them since.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pillion_store::record::Seen;
use pillion_text::{LineSet, merge, same_text, shortened, stable_hash};
use pillion_workspace::{FileChange, Stamp, Step, View};

use crate::{Diff, Event, Session, tools};

/// Past this, the text of files that the model read is let go, and only their hashes are kept.
const MOST_KNOWN_BYTES: usize = 32 << 20;
const MOST_UNCOUNTED_BYTES: usize = 1 << 20;
/// Of one file's diff, and of all in one note. A longer one is only mentioned.
const MOST_DIFF_LINES: usize = 60;
const MOST_NOTE_BYTES: usize = 12 << 10;
const LONGEST_LINE: usize = 300;
/// Each is a request to an ACP client, at every prompt.
const MOST_ASKED_FOR: usize = 16;

#[derive(Default)]
pub(super) struct KnownFiles {
    files: HashMap<PathBuf, Known>,
    uses: u64,
    /// The bytes of text that were added since the total was last held against `MOST_KNOWN_BYTES`.
    uncounted_bytes: usize,
    /// The user has been told that these changed both in the editor and on disk.
    warned: HashSet<PathBuf>,
}

#[derive(Default)]
struct Known {
    hash: String,
    /// As the model read or left it. Its changes are merged from here, so being told of the user's
    /// typing never entitles it to drop that.
    text: Option<Arc<str>>,
    /// What the editor's formatter has made of `text`.
    formatted: Option<Arc<str>>,
    /// `text` holds changes of others that the model never read in place.
    holds_unread_changes: bool,
    /// The lines of `text` that the model has been shown whole, or has written itself.
    shown: LineSet,
    told: Told,
    /// Of the file when it was last compared.
    stamp: Option<Stamp>,
    /// Who has changed it since, unless that is the user.
    changed_by: Option<String>,
    last_use: u64,
}

/// What the model has been told of a file since it read it.
#[derive(Clone, Default)]
enum Told {
    #[default]
    Nothing,
    /// It has this text now. The flag says that the difference was shown.
    Text(Arc<str>, bool),
    Gone,
}

/// What the model knows of a file.
pub(crate) struct Knowledge {
    /// The text that it read or left, if that is still at hand.
    pub read: Option<Arc<str>>,
    /// What the editor's formatter has made of that text.
    pub formatted: Option<Arc<str>>,
    /// That text holds changes of others that the model never read in place, so it may not rewrite it.
    pub holds_unread_changes: bool,
    /// The lines of that text which it has seen.
    pub shown: LineSet,
    /// It has been shown every change up to now.
    pub is_current: bool,
}

impl KnownFiles {
    /// Takes what the log says that the model saw.
    pub fn take(&mut self, Seen { path, hash, shown }: &Seen) {
        let shown: LineSet = shown.iter().map(|(start, end)| *start..*end).collect();
        match self.files.get_mut(Path::new(path)) {
            Some(known) if known.hash == *hash => known.shown = known.shown.union(&shown),
            _ => drop(self.insert(path.into(), Known { hash: hash.clone(), shown, ..Known::default() })),
        }
    }

    /// Takes a new look at a file. The lines that the model saw before stay seen where they are unchanged.
    fn look_at(&mut self, path: PathBuf, text: String, stamp: Option<Stamp>, shown: &LineSet) -> Seen {
        let hash = stable_hash(text.as_bytes());
        let earlier = match self.files.get(&path) {
            Some(old) if old.hash == hash => old.shown.clone(),
            Some(Known { text: Some(old), shown, .. }) => shown.unchanged_in(old, &text),
            _ => LineSet::default(),
        };
        let shown = earlier.union(shown);
        self.insert(path, Known { hash, text: Some(text.into()), shown, stamp, ..Known::default() })
    }

    fn insert(&mut self, path: PathBuf, known: Known) -> Seen {
        self.uncounted_bytes += known.bytes();
        if self.uncounted_bytes > MOST_UNCOUNTED_BYTES {
            self.uncounted_bytes = 0;
            if self.files.values().map(Known::bytes).sum::<usize>() > MOST_KNOWN_BYTES {
                for file in self.files.values_mut() {
                    (file.text, file.formatted, file.told) = (None, None, Told::Nothing);
                }
            }
        }
        self.uses += 1;
        let seen = Seen {
            path: path.to_string_lossy().into_owned(),
            hash: known.hash.clone(),
            shown: stored(&known.shown),
        };
        self.files.insert(path, Known { last_use: self.uses, ..known });
        seen
    }

    /// After a compaction the model no longer has these texts, so it must read a file before it rewrites it.
    pub fn fade(&mut self) {
        self.files.values_mut().for_each(|known| known.shown = LineSet::default());
    }

    /// The model has been told of this step in words, so it needs no diff of it.
    pub fn told_of(&mut self, step: &Step) {
        let Some(known) = self.files.get_mut(&step.path) else { return };
        let (last, was_shown) = known.last_told();
        let [before, after] = [step.before.clone().unwrap_or_default(), step.after()].map(String::from);
        match last.map(|last| merge(&before, &after, &last)) {
            _ if !step.exists => known.told = Told::Gone,
            Some(Ok(text)) => known.told = Told::Text(text.into(), was_shown),
            _ => {}
        }
    }

    /// A formatter has changed a file as it was saved.
    pub fn formatted(&mut self, diff: &Diff) {
        self.changed_by(std::slice::from_ref(&diff.path), "The user's formatter");
        if let (Some(known), Some(old), Some(new)) = (self.files.get_mut(&diff.path), &diff.old, &diff.new)
            && let Some(last) = known.formatted.as_ref().or(known.text.as_ref())
            && let Ok(formatted) = merge(old, new, last)
        {
            known.formatted = Some(formatted.into());
        }
    }

    /// A change of lines that the formatter has since reshaped replaces the formatter's work, which the
    /// next save does anew. Leaving out only a part of that work could double a line that it has moved.
    fn over_formatting(&self, change: &FileChange) -> FileChange {
        let known = self.files.get(change.from.as_ref().unwrap_or(&change.path));
        let formatted = known.filter(|known| known.text.as_deref() == change.base.as_deref());
        let is_in_the_way = |formatted: &&str| match (&change.base, &change.text) {
            (Some(base), Some(text)) => merge(base, text, formatted).is_err(),
            _ => true,
        };
        match formatted.and_then(|known| known.formatted.as_deref()).filter(is_in_the_way) {
            Some(formatted) => FileChange { base: Some(formatted.to_owned()), ..change.clone() },
            None => change.clone(),
        }
    }

    pub fn changed_by(&mut self, paths: &[PathBuf], who: &str) {
        for path in paths {
            self.files.entry(path.clone()).and_modify(|known| known.changed_by = Some(who.to_owned()));
        }
    }

    /// The latest used first.
    fn paths(&self) -> Vec<PathBuf> {
        let mut files: Vec<_> = self.files.iter().collect();
        files.sort_by_key(|(_, known)| std::cmp::Reverse(known.last_use));
        files.into_iter().map(|(path, _)| path.clone()).collect()
    }
}

fn stored(lines: &LineSet) -> Vec<(usize, usize)> {
    lines.ranges().iter().map(|range| (range.start, range.end)).collect()
}

impl Known {
    fn bytes(&self) -> usize {
        let told = if let Told::Text(text, _) = &self.told { Some(text) } else { None };
        self.text.iter().chain(&self.formatted).chain(told).map(|text| text.len()).sum()
    }

    /// The text that the model last heard of, if that is at hand, and whether it was shown all of that.
    fn last_told(&self) -> (Option<Arc<str>>, bool) {
        match &self.told {
            Told::Nothing => (self.text.clone(), true),
            Told::Text(told, was_shown) => (Some(told.clone()), *was_shown),
            Told::Gone => (None, false),
        }
    }

    fn of(text: String) -> Self {
        Self { hash: stable_hash(text.as_bytes()), text: Some(text.into()), ..Self::default() }
    }
}

impl Session {
    /// Notes that the model has read a file. Its result may yet be cut or withheld, so no line counts as
    /// shown until `count_lines_shown`.
    pub(crate) fn remember(&self, path: PathBuf, text: String, stamp: Option<Stamp>) -> Seen {
        self.remember_lines(path, text, stamp, &LineSet::default())
    }

    /// Notes that the model is shown these lines of a file.
    pub(super) fn remember_lines(
        &self,
        path: PathBuf,
        text: String,
        stamp: Option<Stamp>,
        shown: &LineSet,
    ) -> Seen {
        self.history.lock().known.look_at(path, text, stamp, shown)
    }

    /// Adds to the record of a `read` the lines that its result still holds as it goes to the model.
    pub(super) fn count_lines_shown(&self, seen: &mut Seen, result: &str) {
        let history = self.history.lock();
        let known = history.known.files.get(Path::new(&seen.path)).filter(|known| known.hash == seen.hash);
        if let Some(Known { text: Some(text), shown, .. }) = known {
            seen.shown = stored(&shown.union(&tools::lines_shown(result, text)));
        }
    }

    /// The texts of the files that the model knows, as far as they are at hand.
    pub(crate) fn known_texts(&self) -> Vec<Arc<str>> {
        self.history.lock().known.files.values().filter_map(|known| known.text.clone()).collect()
    }

    /// Notes what the model takes a file to be after its own change.
    pub(crate) fn remember_change(&self, change: FileChange) -> Option<Seen> {
        let known = &mut self.history.lock().known;
        let old = known.files.remove(change.from.as_ref().unwrap_or(&change.path));
        let (base, text) = (change.base, change.text?);
        let mut new = Known { shown: LineSet::all_of(&text), ..Known::of(text.clone()) };
        if let Some(base) = base {
            // Moving a file is not reading it.
            let old = old?;
            let is_as_read = old
                .text
                .as_deref()
                .map_or_else(|| old.hash == stable_hash(base.as_bytes()), |read| read == base);
            new.holds_unread_changes = old.holds_unread_changes || !is_as_read;
            new.shown = if is_as_read { old.shown.rewritten_in(&base, &text) } else { LineSet::default() };
            let formatted = old.formatted.filter(|_| is_as_read);
            new.formatted =
                formatted.and_then(|formatted| merge(&base, &text, &formatted).ok()).map(Arc::from);
            if let Told::Text(told, was_shown) = old.told
                && is_as_read
                && let Ok(told) = merge(&base, &text, &told)
            {
                new.told = Told::Text(told.into(), was_shown);
            }
        }
        Some(known.insert(change.path, new))
    }

    /// The model's changes as they are to be made in files that a formatter may have changed since.
    pub(crate) fn over_formatting(&self, changes: &[FileChange]) -> Vec<FileChange> {
        let history = self.history.lock();
        changes.iter().map(|change| history.known.over_formatting(change)).collect()
    }

    /// `None` if the model never saw the file.
    pub(crate) fn knowledge(&self, path: &Path, current: &str) -> Option<Knowledge> {
        let history = self.history.lock();
        let known = history.known.files.get(path)?;
        let read = known
            .text
            .clone()
            .or_else(|| (known.hash == stable_hash(current.as_bytes())).then(|| current.into()));
        let is_current = matches!(&known.told, Told::Text(told, true) if **told == *current);
        Some(Knowledge {
            read,
            formatted: known.formatted.clone(),
            holds_unread_changes: known.holds_unread_changes,
            shown: known.shown.clone(),
            is_current,
        })
    }

    /// A view's remark, for the model. Of a conflict with the disk, the user hears too, once.
    pub(crate) fn pass_on(self: &Arc<Self>, path: &Path, view: &View) -> Option<String> {
        let is_news = {
            let warned = &mut self.history.lock().known.warned;
            warned.retain(|other| view.is_diverged || other != path);
            view.is_diverged && warned.insert(path.to_owned())
        };
        if is_news {
            self.emit(Event::Notice(format!(
                "Conflict: {} changed here and on disk.",
                self.workspace.name(path)
            )));
        }
        view.remark.map(|remark| format!("[{remark}]"))
    }

    /// The model goes on knowing a file under its new name. Returns whether it knew it.
    pub(super) fn know_as(&self, from: &Path, to: &Path) -> bool {
        let files = &mut self.history.lock().known.files;
        files.remove(from).map(|known| files.insert(to.to_owned(), Known { stamp: None, ..known })).is_some()
    }

    pub(super) fn known_paths(&self) -> Vec<PathBuf> {
        self.history.lock().known.paths()
    }

    /// What has changed in the files that the model knows, since it last heard of them. `thorough` also
    /// asks an ACP client, whose unsaved text changes without a sign.
    pub(super) async fn changes_note(&self, thorough: bool) -> Option<String> {
        let rules = self.paths();
        let mut paths = self.known_paths();
        // An approval to read a file outside, or under an ask rule, was for that one time.
        paths.retain(|path| self.is_inside(path));
        if paths.is_empty() {
            return None;
        }
        let asked_for = if thorough && self.workspace.has_unseen_buffers() { MOST_ASKED_FOR } else { 0 };
        let (stamps, mut note) = (self.workspace.stamps(paths.clone()).await, String::new());
        let mut compared = Vec::new();
        for (rank, (path, stamp)) in paths.into_iter().zip(stamps).enumerate() {
            let old_stamp = self.history.lock().known.files.get(&path).and_then(|known| known.stamp.clone());
            if rank >= asked_for && old_stamp.is_some_and(|old| old.still_holds(&stamp)) || rules.hides(&path)
            {
                continue;
            }
            compared.push((
                self.workspace.read(&path).await.map(|view| view.map(|view| view.text)),
                path,
                stamp,
            ));
        }
        // Only now, so that a cancel in between leaves nothing marked as told.
        for (text, path, stamp) in compared {
            let mut history = self.history.lock();
            let Some(known) = history.known.files.get_mut(&path) else { continue };
            known.stamp = Some(stamp);
            if let Ok(text) = text {
                note.extend(self.tell_of(known, &path, text, MOST_NOTE_BYTES.saturating_sub(note.len())));
            }
        }
        (!note.is_empty()).then(|| note.trim_end().to_owned())
    }

    fn tell_of(&self, known: &mut Known, path: &Path, text: Option<String>, room: usize) -> Option<String> {
        let (name, who) = (self.workspace.name(path), known.changed_by.take());
        let Some(text) = text else {
            let was_told = matches!(std::mem::replace(&mut known.told, Told::Gone), Told::Gone);
            return (!was_told).then(|| format!("{name} no longer exists.\n"));
        };
        if known.text.is_none() && known.hash == stable_hash(text.as_bytes()) {
            known.text = Some(text.as_str().into());
        }
        let (last, was_shown) = known.last_told();
        if last.as_deref().is_some_and(|last| same_text(last, &text)) {
            return None;
        }
        let diff = last.map(|last| Diff {
            path: path.to_owned(),
            from: None,
            old: Some(last.to_string()),
            new: Some(text.clone()),
        });
        let diff = diff
            .map(|diff| self.workspace.unified(&diff, 1))
            .filter(|diff| diff.lines().count() <= MOST_DIFF_LINES);
        let is_cut = |line: &str| line.chars().nth(LONGEST_LINE).is_some();
        let cuts_a_change = diff
            .iter()
            .flat_map(|diff| diff.lines().skip(2))
            .any(|line| line.starts_with('+') && is_cut(line));
        let diff = diff.map(|diff| {
            diff.lines()
                .skip(2)
                .map(|line| format!("{}\n", shortened(line, LONGEST_LINE)))
                .collect::<String>()
        });
        let diff = diff.filter(|diff| diff.len() <= room);
        known.told = Told::Text(text.into(), was_shown && diff.is_some() && !cuts_a_change);
        let who = who.as_deref().unwrap_or("The user, or a tool of theirs such as a formatter,");
        Some(match diff {
            Some(diff) => format!("{who} changed {name}:\n{diff}"),
            None => format!("{name} has changed since you saw it. Read it again before you rely on it.\n"),
        })
    }
}
