//! The file system that a command sees under bubblewrap, as that program's options.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::Bounds;

/// Replaced with the session's own.
const TEMPORARY: [&str; 2] = ["/tmp", "/var/tmp"];
/// What programs need, and some systems keep in `/run`.
const NEEDED: [&str; 5] =
    ["/etc/resolv.conf", "/etc/localtime", "/run/current-system", "/run/opengl-driver", "/run/wrappers"];

/// Of two for one path, the later counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Mount {
    Emptied,
    Temporary,
    Shown,
    Writable,
    ReadOnly,
    Hidden,
}

/// Each ends in a NUL.
pub(super) fn options(bounds: &Bounds, temporary: &Path, folder: &Path) -> Vec<u8> {
    let mut options = Vec::new();
    let mut add = |option: &str, paths: &[&Path]| {
        for word in option.split(' ').map(OsStr::new).chain(paths.iter().map(|path| path.as_os_str())) {
            options.extend(word.as_bytes().iter().chain(&[0]));
        }
    };
    // In a user namespace of its own, it cannot trace the session's other commands or their helpers.
    add("--unshare-user --unshare-ipc --new-session --cap-drop ALL", &[]);
    let root = Path::new("/");
    add(if bounds.writable.iter().any(|path| path == root) { "--bind" } else { "--ro-bind" }, &[root, root]);
    // Root needs no capability to write to these.
    add("--dev /dev --proc /proc --ro-bind /proc/sys /proc/sys", &[]);
    let mounts = mounts(bounds);
    for (path, mount) in mounts.iter().filter(|(path, _)| path != root) {
        match mount {
            Mount::Temporary => add("--bind", &[temporary, path]),
            Mount::Writable => add("--bind-try", &[path, path]),
            Mount::Shown | Mount::ReadOnly => add("--ro-bind-try", &[path, path]),
            // Where no device may be opened, reading this one is refused, and `grep -r` passes over it.
            Mount::Hidden if !path.is_dir() => add("--ro-bind /dev/null", &[path]),
            Mount::Emptied | Mount::Hidden => add("--tmpfs", &[path]),
        }
    }
    for (path, _) in mounts.iter().filter(|(path, mount)| *mount == Mount::Hidden && path.is_dir()) {
        add("--remount-ro", &[path]);
    }
    add("--chdir", &[folder]);
    options
}

/// Outermost first.
fn mounts(bounds: &Bounds) -> Vec<(PathBuf, Mount)> {
    let real = |path: &Path| path.canonicalize().ok();
    // A read-only socket can still be connected to: Docker's, the desktop's, the editor's.
    let runtime = std::env::var_os("XDG_RUNTIME_DIR").map(PathBuf::from);
    let with_sockets = ["/run".into(), "/var/run".into()].into_iter().chain(runtime);
    let emptied = with_sockets.filter_map(|path| Some((real(&path)?, Mount::Emptied)));
    let temporary = TEMPORARY.iter().filter_map(|path| Some((real(path.as_ref())?, Mount::Temporary)));
    let mut mounts: Vec<_> = emptied.chain(temporary).collect();

    // Under the name that PATH has, since version managers keep links there.
    let is_covered = |path: &Path| mounts.iter().any(|(cover, _)| path.starts_with(cover) && path != cover);
    let is_bound =
        |path: &Path| bounds.writable.iter().chain(&bounds.read_only).any(|bound| path.starts_with(bound));
    let programs = std::env::var_os("PATH").unwrap_or_default();
    let needed = std::env::split_paths(&programs).chain(NEEDED.map(PathBuf::from));
    let shown: Vec<_> = needed
        .filter(|path| !is_bound(path))
        .filter_map(
            |path| if is_covered(&path) { Some(path) } else { real(&path).filter(|path| is_covered(path)) },
        )
        .collect();

    let asked = [
        (&shown, Mount::Shown),
        (&bounds.writable, Mount::Writable),
        (&bounds.read_only, Mount::ReadOnly),
        (&bounds.hidden, Mount::Hidden),
    ];
    mounts.extend(
        asked.into_iter().flat_map(|(paths, mount)| paths.iter().map(move |path| (path.clone(), mount))),
    );
    mounts.sort();
    mounts.dedup();
    mounts
}
