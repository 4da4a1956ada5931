//! The one thread that answers the notifications of every traced task. It starts with the first of them, and
//! sleeps while nothing is written.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use rustix::event::{EventfdFlags, PollFd, PollFlags, Timespec, eventfd, poll};
use rustix::io::Errno;
use tokio::sync::oneshot;

use super::calls::{self, Change};
use super::kernel::Listener;
use super::observer::Observer;
use super::pending::PendingWrites;
use crate::system::linux::sandbox::protocol::receive_files;
use crate::trace::{Progress, Tracer, WriteObserver};

const PAUSE_AFTER_FAILED_POLL: Duration = Duration::from_millis(10);

static MAILBOX: Mutex<Option<Mailbox>> = Mutex::new(None);
static NEXT_ID: AtomicU64 = AtomicU64::new(0);

/// The way to the tracer thread.
#[derive(Clone)]
struct Mailbox {
    messages: mpsc::Sender<Message>,
    /// An event counter that wakes the thread.
    bell: Arc<OwnedFd>,
}

enum Message {
    Start {
        id: u64,
        observer: Arc<dyn WriteObserver>,
        socket: UnixStream,
        supervisor: u32,
        reserved: Vec<PathBuf>,
    },
    CatchUp {
        id: u64,
        progress: Progress,
        done: oneshot::Sender<()>,
    },
}

impl Mailbox {
    fn get() -> io::Result<Self> {
        let mut shared = MAILBOX.lock();
        if let Some(mailbox) = &*shared {
            return Ok(mailbox.clone());
        }
        let (messages, received) = mpsc::channel();
        let bell = Arc::new(eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?);
        let mailbox = Self { messages, bell: bell.clone() };
        let run = move || TracerThread::default().run(&received, &bell);
        std::thread::Builder::new().name("tracer".to_owned()).spawn(run)?;
        Ok(shared.insert(mailbox).clone())
    }

    fn send(&self, message: Message) -> io::Result<()> {
        self.messages.send(message).map_err(|_| io::ErrorKind::BrokenPipe)?;
        rustix::io::write(&self.bell, &1_u64.to_ne_bytes())?;
        Ok(())
    }
}

/// A task that the tracer thread has taken on.
pub(crate) struct Traced {
    id: u64,
    mailbox: Mailbox,
}

impl Traced {
    pub fn start(
        observer: Arc<dyn WriteObserver>,
        socket: UnixStream,
        supervisor: u32,
        reserved: Vec<PathBuf>,
    ) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        let mailbox = Mailbox::get()?;
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        mailbox.send(Message::Start { id, observer, socket, supervisor, reserved })?;
        Ok(Self { id, mailbox })
    }
}

impl Tracer for Traced {
    fn catch_up(&self, progress: Progress) -> BoxFuture<'_, io::Result<()>> {
        Box::pin(async move {
            let (done, is_done) = oneshot::channel();
            self.mailbox.send(Message::CatchUp { id: self.id, progress, done })?;
            is_done.await.map_err(io::Error::other)
        })
    }
}

struct TracedTask {
    /// None once the task has been reported as gone. The calls of any stray process are still let through.
    observer: Option<Rc<Observer>>,
    /// The supervisor sends the listener on this, and answers the calls itself if it closes.
    socket: UnixStream,
    listener: Option<Listener>,
    /// The places where the task may change nothing.
    reserved: Vec<PathBuf>,
}

impl TracedTask {
    fn descriptor(&self) -> BorrowedFd<'_> {
        self.listener.as_ref().map_or(self.socket.as_fd(), Listener::as_fd)
    }
}

#[derive(Default)]
struct TracerThread {
    tasks: BTreeMap<u64, TracedTask>,
    pending: PendingWrites,
}

/// What the thread was woken for.
#[derive(Default)]
struct Ready {
    has_messages: bool,
    has_events: bool,
    tasks: Vec<(u64, PollFlags)>,
}

impl TracerThread {
    fn run(mut self, messages: &mpsc::Receiver<Message>, bell: &OwnedFd) {
        loop {
            let deadline = self.pending.deadline();
            let ready = self.wait(bell, deadline);
            for (id, state) in ready.tasks {
                self.attend_task(id, state);
            }
            if ready.has_events || deadline.is_some_and(|deadline| deadline <= Instant::now()) {
                self.pending.attend();
            }
            if ready.has_messages {
                let _ = rustix::io::read(bell, &mut [0; 8]);
                messages.try_iter().for_each(|message| self.take_message(message));
            }
        }
    }

    fn wait(&self, bell: &OwnedFd, deadline: Option<Instant>) -> Ready {
        let mut polled = vec![PollFd::new(bell, PollFlags::IN)];
        polled.extend(
            self.tasks.values().map(|task| PollFd::from_borrowed_fd(task.descriptor(), PollFlags::IN)),
        );
        polled.extend(self.pending.descriptor().map(|events| PollFd::new(events, PollFlags::IN)));
        let time_left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let timeout = time_left.and_then(|time_left| Timespec::try_from(time_left).ok());
        if let Err(error) = poll(&mut polled, timeout.as_ref()) {
            if error != Errno::INTR {
                std::thread::sleep(PAUSE_AFTER_FAILED_POLL);
            }
            return Ready::default();
        }
        let task_states = self.tasks.keys().copied().zip(polled[1..].iter().map(PollFd::revents));
        Ready {
            has_messages: !polled[0].revents().is_empty(),
            has_events: polled.get(1 + self.tasks.len()).is_some_and(|events| !events.revents().is_empty()),
            tasks: task_states.filter(|(_, state)| !state.is_empty()).collect(),
        }
    }

    fn attend_task(&mut self, id: u64, state: PollFlags) {
        let Some(task) = self.tasks.get(&id) else { return };
        let Some(listener) = &task.listener else { return self.receive_listener(id) };
        if state.contains(PollFlags::HUP) {
            // No filtered process is left.
            return self.remove(id);
        }
        if !state.contains(PollFlags::IN) {
            return;
        }
        let Ok(call) = listener.receive() else { return };
        if let Some(observer) = &task.observer {
            let is_refused = |change: &Change| task.reserved.iter().any(|place| change.reaches(place));
            match calls::changes(&call) {
                Ok(changes) if changes.iter().any(is_refused) => return listener.refuse(&call),
                Ok(changes) => self.pending.begin(observer, &call, changes),
                Err(_) => observer.lost_track(),
            }
        }
        listener.let_through(&call);
    }

    /// Gives the task up if its supervisor has sent no listener, or if there is no descriptor left to hold it.
    fn receive_listener(&mut self, id: u64) {
        let Some(task) = self.tasks.get_mut(&id).filter(|task| task.listener.is_none()) else { return };
        task.listener = receive_files(&task.socket).ok().and_then(|mut files| files.pop()).map(Listener);
        match &task.listener {
            Some(listener) => listener.wake_on_same_processor(),
            None => {
                task.observer.iter().for_each(|observer| observer.lost_track());
                self.remove(id);
            }
        }
    }

    fn remove(&mut self, id: u64) {
        if let Some(observer) = self.tasks.remove(&id).and_then(|task| task.observer) {
            self.pending.end_all(&observer);
        }
    }

    fn take_message(&mut self, message: Message) {
        match message {
            Message::Start { id, observer, socket, supervisor, reserved } => {
                let observer = Some(Rc::new(Observer::new(observer, supervisor)));
                self.tasks.insert(id, TracedTask { observer, socket, listener: None, reserved });
            }
            Message::CatchUp { id, progress, done } => {
                self.catch_up(id, progress);
                let _ = done.send(());
            }
        }
    }

    fn catch_up(&mut self, id: u64, progress: Progress) {
        // A command that writes nothing may have ended before its listener was taken.
        self.receive_listener(id);
        let Some(task) = self.tasks.get_mut(&id) else { return };
        let Some(observer) = task.observer.clone() else { return };
        if progress == Progress::ProcessesLeft {
            return self.pending.catch_up(&observer);
        }
        task.observer = None;
        self.pending.end_all(&observer);
        if progress == Progress::Abandoned {
            observer.lost_track();
        }
    }
}
