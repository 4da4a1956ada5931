//! The writes of all tasks that have had their `before_write`, and are owed an `after_write`.

use std::collections::HashSet;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::calls::{Change, Effect};
use super::kernel::Notification;
use super::observer::Observer;
use super::watches::{Event, Watches};
use super::write::Write;

/// How long a watch outlives its last write. Adding one takes time in proportion to the folder's entries, so it
/// must not be done anew for each file.
const WATCH_LINGERS: Duration = Duration::from_millis(200);

#[derive(Default)]
pub(super) struct PendingWrites {
    /// Oldest first.
    writes: Vec<Write>,
    /// Files that `/proc` showed as closed before inotify did. That event must not end their next write.
    late_closes: HashSet<PathBuf>,
    watches: Watches,
    remove_watches_at: Option<Instant>,
}

impl PendingWrites {
    /// Becomes readable when `attend` has events to read.
    pub fn descriptor(&self) -> Option<&OwnedFd> {
        self.watches.descriptor()
    }

    /// When `attend` must be called even if there is no event.
    pub fn deadline(&self) -> Option<Instant> {
        self.writes.iter().filter_map(|write| write.check_at).chain(self.remove_watches_at).min()
    }

    /// Reads the events, makes the checks that are due, and reports the writes that are over.
    pub fn attend(&mut self) {
        self.read_events();
        let now = Instant::now();
        self.check(|write| write.check_at.is_some_and(|time| time <= now));
        if self.remove_watches_at.take_if(|time| *time <= now).is_some() {
            self.late_closes.clear();
            self.watches.keep_only(&self.writes.iter().filter_map(|write| write.watch).collect());
        }
    }

    /// Tells the observer of a call that waits, after telling it of the earlier writes that are over.
    pub fn begin(&mut self, observer: &Rc<Observer>, call: &Notification, mut changes: Vec<Change>) {
        if !self.writes.is_empty() {
            // A thread makes one call at a time.
            for write in self.writes.iter_mut().filter(|write| write.thread == call.thread) {
                write.has_left_call = true;
            }
            self.read_events();
            self.check(|write| {
                let shares_path = changes.iter().any(|change| write.path.starts_with(&change.path));
                shares_path || (write.thread == call.thread && write.check_at.is_some())
            });
        }
        changes.retain(|change| observer.before_write(&change.path));
        if changes.is_empty() {
            return;
        }
        // No event so far is this call's. The observer may have caused some by reading the file.
        self.read_events();
        for change in changes {
            self.add(observer, call, change);
        }
    }

    fn add(&mut self, observer: &Rc<Observer>, call: &Notification, change: Change) {
        let mut is_held_open = false;
        if let Effect::MovedHere { from } = &change.effect {
            is_held_open = self.open_files(observer).any(|path| path == from);
            // A file that is open in a folder which moves goes on being written under a path that nobody gave.
            if self.open_files(observer).any(|path| path != from && path.starts_with(from)) {
                observer.lost_track();
            }
        }
        let mut new = Write::begin(observer.clone(), change, call, is_held_open, &mut self.watches);
        if new.waits_for_close() {
            // Two opens of one file cannot tell their events apart.
            for other in self.writes.iter_mut().filter(|other| other.waits_for_close()) {
                if other.path == new.path {
                    other.mark_ambiguous();
                    new.mark_ambiguous();
                }
            }
            if self.late_closes.remove(&new.path) {
                new.mark_ambiguous();
            }
        }
        self.writes.push(new);
    }

    fn open_files(&self, observer: &Rc<Observer>) -> impl Iterator<Item = &Path> {
        let writes = self.writes.iter().filter(|write| Rc::ptr_eq(&write.observer, observer));
        writes.filter(|write| write.waits_for_close()).map(|write| write.path.as_path())
    }

    /// Reports those of a task's writes that are over.
    pub fn catch_up(&mut self, observer: &Rc<Observer>) {
        self.read_events();
        self.check(|write| Rc::ptr_eq(&write.observer, observer));
    }

    /// Reports all the writes of a task that is gone.
    pub fn end_all(&mut self, observer: &Rc<Observer>) {
        for write in &mut self.writes {
            write.is_over |= Rc::ptr_eq(&write.observer, observer);
        }
        self.report();
    }

    fn check(&mut self, is_wanted: impl Fn(&Write) -> bool) {
        let positions = 0..self.writes.len();
        let wanted: Vec<usize> = positions.filter(|position| is_wanted(&self.writes[*position])).collect();
        if wanted.is_empty() {
            return;
        }
        for position in &wanted {
            self.writes[*position].check_call();
        }
        self.pass_on_events();
        for position in wanted {
            self.writes[position].conclude();
        }
        self.report();
    }

    fn read_events(&mut self) {
        self.pass_on_events();
        self.report();
    }

    fn pass_on_events(&mut self) {
        self.watches.read(|event| match event {
            Event::Overflow => self.writes.iter_mut().for_each(Write::lose_events),
            Event::File { watch, name, kind } => {
                for write in &mut self.writes {
                    if write.watch == Some(watch) && write.path.file_name() == Some(name) {
                        write.take_event(kind);
                    }
                }
            }
        });
    }

    fn report(&mut self) {
        for write in self.writes.extract_if(.., |write| write.is_over) {
            write.observer.after_write(&write.path);
            if write.lacks_close_event() {
                self.late_closes.insert(write.path);
            }
            self.remove_watches_at.get_or_insert_with(|| Instant::now() + WATCH_LINGERS);
        }
    }
}
