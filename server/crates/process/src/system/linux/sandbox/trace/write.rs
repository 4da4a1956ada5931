//! One write that is under way, and the evidence that it is over.
//!
//! inotify tells of most ends at once. But a call that fails causes no event, equal events in a row are merged
//! into one, and no event says which process caused it. So a write that is in doubt is *checked*: `/proc` is
//! asked whether its thread has left the call, and whether the task still has the file open.

use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

use rustix::fs::inotify::ReadFlags;

use super::calls::{Change, Effect};
use super::kernel::Notification;
use super::observer::Observer;
use super::processes;
use super::watches::{Watch, Watches};

/// The pause before a write is first checked. It doubles for as long as the doubt remains.
const FIRST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
/// The events after which a name no longer stands for the file that was opened under it.
const NAME_LOST: ReadFlags = ReadFlags::DELETE.union(ReadFlags::MOVED_FROM).union(ReadFlags::MOVED_TO);

pub(super) struct Write {
    pub observer: Rc<Observer>,
    pub path: PathBuf,
    /// The watch on the file's folder. None if there is none to be had, or if its events were lost.
    pub watch: Option<Watch>,
    pub thread: u32,
    call_number: i32,
    pub has_left_call: bool,
    end: End,
    pub is_over: bool,
    /// None while only an event can end the write, so that a file which stays open costs nothing.
    pub check_at: Option<Instant>,
    pause: Duration,
}

enum End {
    /// The write is over when its call is, and success causes this event.
    Call(ReadFlags),
    /// The write is over when the file is closed.
    Close(OpenFile),
}

/// What any process has done to a file since the call that opens it was let through.
#[derive(Default)]
struct OpenFile {
    was_opened: bool,
    /// The opens less the closes.
    open_count: u32,
    was_closed_by_writer: bool,
    /// The counted events may be those of another write, so only `/proc` can show that this one is over.
    is_ambiguous: bool,
    /// An event suggests that the task no longer has the file open.
    may_be_closed: bool,
}

impl Write {
    /// `is_held_open` says that the task has the file open under the name that a rename takes it from.
    pub fn begin(
        observer: Rc<Observer>,
        change: Change,
        call: &Notification,
        is_held_open: bool,
        watches: &mut Watches,
    ) -> Self {
        let end = match change.effect {
            Effect::OpenedForWriting => End::Close(OpenFile::default()),
            Effect::MovedHere { .. } if is_held_open => {
                End::Close(OpenFile { is_ambiguous: true, may_be_closed: true, ..OpenFile::default() })
            }
            Effect::MovedHere { .. } => End::Call(ReadFlags::MOVED_TO),
            Effect::MovedAway => End::Call(ReadFlags::MOVED_FROM),
            Effect::Created => End::Call(ReadFlags::CREATE),
            Effect::Truncated => End::Call(ReadFlags::MODIFY),
            Effect::Removed => End::Call(ReadFlags::DELETE),
            Effect::ModeChanged => End::Call(ReadFlags::ATTRIB),
        };
        let events = match end {
            End::Call(event) => event,
            End::Close(_) => ReadFlags::OPEN | ReadFlags::CLOSE_WRITE | ReadFlags::CLOSE_NOWRITE | NAME_LOST,
        };
        Self {
            observer,
            watch: change.path.parent().and_then(|folder| watches.add(call.thread, folder, events)),
            path: change.path,
            thread: call.thread,
            call_number: call.number,
            has_left_call: false,
            end,
            is_over: false,
            check_at: Some(Instant::now() + FIRST_PAUSE),
            pause: FIRST_PAUSE,
        }
    }

    pub fn waits_for_close(&self) -> bool {
        matches!(self.end, End::Close(_))
    }

    /// Whether inotify has reported more opens of the file than closes.
    pub fn lacks_close_event(&self) -> bool {
        matches!(&self.end, End::Close(file) if file.open_count > 0)
    }

    pub fn mark_ambiguous(&mut self) {
        if let End::Close(file) = &mut self.end {
            file.is_ambiguous = true;
            file.may_be_closed = true;
        }
    }

    pub fn lose_events(&mut self) {
        self.watch = None;
        self.check_soon();
    }

    /// Takes in an event that names this write's file.
    pub fn take_event(&mut self, event: ReadFlags) {
        let file = match &mut self.end {
            End::Call(success) => {
                self.is_over |= event.intersects(*success);
                return;
            }
            End::Close(file) => file,
        };
        if event.contains(ReadFlags::OPEN) {
            file.was_opened = true;
            file.open_count += 1;
            return;
        }
        let suggests_end = if event.contains(ReadFlags::CLOSE_WRITE) {
            self.is_over |= file.open_count == 1 && !file.is_ambiguous;
            file.was_closed_by_writer |= file.was_opened;
            file.open_count = file.open_count.saturating_sub(1);
            true
        } else if event.contains(ReadFlags::CLOSE_NOWRITE) {
            file.open_count = file.open_count.saturating_sub(1);
            file.open_count == 0
        } else {
            event.intersects(NAME_LOST)
        };
        if suggests_end {
            file.may_be_closed = true;
            self.check_soon();
        }
    }

    fn check_soon(&mut self) {
        self.pause = FIRST_PAUSE;
        self.check_at = Some(Instant::now());
    }

    /// The first half of a check. The events must be read next, since a call causes its own before it returns.
    pub fn check_call(&mut self) {
        self.has_left_call = self.has_left_call || processes::has_left_call(self.thread, self.call_number);
    }

    /// The second half of a check. It ends the write, or sets the time of the next check if one is needed.
    pub fn conclude(&mut self) {
        if self.is_over {
            return;
        }
        let is_watched = self.watch.is_some();
        let is_in_doubt = match &mut self.end {
            End::Call(_) => {
                self.is_over = self.has_left_call;
                true
            }
            End::Close(file) if is_watched && !file.was_opened && !file.is_ambiguous => {
                // If the thread has left the call, the file could not be opened.
                self.is_over = self.has_left_call;
                true
            }
            End::Close(file) if is_watched && !file.may_be_closed => false,
            End::Close(file) if self.has_left_call || (file.was_closed_by_writer && !file.is_ambiguous) => {
                match processes::holds_for_writing(self.observer.supervisor, &self.path) {
                    Ok(is_held) => self.is_over = !is_held,
                    Err(_) => {
                        self.observer.lost_track();
                        self.is_over = true;
                    }
                }
                self.has_left_call = true;
                file.is_ambiguous = true;
                file.may_be_closed = false;
                !is_watched
            }
            End::Close(_) => true,
        };
        self.check_at = is_in_doubt.then(|| Instant::now() + self.pause);
        self.pause = LONGEST_PAUSE.min(self.pause * 2);
    }
}
