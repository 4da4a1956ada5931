//! A scratch project on exFAT, through FUSE. That disk ignores case, has no modes, links or lasting inodes, and
//! keeps whole seconds.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use pillion_testkit::Scratch;

/// Mounts a new disk, and unmounts it when its input closes, which happens however the test ends. A loop device that
/// is detached while in use is freed with the mount.
const MOUNT: &str = r#"set -e; trap '' INT TERM HUP PIPE; PATH=$PATH:/usr/sbin:/sbin
    mkdir disk; truncate -s 32M image; mkfs.exfat image >/dev/null
    device=$(losetup --find --show image)
    mount.exfat-fuse "$device" disk >/dev/null 2>&1 || failed=1
    losetup --detach "$device"; [ -z "$failed" ]
    echo mounted || true; read -r _ || true; umount --lazy disk"#;

/// Without this rule, every command on such a disk asks.
pub const ANY_COMMAND: &str = "permissions.allow = ['shell(*)']";

pub struct Exfat {
    scratch: Scratch,
    mounter: Child,
}

impl Exfat {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let mut scratch = Scratch::with(&[]);
        let mut mount = Command::new("sh");
        mount.args(["-c", MOUNT]).current_dir(&scratch.top).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut mounter = mount.spawn().unwrap();
        let said = BufReader::new(mounter.stdout.take().unwrap()).lines().next().and_then(Result::ok);
        scratch.project = scratch.top.join("disk/My projét");
        let disk = Self { scratch, mounter };
        assert_eq!(
            said.as_deref(),
            Some("mounted"),
            "this needs root, a loop device, exfat-fuse and exfatprogs"
        );
        std::fs::create_dir(&disk.project).unwrap();
        disk.configure(ANY_COMMAND);
        files.iter().for_each(|(name, text)| disk.write(name, text));
        disk
    }

    pub fn in_git(self) -> Self {
        for command in ["init -q -b main", "add .", "commit -qm first"] {
            self.git(command);
        }
        self
    }

    /// Each file as `NAME: TEXT`, with its name as the disk lists it.
    pub fn files(&self) -> Vec<String> {
        let files = self.snapshot().into_iter().filter(|(_, content)| content != "folder");
        files.map(|(name, _)| format!("{name}: {}", self.read(&name).trim_end())).collect()
    }
}

impl std::ops::Deref for Exfat {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.scratch
    }
}

impl Drop for Exfat {
    fn drop(&mut self) {
        // This closes its input first.
        let _ = self.mounter.wait();
    }
}
