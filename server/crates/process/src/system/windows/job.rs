//! A job object, which holds a process and all that it starts.
//!
//! No process can leave the job, and Windows ends them all when the job's handle closes. That happens however
//! Pillion dies, so a command needs no supervisor here.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::os::windows::ffi::OsStringExt;
use std::os::windows::io::{AsRawHandle, BorrowedHandle, OwnedHandle};
use std::path::PathBuf;
use std::ptr::{null, null_mut};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use windows_sys::Win32::Foundation::WAIT_TIMEOUT;
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION,
    JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectBasicProcessIdList,
    JobObjectExtendedLimitInformation, QueryInformationJobObject, SetInformationJobObject,
    TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{
    GetProcessId, OpenProcess, PROCESS_QUERY_LIMITED_INFORMATION, PROCESS_SYNCHRONIZE,
    QueryFullProcessImageNameW, WaitForSingleObject,
};

use super::calls::{check, own};

/// The exit code of a process that Pillion has ended.
const STOPPED: u32 = 1;

/// These outlast a command without being a server of its own: its console, and the helpers of Microsoft's compilers.
const HELPERS: [&str; 4] = ["conhost.exe", "mspdbsrv.exe", "vctip.exe", "VBCSCompiler.exe"];

/// The jobs that are open, by the id of the process that each began with.
static JOBS: Mutex<BTreeMap<u32, Weak<Job>>> = Mutex::new(BTreeMap::new());

pub(super) struct Job {
    handle: OwnedHandle,
    pub first_process: u32,
}

/// `JOBOBJECT_BASIC_PROCESS_ID_LIST`, with room for its ids. Those that do not fit are left out.
#[repr(C)]
struct ProcessList {
    assigned: u32,
    listed: u32,
    ids: [usize; 1024],
}

impl Job {
    /// The process must be suspended still, so that it has started no other.
    pub fn around(process: BorrowedHandle) -> io::Result<Arc<Self>> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        // Nobody is there to close the dialog that a crash would open.
        limits.BasicLimitInformation.LimitFlags =
            JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
        let size = size_of_val(&limits) as u32;
        // SAFETY: the job's handle is new, and `limits` is the structure of that class.
        let job = unsafe {
            let handle = own(CreateJobObjectW(null(), null()))?;
            let class = JobObjectExtendedLimitInformation;
            check(SetInformationJobObject(handle.as_raw_handle(), class, (&raw const limits).cast(), size))?;
            check(AssignProcessToJobObject(handle.as_raw_handle(), process.as_raw_handle()))?;
            Arc::new(Self { handle, first_process: GetProcessId(process.as_raw_handle()) })
        };
        let mut jobs = JOBS.lock();
        jobs.retain(|_, job| job.strong_count() > 0);
        jobs.insert(job.first_process, Arc::downgrade(&job));
        Ok(job)
    }

    pub fn that_began_with(process: u32) -> Option<Arc<Self>> {
        JOBS.lock().get(&process)?.upgrade()
    }

    /// Windows has no signal that asks a process to end, so this kills them all.
    pub fn end(&self) {
        // SAFETY: the handle is a job's.
        unsafe { TerminateJobObject(self.handle.as_raw_handle(), STOPPED) };
    }

    pub fn processes(&self) -> Vec<u32> {
        let mut list = ProcessList { assigned: 0, listed: 0, ids: [0; _] };
        let size = size_of_val(&list) as u32;
        let class = JobObjectBasicProcessIdList;
        // SAFETY: the call fills at most the list.
        unsafe {
            QueryInformationJobObject(
                self.handle.as_raw_handle(),
                class,
                (&raw mut list).cast(),
                size,
                null_mut(),
            )
        };
        list.ids.iter().take(list.listed as usize).map(|id| *id as u32).collect()
    }

    /// Whether any of the command's own processes still runs.
    pub fn is_busy(&self) -> bool {
        self.processes().into_iter().any(is_running_program)
    }
}

fn is_running_program(id: u32) -> bool {
    let mut path = [0; 1024];
    let mut length = path.len() as u32;
    // SAFETY: the handle is new, and the call fills at most `length` units of the path.
    unsafe {
        let Ok(process) = own(OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_SYNCHRONIZE, 0, id))
        else {
            return false;
        };
        let is_named =
            QueryFullProcessImageNameW(process.as_raw_handle(), 0, path.as_mut_ptr(), &mut length) != 0;
        let path = PathBuf::from(OsString::from_wide(&path[..if is_named { length as usize } else { 0 }]));
        let is_helper = HELPERS
            .iter()
            .any(|helper| path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(helper)));
        !is_helper && WaitForSingleObject(process.as_raw_handle(), 0) == WAIT_TIMEOUT
    }
}
