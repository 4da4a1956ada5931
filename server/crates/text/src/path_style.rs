//! How a system writes paths. All of it works on text, so that any system can test the ways of the others.

use std::borrow::Cow;
use std::path::Path;

/// The names that Windows opens as devices, in any folder and with any extension.
const DEVICES: [&str; 6] = ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"];
/// The devices whose names end in a digit.
const PORTS: [&str; 2] = ["COM", "LPT"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathStyle {
    Unix,
    Windows,
}

/// Why Windows has no file at a path, or would open something else for it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadPath {
    #[error("`{0}` is the name of a device on Windows")]
    Device(String),
    #[error("on Windows, that is the path of a device")]
    DevicePath,
    #[error("a drive letter needs a slash after it, as in C:/folder")]
    RelativeToDrive,
    #[error("on Windows, a name cannot have `:` in it")]
    Stream,
    #[error("on Windows, a name cannot end with a dot or a space")]
    Ending,
    #[error("on Windows, a name cannot have `{}` in it", .0.escape_debug())]
    Character(char),
}

impl PathStyle {
    /// The style of the system that this program was built for.
    pub const NATIVE: Self = if std::path::MAIN_SEPARATOR == '\\' { Self::Windows } else { Self::Unix };

    /// A path with `/` between its parts. On Unix a backslash is a letter like any other, and stays.
    pub fn slashed(self, path: &str) -> Cow<'_, str> {
        match self {
            Self::Windows if path.contains('\\') => path.replace('\\', "/").into(),
            _ => path.into(),
        }
    }

    /// Whether a path starts at a root, a drive or a share, so that no folder can be put before it.
    pub fn is_rooted(self, path: &str) -> bool {
        path.starts_with('/') || self == Self::Windows && (path.starts_with('\\') || has_drive(path))
    }

    /// One spelling for the many that Windows takes: backslashes, no `\\?\`, the drive in upper case, and a server
    /// and its share in lower case.
    pub fn plain(self, path: &str) -> Cow<'_, str> {
        if self == Self::Unix {
            return path.into();
        }
        let mut path = path.replace('/', "\\");
        if path.starts_with(r"\\?\") || path.starts_with(r"\\.\") {
            if has_drive(&path[4..]) {
                path.replace_range(..4, "");
            } else if path.get(4..8).is_some_and(|kind| kind.eq_ignore_ascii_case(r"UNC\")) {
                path.replace_range(2..8, "");
            }
        }
        if has_drive(&path) {
            path[..1].make_ascii_uppercase();
        } else if let Some(length) = self.share(&path).map(str::len) {
            path[..length].make_ascii_lowercase();
        }
        path.into()
    }

    /// The `\\server\share` that a plain path starts with.
    pub fn share(self, plain: &str) -> Option<&str> {
        let rest = plain.strip_prefix(r"\\").filter(|_| self == Self::Windows)?;
        let end = rest.match_indices('\\').nth(1).map_or(rest.len(), |(at, _)| at);
        Some(&plain[..2 + end])
    }

    /// The path on a drive that Git Bash means by one such as `/c/Users`.
    pub fn git_bash_drive(self, path: &str) -> Option<String> {
        match path.as_bytes() {
            [b'/', drive] | [b'/', drive, b'/', ..]
                if self == Self::Windows && drive.is_ascii_alphabetic() =>
            {
                Some(format!("{}:/{}", drive.to_ascii_uppercase() as char, path.get(3..).unwrap_or_default()))
            }
            _ => None,
        }
    }

    /// Checks that a path can name an ordinary file. `Character` is reported last, since only with
    /// the other faults would Windows open something, as it opens `.env` for `.env.` and `.env::$DATA`.
    pub fn check(self, path: &str) -> Result<(), BadPath> {
        if self == Self::Unix {
            return Ok(());
        }
        let path = self.plain(path);
        if [r"\\?", r"\\.", r"\??\"].iter().any(|start| path.starts_with(start)) {
            return Err(BadPath::DevicePath);
        }
        let names = match self.share(&path) {
            Some(share) => &path[share.len()..],
            None if !has_drive(&path) => &path,
            None if path[2..].starts_with('\\') => &path[2..],
            None => return Err(BadPath::RelativeToDrive),
        };
        names.split('\\').filter(|name| !matches!(*name, "." | "..")).try_for_each(check_windows_name)?;
        let forbidden = names.chars().find(|letter| *letter < ' ' || "<>\"|?*".contains(*letter));
        forbidden.map_or(Ok(()), |letter| Err(BadPath::Character(letter)))
    }
}

/// A path as people, models and git are given it: with `/` between its parts on every system.
pub fn slashed(path: &Path) -> String {
    PathStyle::NATIVE.slashed(&path.to_string_lossy()).into_owned()
}

/// A path relative to a folder if it is inside, and otherwise whole, with `/` between its parts.
pub fn name_in(folder: &Path, path: &Path) -> String {
    slashed(path.strip_prefix(folder).unwrap_or(path))
}

fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [drive, b':', ..] if drive.is_ascii_alphabetic())
}

fn check_windows_name(name: &str) -> Result<(), BadPath> {
    let stem = name.split(['.', ':']).next().unwrap_or_default().trim_end_matches(' ').to_ascii_uppercase();
    let mut port_numbers = PORTS.iter().filter_map(|port| stem.strip_prefix(port)?.parse::<char>().ok());
    if DEVICES.contains(&&*stem) || port_numbers.any(|number| "123456789¹²³".contains(number)) {
        Err(BadPath::Device(stem))
    } else if name.contains(':') {
        Err(BadPath::Stream)
    } else if name.ends_with(['.', ' ']) {
        Err(BadPath::Ending)
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::PathStyle::{Unix, Windows};
    use super::*;

    #[test]
    fn windows_has_one_spelling_for_a_path() {
        for (given, plain) in [
            ("c:/Users/é", r"C:\Users\é"),
            (r"\\?\c:\a", r"C:\a"),
            ("//./C:/a", r"C:\a"),
            (r"\\?\UNC\Server\Share\A", r"\\server\share\A"),
            ("//Server/Share", r"\\server\share"),
            (r"\\?\é", r"\\?\é"),
            ("a/b", r"a\b"),
        ] {
            assert_eq!(Windows.plain(given), plain);
            assert_eq!(Unix.plain(given), given);
        }
    }

    #[test]
    fn a_share_is_found_however_it_is_spelled() {
        for given in [r"\\host\files\a", "//HOST/files", r"/\host\files/a", r"\\.\unc\host\files\a"] {
            assert_eq!(Windows.share(&Windows.plain(given)), Some(r"\\host\files"), "{given}");
            assert_eq!(Unix.share(given), None);
        }
        assert_eq!(Windows.share(r"C:\host\files"), None);
    }

    #[test]
    fn names_that_windows_would_take_for_others_are_bad() {
        let device = |name: &str| BadPath::Device(name.to_owned());
        for (path, fault) in [
            (r"C:\a\.env.", BadPath::Ending),
            ("C:/a/.git /config", BadPath::Ending),
            ("C:/a/*/.env::$DATA", BadPath::Stream),
            (".git::$INDEX_ALLOCATION/config", BadPath::Stream),
            ("C:/a/nul", device("NUL")),
            ("//host/files/Con .tar.gz", device("CON")),
            ("com1:", device("COM1")),
            ("lpt²", device("LPT²")),
            (r"\\.\pipe\a", BadPath::DevicePath),
            (r"\\?\GLOBALROOT\Device\Mup\host\files", BadPath::DevicePath),
            (r"\??\UNC\host\files", BadPath::DevicePath),
            ("C:file", BadPath::RelativeToDrive),
            (r"\\.\C:", BadPath::RelativeToDrive),
            ("C:/what?.md", BadPath::Character('?')),
            ("a\nb", BadPath::Character('\n')),
        ] {
            assert_eq!(Windows.check(path), Err(fault), "{path}");
            assert_eq!(Unix.check(path), Ok(()));
        }
        for path in
            [r"C:\", r"\\?\C:\a", "../a/./.env", r"\a", "console.c", "com10", "a.nul", "//wsl$/Debian/a"]
        {
            assert_eq!(Windows.check(path), Ok(()), "{path}");
        }
    }

    #[test]
    fn only_windows_has_drives_and_a_second_separator() {
        assert_eq!(Windows.git_bash_drive("/c/Users/me").as_deref(), Some("C:/Users/me"));
        assert_eq!(Windows.git_bash_drive("/d").as_deref(), Some("D:/"));
        assert_eq!(Windows.git_bash_drive("/cd/a"), None);
        assert_eq!(Unix.git_bash_drive("/c/a"), None);
        assert_eq!(Windows.slashed(r"a\b"), "a/b");
        assert_eq!(Unix.slashed(r"a\b"), r"a\b");
        assert!([r"c:\a", r"\a", "/a"].iter().all(|path| Windows.is_rooted(path)));
        assert!(!Unix.is_rooted("c:/a") && !Windows.is_rooted("a/b"));
    }
}
