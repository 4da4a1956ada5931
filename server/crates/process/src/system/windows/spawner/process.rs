//! A process in a job, and the thread that waits for the end of both.

use std::io;
use std::os::windows::io::{AsHandle, AsRawHandle, OwnedHandle};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use tokio::sync::mpsc;
use windows_sys::Win32::Foundation::{HANDLE, NTSTATUS};
use windows_sys::Win32::System::Threading::{
    GetExitCodeProcess, INFINITE, TerminateProcess, WaitForSingleObject,
};

use super::console::Console;
use super::streams::OutputEnd;
use crate::spawner::{Exit, Process};
use crate::system::windows::job::Job;

/// How long a process may outlive its command before it counts as left running.
const LEFTOVER_GRACE: Duration = Duration::from_millis(100);
const LEFTOVER_POLL_INTERVAL: Duration = Duration::from_millis(50);
/// How long the rest of the output may take to arrive once no process is left.
const LAST_OUTPUT_LIMIT: Duration = Duration::from_secs(5);

// The standard library does not give out a child's first thread, which `ResumeThread` would need.
windows_link::link!("ntdll.dll" "system" fn NtResumeProcess(process: HANDLE) -> NTSTATUS);

pub(super) struct JobProcess {
    job: Arc<Job>,
    process: Arc<OwnedHandle>,
    exits: mpsc::UnboundedReceiver<Exit>,
}

impl JobProcess {
    /// `process` was created suspended, and runs from `begin` on.
    pub fn adopt(
        process: OwnedHandle,
        output: OutputEnd,
        console: Option<Arc<Console>>,
    ) -> io::Result<Box<Self>> {
        let job = Job::around(process.as_handle()).inspect_err(|_| {
            // SAFETY: the handle is a process's.
            unsafe { TerminateProcess(process.as_raw_handle(), 1) };
        })?;
        let (sender, exits) = mpsc::unbounded_channel();
        let adopted = Box::new(Self { job, process: Arc::new(process), exits });
        let watch = Watch { job: adopted.job.clone(), process: adopted.process.clone(), output, console };
        std::thread::Builder::new().spawn(move || watch.until_gone(&sender))?;
        Ok(adopted)
    }
}

impl Process for JobProcess {
    fn id(&self) -> Option<u32> {
        Some(self.job.first_process)
    }

    fn begin(&mut self) -> BoxFuture<'_, ()> {
        // SAFETY: the handle is a process's.
        if unsafe { NtResumeProcess(self.process.as_raw_handle()) } < 0 {
            self.stop();
        }
        Box::pin(async {})
    }

    fn poll_exit(&mut self, context: &mut Context) -> Poll<Option<Exit>> {
        self.exits.poll_recv(context)
    }

    fn stop(&mut self) {
        self.job.end();
    }

    fn reap(&mut self) -> BoxFuture<'_, ()> {
        self.stop();
        Box::pin(async {})
    }
}

impl Drop for JobProcess {
    fn drop(&mut self) {
        self.stop();
    }
}

struct Watch {
    job: Arc<Job>,
    process: Arc<OwnedHandle>,
    output: OutputEnd,
    console: Option<Arc<Console>>,
}

impl Watch {
    /// Sends the first process's `Exit`, and returns when the job is empty and its output is all read.
    fn until_gone(self, exits: &mpsc::UnboundedSender<Exit>) {
        let mut code = 0;
        // SAFETY: the handle is a process's.
        unsafe {
            WaitForSingleObject(self.process.as_raw_handle(), INFINITE);
            GetExitCodeProcess(self.process.as_raw_handle(), &mut code);
        }
        let ended_at = Instant::now();
        while self.job.is_busy() && ended_at.elapsed() < LEFTOVER_GRACE {
            std::thread::sleep(Duration::from_millis(1));
        }
        let exit = Exit { exit_code: Some(code as i32), signal: None, leftovers: self.job.is_busy() };
        if exit.leftovers {
            let _ = exits.send(exit);
            while self.job.is_busy() {
                std::thread::sleep(LEFTOVER_POLL_INTERVAL);
            }
            self.finish_output();
        } else {
            self.finish_output();
            let _ = exits.send(exit);
        }
    }

    fn finish_output(&self) {
        match &self.console {
            // A pseudo-console draws its last frame as it closes.
            Some(console) => console.close(),
            // The hidden console's own process, or a compiler's helper, may hold the pipe.
            None => self.job.end(),
        }
        self.output.wait(LAST_OUTPUT_LIMIT);
    }
}
