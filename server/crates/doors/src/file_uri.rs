//! Reads and writes `file:` URIs, for both protocols.

use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use pillion_text::PathStyle;
use url::Url;

/// `None` unless it names a local file, or on Windows a file on a network share.
pub fn to_path(uri: &str) -> Option<PathBuf> {
    match PathStyle::NATIVE {
        PathStyle::Unix => parse(uri)?.to_file_path().ok(),
        PathStyle::Windows => windows_path(uri).map(PathBuf::from),
    }
}

pub fn from_path(path: &Path) -> Option<String> {
    Url::from_file_path(path).ok().map(String::from)
}

fn parse(uri: &str) -> Option<Url> {
    Url::parse(uri).ok().filter(|url| url.scheme() == "file")
}

/// Editors spell a path on Windows in more ways than `Url::to_file_path` takes, and that keeps the drive's case.
fn windows_path(uri: &str) -> Option<String> {
    // The parser would drop the slashes before a server that stands in the URI's path.
    let server_in_path = uri.strip_prefix("file:////").map(|rest| rest.trim_start_matches('/'));
    let url = parse(&server_in_path.map_or_else(|| uri.to_owned(), |rest| format!("file://{rest}")))?;
    let path = percent_decode_str(url.path()).decode_utf8().ok()?;
    let whole = match (url.host_str(), path.as_bytes()) {
        (Some(server), _) => format!("//{server}{path}"),
        (None, [b'/', _, b':']) => format!("{}/", &path[1..]),
        (None, [b'/', _, b':', b'/' | b'\\', ..]) => path[1..].to_owned(),
        (None, _) => return None,
    };
    Some(PathStyle::Windows.plain(&whole).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_editors_uri_gives_the_same_path_on_windows() {
        for uri in [
            "file:///c%3A/my%20proj%C3%A9t/a.rs",
            "file:///C:/my%20proj%c3%a9t/a.rs",
            "file:///c:/my projét/a.rs#L1:2",
            "file://C:/my%20projét/a.rs",
            "file:/C:/my%20projét/a.rs",
            "file://localhost/C:/my%20projét/a.rs",
            r"file:///C:\my projét\a.rs",
            "file:///C:%5Cmy%20projét%5Ca.rs",
        ] {
            assert_eq!(windows_path(uri).as_deref(), Some(r"C:\my projét\a.rs"), "{uri}");
        }
        for uri in ["file://Server/Share/A.rs", "file:////server/share/A.rs", "file://///server/share/A.rs"] {
            assert_eq!(windows_path(uri).as_deref(), Some(r"\\server\share\A.rs"), "{uri}");
        }
        assert_eq!(windows_path("file://wsl%24/Debian/a").as_deref(), Some(r"\\wsl$\debian\a"));
        assert_eq!(windows_path("file:///d%3A").as_deref(), Some(r"D:\"));
        for uri in ["untitled:C:/a", "file:///home/a", "file:///C:a"] {
            assert_eq!(windows_path(uri), None, "{uri}");
        }
    }
}
