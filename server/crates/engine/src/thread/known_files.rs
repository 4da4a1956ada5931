//! The files as the model knows them, and what it must be told when they change.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pillion_store::record::{Seen, ToldFile};
use pillion_text::{LineSet, merge, same_text, shortened, stable_hash, with_endings_of};
use pillion_workspace::{Diff, FileChange, Stamp, Step, View, Workspace};

/// Past this, the text of files that the model read is let go, and only their hashes are kept.
const MOST_KNOWN_BYTES: usize = 32 << 20;
const MOST_UNCOUNTED_BYTES: usize = 1 << 20;
/// A longer diff is only mentioned.
const MOST_DIFF_LINES: usize = 60;
const LONGEST_LINE: usize = 300;

#[derive(Default)]
pub(crate) struct KnownFiles {
    files: HashMap<PathBuf, Known>,
    uses: u64,
    /// The bytes of text that were added since the total was last held against `MOST_KNOWN_BYTES`.
    uncounted_bytes: usize,
    /// The user has been told that these changed both in the editor and on disk.
    warned: HashSet<PathBuf>,
    /// The known files that were deleted or moved away with the model's knowledge, until the log has that.
    left: HashSet<PathBuf>,
}

#[derive(Default)]
struct Known {
    hash: String,
    /// The text as the model read or left it. The model's changes are merged from here, so being told of the user's
    /// typing never entitles it to drop that.
    text: Option<Arc<str>>,
    /// What the editor's formatter has made of `text`.
    formatted: Option<Arc<str>>,
    /// `text` holds changes of others that the model never read in place.
    holds_unread_changes: bool,
    /// The lines of `text` that the model has been shown whole, or has written itself.
    shown: LineSet,
    told: Told,
    /// The file's stamp when it was last compared.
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
    /// The model was told that the file now has this text. The flag says that it was shown the difference.
    Text(Arc<str>, bool),
    /// The model was told of the text with this hash, which is no longer at hand.
    Hash(String),
    Gone,
}

/// What the model must be told of a file.
pub(crate) enum News {
    /// Who has changed it, and how.
    Diff(String),
    /// The change is too large to show, or the earlier text is not at hand.
    Changed,
    Gone,
}

/// What the model knows of a file.
pub(crate) struct Knowledge {
    /// The text that it read or left, if that is still at hand.
    pub read: Option<Arc<str>>,
    /// What the editor's formatter has made of that text.
    pub formatted: Option<Arc<str>>,
    /// `read` holds changes of others that the model never read in place, so the model may not rewrite the file.
    pub holds_unread_changes: bool,
    /// The lines of that text which it has seen.
    pub shown: LineSet,
    /// The model has been shown every change up to now.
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

    /// Takes what the log says that the model was told. What this process knows itself is more exact.
    pub fn take_told(&mut self, ToldFile { path, hash }: &ToldFile) {
        self.left.remove(Path::new(path));
        if let Some(known) = self.files.get_mut(Path::new(path)).filter(|known| known.text.is_none())
            && !matches!(known.told, Told::Text(..))
        {
            known.told = hash.clone().map_or(Told::Gone, Told::Hash);
        }
    }

    /// What the log must keep, so that after a restart the model is not told of the same changes again.
    pub fn told_files(&self) -> Vec<ToldFile> {
        let told = |path: &PathBuf, hash| ToldFile { path: path.to_string_lossy().into_owned(), hash };
        let changed = self.files.iter().filter_map(|(path, known)| match &known.told {
            Told::Nothing | Told::Hash(_) => None,
            Told::Text(text, _) => Some(told(path, Some(stable_hash(text.as_bytes())))),
            Told::Gone => Some(told(path, None)),
        });
        let left = self.left.iter().filter(|path| !self.files.contains_key(*path));
        changed.chain(left.map(|path| told(path, None))).collect()
    }

    /// Takes a new look at a file. The lines that the model saw before stay seen where they are unchanged.
    pub fn look_at(&mut self, path: PathBuf, text: String, stamp: Option<Stamp>, shown: &LineSet) -> Seen {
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
                    file.text = None;
                    file.formatted = None;
                    if let Told::Text(told, _) = &file.told {
                        file.told = Told::Hash(stable_hash(told.as_bytes()));
                    }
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
    pub fn forget_lines_shown(&mut self) {
        self.files.values_mut().for_each(|known| known.shown = LineSet::default());
    }

    /// Stops counting as shown every line of a file that is not in `kept`.
    pub fn keep_lines_shown(&mut self, path: &Path, kept: &LineSet) {
        if let Some(known) = self.files.get_mut(path) {
            let lines = kept.ranges().iter().cloned().flatten();
            known.shown = lines.filter(|line| known.shown.contains(*line)).collect();
        }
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
        if let (Some(known), Some(old)) = (self.files.get_mut(&diff.path), &diff.old) {
            known.take_endings_of(old);
        }
        if let (Some(known), Some(old), Some(new)) = (self.files.get_mut(&diff.path), &diff.old, &diff.new)
            && let Some(last) = known.formatted.as_ref().or(known.text.as_ref())
            && let Ok(formatted) = merge(old, new, last)
        {
            known.formatted = Some(formatted.into());
        }
    }

    /// The model's change as it is to be made in a file that a formatter may have changed since.
    ///
    /// A change of lines that the formatter has since reshaped replaces the formatter's work, which the
    /// next save does anew. Leaving out only a part of that work could double a line that it has moved.
    pub fn over_formatting(&self, change: &FileChange) -> FileChange {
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

    /// The known files, with the one that was used last first.
    pub fn paths(&self) -> Vec<PathBuf> {
        let mut files: Vec<_> = self.files.iter().collect();
        files.sort_by_key(|(_, known)| std::cmp::Reverse(known.last_use));
        files.into_iter().map(|(path, _)| path.clone()).collect()
    }

    /// Adds to the record of a `read` the lines that `shown_of` finds in the file's known text.
    pub fn count_lines_shown(&self, seen: &mut Seen, shown_of: impl FnOnce(&str) -> LineSet) {
        let known = self.files.get(Path::new(&seen.path)).filter(|known| known.hash == seen.hash);
        if let Some(Known { text: Some(text), shown, .. }) = known {
            seen.shown = stored(&shown.union(&shown_of(text)));
        }
    }

    /// The texts of the known files, as far as they are at hand.
    pub fn texts(&self) -> Vec<Arc<str>> {
        self.files.values().filter_map(|known| known.text.clone()).collect()
    }

    /// Notes what the model takes a file to be after its own change.
    pub fn remember_change(&mut self, change: FileChange) -> Option<Seen> {
        let old_path = change.from.as_ref().unwrap_or(&change.path);
        let old = self.files.remove(old_path);
        if old.is_some() && (change.from.is_some() || change.text.is_none()) {
            self.left.insert(old_path.clone());
        }
        let text = change.text?;
        let mut new = Known { shown: LineSet::all_of(&text), ..Known::of(text.clone()) };
        if let Some(base) = change.base {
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
        Some(self.insert(change.path, new))
    }

    /// What the model knows of a file whose text is now `current`. `None` if it never saw the file.
    pub fn knowledge(&mut self, path: &Path, current: &str) -> Option<Knowledge> {
        let known = self.files.get_mut(path)?;
        known.take_endings_of(current);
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

    /// Whether a file has changed both in the editor and on disk, and the user has yet to be told of that.
    pub fn is_new_conflict(&mut self, path: &Path, view: &View) -> bool {
        self.warned.retain(|other| view.is_diverged || other != path);
        view.is_diverged && self.warned.insert(path.to_owned())
    }

    /// The model goes on knowing a file under its new name. Returns whether it knew the file.
    pub fn rename(&mut self, from: &Path, to: &Path) -> bool {
        let Some(known) = self.files.remove(from) else { return false };
        self.left.insert(from.to_owned());
        self.files.insert(to.to_owned(), Known { stamp: None, ..known });
        true
    }

    /// Whether a file with this stamp is as it was when it was last compared.
    pub fn is_unchanged(&self, path: &Path, stamp: &Stamp) -> bool {
        self.files.get(path).and_then(|known| known.stamp.as_ref()).is_some_and(|old| old.still_holds(stamp))
    }

    pub fn set_stamp(&mut self, path: &Path, stamp: Stamp) {
        if let Some(known) = self.files.get_mut(path) {
            known.stamp = Some(stamp);
        }
    }

    /// What to tell the model of a file that now has this text, or none, in at most `room` bytes of diff. The model
    /// then counts as told.
    pub fn tell_of(
        &mut self,
        workspace: &Workspace,
        path: &Path,
        text: Option<String>,
        room: usize,
    ) -> Option<News> {
        let known = self.files.get_mut(path)?;
        let who = known.changed_by.take();
        let Some(text) = text else {
            let was_told = matches!(std::mem::replace(&mut known.told, Told::Gone), Told::Gone);
            return (!was_told).then_some(News::Gone);
        };
        if known.text.is_none() && known.hash == stable_hash(text.as_bytes()) {
            known.text = Some(text.as_str().into());
        }
        if matches!(&known.told, Told::Hash(hash) if *hash == stable_hash(text.as_bytes())) {
            known.told = Told::Text(text.into(), false);
            return None;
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
            .map(|diff| workspace.unified(&diff, 1))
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
        Some(diff.map_or(News::Changed, |diff| {
            News::Diff(format!("{who} changed {}:\n{diff}", workspace.name(path)))
        }))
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

    /// Follows a file from LF to CRLF or back, which the model cannot see and is not told of. An editor on Windows
    /// makes that change to whatever is written into an empty buffer.
    fn take_endings_of(&mut self, current: &str) {
        if !current.contains('\n') {
            return;
        }
        let is_crlf = current.contains("\r\n");
        let told = if let Told::Text(text, _) = &mut self.told { Some(text) } else { None };
        for text in self.text.iter_mut().chain(&mut self.formatted).chain(told) {
            if text.contains("\r\n") != is_crlf {
                *text = with_endings_of(current, text).into();
            }
        }
    }

    /// The text that the model last heard of, if that is at hand, and whether it was shown all of that.
    fn last_told(&self) -> (Option<Arc<str>>, bool) {
        match &self.told {
            Told::Nothing => (self.text.clone(), true),
            Told::Text(told, was_shown) => (Some(told.clone()), *was_shown),
            Told::Hash(_) | Told::Gone => (None, false),
        }
    }

    fn of(text: String) -> Self {
        Self { hash: stable_hash(text.as_bytes()), text: Some(text.into()), ..Self::default() }
    }
}
