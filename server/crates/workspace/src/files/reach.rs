//! Keeps Pillion from the paths that Windows takes for something else: a device, another file, or a server.
//!
//! Even a look at `\\server\share` logs in to that server as the user. So `resolve` puts a mark before such a path,
//! with which every call to the system fails, and `check_path` says why. On Unix no path is refused.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use pillion_text::{BadPath, PathStyle};

use crate::error::Refusal;

/// The standard library passes no path with this character to the system.
const MARK: &str = "\0";

/// The network shares on which the user has named a path. They are logged in to those already.
static CHOSEN_SHARES: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

#[derive(Clone, Copy, PartialEq)]
pub(super) enum NamedBy {
    /// The user, through their editor, their command line or their own settings.
    User,
    /// The model, a project's file, or a source that is not known.
    Anyone,
}

/// Checks that a path can name an ordinary file, and is on no network share that the user has not chosen.
pub fn check_path(path: &Path) -> Result<(), Refusal> {
    match PathStyle::NATIVE {
        PathStyle::Unix => Ok(()),
        style => check(style, unmarked(&path.to_string_lossy()), &CHOSEN_SHARES.lock()),
    }
}

fn check(style: PathStyle, path: &str, chosen: &BTreeSet<String>) -> Result<(), Refusal> {
    let form = style.check(path);
    match style.share(&style.plain(path)) {
        Some(share) if form != Err(BadPath::DevicePath) && !chosen.contains(share) => {
            Err(Refusal::Share(share.replace('\\', "/")))
        }
        _ => Ok(form?),
    }
}

/// Notes that the user has named this path, so that its network share is within reach if it is on one.
pub fn reach_share_of(path: &Path) {
    let style = PathStyle::NATIVE;
    CHOSEN_SHARES
        .lock()
        .extend(style.share(&style.plain(unmarked(&path.to_string_lossy()))).map(str::to_owned));
}

/// A path in its plain spelling if the system may be asked about it, and otherwise the path with the mark.
pub(super) fn admit(path: &Path, named_by: NamedBy) -> Result<Cow<'_, Path>, PathBuf> {
    let style = PathStyle::NATIVE;
    if style == PathStyle::Unix {
        return Ok(path.into());
    }
    let text = path.to_string_lossy();
    let plain = style.plain(unmarked(&text));
    if named_by == NamedBy::User {
        reach_share_of(path);
    }
    let path = if path.to_str().is_some() { Path::new(&*plain) } else { path };
    match check_path(path) {
        Err(refusal) if refusal.reaches_elsewhere() => {
            Err(OsString::from_iter([MARK.as_ref(), path.as_os_str()]).into())
        }
        _ => Ok(path.to_owned().into()),
    }
}

/// The text of a path without the mark of a refused one.
pub(crate) fn unmarked(path: &str) -> &str {
    path.trim_start_matches(MARK)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_chosen_share_is_within_reach() {
        let chosen = BTreeSet::from([r"\\work\code".to_owned()]);
        let on_windows = |path| check(PathStyle::Windows, path, &chosen);
        assert_eq!(on_windows("//Work/Code/a.rs"), Ok(()));
        assert_eq!(on_windows(r"\\?\UNC\work\code\a.rs"), Ok(()));
        assert_eq!(on_windows(r"\\work\pipe\a"), Err(Refusal::Share("//work/pipe".into())));
        assert_eq!(on_windows(r"\\other\code\*"), Err(Refusal::Share("//other/code".into())));
        assert_eq!(on_windows(r"\\work\code\.env."), Err(BadPath::Ending.into()));
        assert_eq!(on_windows(r"\\.\pipe\a"), Err(BadPath::DevicePath.into()));
        assert_eq!(check(PathStyle::Unix, "//other/code", &chosen), Ok(()));
    }
}
