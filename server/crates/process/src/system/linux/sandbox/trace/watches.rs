//! The inotify watches on the folders in which writes are under way.
//!
//! All tasks share one inotify instance, which is never closed: a user has only 128, and closing one takes
//! about 10 ms.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, Reader, WatchFlags};

const BUFFER_BYTES: usize = 16 << 10;
/// Other programs may cause events without end, and commands wait while these are read. This is more than the
/// kernel queues by default.
const MOST_EVENTS_AT_ONCE: usize = 20_000;

pub(super) type Watch = i32;

pub(super) enum Event<'a> {
    File {
        watch: Watch,
        name: &'a OsStr,
        kind: ReadFlags,
    },
    /// The kernel's queue was full, and events were dropped.
    Overflow,
}

#[derive(Default)]
pub(super) struct Watches {
    instance: Option<OwnedFd>,
    watches: HashSet<Watch>,
}

impl Watches {
    pub fn descriptor(&self) -> Option<&OwnedFd> {
        self.instance.as_ref()
    }

    /// Adds `events` to those that are reported for `folder`, which is a path as `thread` sees it.
    pub fn add(&mut self, thread: u32, folder: &Path, events: ReadFlags) -> Option<Watch> {
        if self.instance.is_none() {
            self.instance = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok();
        }
        let folder = Path::new(&format!("/proc/{thread}/root")).join(folder.strip_prefix("/").ok()?);
        let flags =
            WatchFlags::from_bits_retain(events.bits()) | WatchFlags::MASK_ADD | WatchFlags::EXCL_UNLINK;
        let watch = inotify::add_watch(self.instance.as_ref()?, folder, flags).ok()?;
        self.watches.insert(watch);
        Some(watch)
    }

    pub fn keep_only(&mut self, needed: &HashSet<Watch>) {
        let Some(instance) = &self.instance else { return };
        for watch in self.watches.extract_if(|watch| !needed.contains(watch)) {
            // This fails if the folder has been removed, which has ended the watch too.
            let _ = inotify::remove_watch(instance, watch);
        }
    }

    /// Hands over the events that have arrived, and waits for no more.
    pub fn read(&self, mut take: impl FnMut(Event)) {
        let Some(instance) = &self.instance else { return };
        let mut buffer = [MaybeUninit::uninit(); BUFFER_BYTES];
        let mut reader = Reader::new(instance, &mut buffer);
        let mut count = 0;
        while count < MOST_EVENTS_AT_ONCE || !reader.is_buffer_empty() {
            let Ok(event) = reader.next() else { return };
            count += 1;
            if event.events().contains(ReadFlags::QUEUE_OVERFLOW) {
                take(Event::Overflow);
            } else if let Some(name) = event.file_name() {
                let name = OsStr::from_bytes(name.to_bytes());
                take(Event::File { watch: event.wd(), name, kind: event.events() });
            }
        }
    }
}
