//! Tells whether a file is on a disk that other machines may be using too.

use std::io;
use std::path::Path;

/// The kinds of file system that `statfs` names so: NFS, SMB in three versions, AFS in two, Coda, Ceph,
/// 9P, GFS2, OCFS2, Lustre, GPFS, and FUSE, behind which stand sshfs, GlusterFS and virtiofs.
const SHARED_KINDS: [u32; 14] = [
    0x6969,
    0x517b,
    0xff53_4d42,
    0xfe53_4d42,
    0x5346_414f,
    0x6b41_4653,
    0x7375_7245,
    0x00c3_6400,
    0x0102_1997,
    0x0116_1970,
    0x7461_636f,
    0x0bd0_0bd0,
    0x4750_4653,
    0x6573_5546,
];

pub fn is_on_network(path: &Path) -> io::Result<bool> {
    Ok(SHARED_KINDS.contains(&(rustix::fs::statfs(path)?.f_type as u32)))
}
