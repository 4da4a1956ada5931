//! Converts between URIs and paths.

use std::path::{Path, PathBuf};

use serde_json::Value;
use tower_lsp_server::ls_types::Uri;

/// `None` unless it names a local file. `Uri::to_file_path` would take `untitled:x` for one.
pub fn to_path(uri: &Uri) -> Option<PathBuf> {
    crate::file_uri::to_path(uri.as_str())
}

pub fn from_path(path: &Path) -> Option<Uri> {
    escaped(&crate::file_uri::from_path(path)?).parse().ok()
}

/// Editors leave characters such as `[` unescaped, and the strict parser of `ls_types` would drop the
/// whole message. This escapes them in the places where params hold a URI.
pub fn repair(params: &mut Value) {
    match params {
        Value::Object(fields) => {
            for (name, value) in fields {
                match value {
                    Value::String(uri) if matches!(name.as_str(), "uri" | "rootUri" | "href") => {
                        *uri = escaped(uri)
                    }
                    other => repair(other),
                }
            }
        }
        Value::Array(items) => items.iter_mut().for_each(repair),
        _ => {}
    }
}

fn escaped(uri: &str) -> String {
    let bytes = uri.as_bytes();
    let mut escaped = String::with_capacity(uri.len());
    for (at, &byte) in bytes.iter().enumerate() {
        let is_escape = byte == b'%'
            && bytes.get(at + 1..at + 3).is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit));
        if is_escape || byte.is_ascii_alphanumeric() || b"-._~:/?#@!$&'()*+,;=".contains(&byte) {
            escaped.push(byte as char);
        } else {
            escaped += &format!("%{byte:02X}");
        }
    }
    escaped
}
