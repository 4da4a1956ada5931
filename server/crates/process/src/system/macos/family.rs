//! Keeps track of a command's processes on a system where an orphan goes to the first process, and not to a subreaper.
//!
//! A process belongs to the family if its parent does, or if it is in the same session as a member. A session holds only
//! descendants of the process that began it, and outlasts that. So only a process that begins a session of its own, and
//! loses its parent between two looks, is missed.

use std::collections::HashSet;
use std::marker::PhantomData;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};

use crate::system::unix::helper::ProcessTree;

/// A supervisor looks at the processes ever more seldom, since most daemons leave their session soon after they start.
const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
const PAUSE_FOR_ORPHANS: Duration = Duration::from_millis(200);
const MOST_LISTINGS: usize = 8;

/// The family of the supervisor that this process is.
static SUPERVISED: Mutex<Option<Family>> = Mutex::new(None);

/// Tells a process from a later one with the same id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Identity {
    pub id: i32,
    pub started_at: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct ProcessEntry {
    pub identity: Identity,
    pub parent: i32,
    pub session: i32,
}

/// The system's list of processes.
pub(crate) trait ProcessTable {
    fn ids() -> Vec<i32>;

    /// None for a process that has ended, or that is another user's.
    fn entry(id: i32) -> Option<ProcessEntry>;

    /// A process may start another and end after the ids have been listed. So they are listed until none is new.
    fn entries() -> Vec<ProcessEntry> {
        let mut seen = HashSet::new();
        let mut entries = Vec::new();
        for _ in 0..MOST_LISTINGS {
            let new = Vec::from_iter(Self::ids().into_iter().filter(|id| seen.insert(*id)));
            if new.is_empty() {
                break;
            }
            entries.extend(new.into_iter().filter_map(Self::entry));
        }
        entries
    }
}

pub(super) struct Family {
    supervisor: i32,
    /// The members and their sessions, as of the last look.
    members: HashSet<Identity>,
    sessions: HashSet<i32>,
}

impl Family {
    /// A supervisor begins a session, which has its id.
    pub fn of(supervisor: i32) -> Self {
        Self { supervisor, members: HashSet::new(), sessions: HashSet::from([supervisor]) }
    }

    /// Returns the ids of the members among `processes`, without the supervisor.
    pub fn look(&mut self, processes: &[ProcessEntry]) -> Vec<i32> {
        let mut others =
            Vec::from_iter(processes.iter().filter(|entry| entry.identity.id != self.supervisor));
        let mut parents = HashSet::from([self.supervisor]);
        let mut found = Vec::<&ProcessEntry>::new();
        loop {
            let known = found.len();
            found.extend(others.extract_if(.., |entry| {
                self.members.contains(&entry.identity)
                    || parents.contains(&entry.parent)
                    || self.sessions.contains(&entry.session)
            }));
            if found.len() == known {
                break;
            }
            parents.extend(found[known..].iter().map(|entry| entry.identity.id));
            self.sessions.extend(found[known..].iter().map(|entry| entry.session));
        }
        self.members = found.iter().map(|entry| entry.identity).collect();
        // A member may yet begin a session, which has its id. Other ids are forgotten, since they can go to a stranger.
        let sessions = found.iter().flat_map(|entry| [entry.session, entry.identity.id]);
        self.sessions = sessions.chain([self.supervisor]).collect();
        found.iter().map(|entry| entry.identity.id).collect()
    }
}

/// A supervisor's descendants, as `Table` shows them.
pub(crate) struct Tracked<Table>(PhantomData<Table>);

impl<Table: ProcessTable> Tracked<Table> {
    fn members() -> Vec<i32> {
        SUPERVISED.lock().as_mut().map(|family| family.look(&Table::entries())).unwrap_or_default()
    }
}

impl<Table: ProcessTable> ProcessTree for Tracked<Table> {
    fn prepare() -> std::io::Result<()> {
        // macOS makes a descriptor and marks it as close-on-exec in two steps, so one of Pillion's may have come along.
        close_fds::set_fds_cloexec(3, &[]);
        Ok(())
    }

    fn follow(child: Pid) {
        let mut family = Family::of(rustix::process::getpid().as_raw_pid());
        // A child with a terminal begins a session, and may end before the first look.
        family.sessions.insert(child.as_raw_pid());
        *SUPERVISED.lock() = Some(family);
        std::thread::spawn(|| {
            let mut pause = FIRST_PAUSE;
            loop {
                std::thread::sleep(pause);
                Self::members();
                pause = (pause * 2).min(LONGEST_PAUSE);
            }
        });
    }

    fn signal_all(signal: Signal) {
        for member in Self::members().into_iter().filter_map(Pid::from_raw) {
            let _ = kill_process(member, signal);
        }
    }

    fn has_orphans() -> bool {
        !Self::members().is_empty()
    }

    fn wait_for_orphans() {
        while Self::has_orphans() {
            std::thread::sleep(PAUSE_FOR_ORPHANS);
        }
    }
}

#[cfg(test)]
mod tests;
