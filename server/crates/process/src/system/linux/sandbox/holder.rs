//! The first process in a session's namespaces. Nothing inside can signal or trace it, and when it ends,
//! the kernel ends all the others.
//!
//! Its stdin is a socket to Pillion. It first sends the namespaces and the folder of their network's
//! tables. Then it answers `CHANGE_LAYERS` by doing that, and any other byte with a new socket, which is Pillion's
//! way into the network inside. If the socket closes with no `KEEP_FOLDER` sent, Pillion was killed, and the holder
//! removes the folder that its argument names.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use rustix::net::{AddressFamily, SocketType, socket};
use rustix::process::{WaitOptions, wait};
use signal_hook::consts::SIGCHLD;
use signal_hook::iterator::Signals;

use super::isolation;
use super::overlay::MountedOverlays;
use super::protocol::{CHANGE_LAYERS, KEEP_FOLDER, NAMESPACES};
use crate::system::unix::descriptors;
use crate::system::unix::helper::supervisor::GRACE;
use crate::system::unix::owned_files::remove_folder;

/// How often the holder checks whether the commands have ended, before it ends itself and so kills them.
const CHECKS: u32 = 20;

pub(super) fn hold() -> io::Result<()> {
    isolation::create_namespaces()?;
    rustix::process::setsid()?;
    let mut pillion = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    // What outlives a supervisor that was killed becomes a child of this process.
    let mut endings = Signals::new([SIGCHLD])?;
    std::thread::spawn(move || {
        endings.forever().for_each(|_| while let Ok(Some(_)) = wait(WaitOptions::NOHANG) {});
    });
    let namespaces = NAMESPACES.iter().map(|name| File::open(format!("/proc/self/ns/{name}")));
    let files = namespaces.chain([File::open("/proc/self/net")]).collect::<io::Result<Vec<_>>>()?;
    descriptors::send(&pillion, &files)?;
    drop(files);

    let mut request = [0];
    let mut overlays = MountedOverlays::default();
    while pillion.read_exact(&mut request).is_ok() && request != [KEEP_FOLDER] {
        if request == [CHANGE_LAYERS] {
            // If Pillion is gone, the next read says so.
            let _ = overlays.take_order(&mut pillion);
            continue;
        }
        let family = if request == [6] { AddressFamily::INET6 } else { AddressFamily::INET };
        let made: Vec<OwnedFd> = socket(family, SocketType::STREAM, None).into_iter().collect();
        let _ = descriptors::send(&pillion, &made);
    }
    // The supervisors have lost Pillion too, and are ending their commands.
    for _ in (0..CHECKS).take_while(|_| !is_alone()) {
        std::thread::sleep((GRACE + Duration::from_millis(200)) / CHECKS);
    }
    if let Some(temporary) = std::env::args_os().nth(2).filter(|_| request != [KEEP_FOLDER]) {
        remove_folder(Path::new(&temporary));
    }
    Ok(())
}

fn is_alone() -> bool {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_name().to_string_lossy().parse::<u32>().is_ok()).count() <= 1
}
