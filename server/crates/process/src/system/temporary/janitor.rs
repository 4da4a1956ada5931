//! The process that removes the temporary folders of sessions that have no sandbox running, however Pillion ends.
//!
//! Its stdin is a pipe from Pillion, which carries the folders' paths. Each is a line of JSON.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{self, BufRead, Write};
use std::path::Path;
use std::process::{Child, Stdio};

use parking_lot::Mutex;

use crate::system::os::owned_files::remove_folder;
use crate::system::os::role;

pub(crate) const ROLE: &str = "__janitor";

/// There is one janitor, which starts when the first folder is handed to it.
static JANITOR: Mutex<Option<Child>> = Mutex::new(None);

pub(super) fn hand_over(folder: &Path) -> io::Result<()> {
    let mut janitor = JANITOR.lock();
    janitor.take_if(|process| !matches!(process.try_wait(), Ok(None)));
    if janitor.is_none() {
        *janitor = Some(start()?);
    }
    let line = serde_json::to_string(folder.as_os_str())? + "\n";
    let paths = janitor.as_mut().and_then(|process| process.stdin.as_mut());
    paths.ok_or(io::ErrorKind::BrokenPipe)?.write_all(line.as_bytes())
}

fn start() -> io::Result<Child> {
    let mut command = role::command_apart(ROLE)?;
    command.envs(std::env::var_os("PILLION_HOME").map(|home| ("PILLION_HOME", home)));
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
}

/// This runs in the janitor.
pub(crate) fn remove_folders_at_end() {
    let lines = io::stdin().lock().lines().map_while(Result::ok);
    let folders: BTreeSet<OsString> = lines.filter_map(|line| serde_json::from_str(&line).ok()).collect();
    folders.iter().for_each(|folder| remove_folder(folder.as_ref()));
}
