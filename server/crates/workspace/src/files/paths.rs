//! Gives each file one name, so that permissions are checked on the file that is really touched.

use std::path::{Component, Path, PathBuf};

use super::platform;

/// How many links a path may pass through. Linux has the same limit.
const MOST_LINKS: u32 = 40;

/// Follows every symbolic link in an absolute path, dangling ones too. The file need not exist.
pub fn resolve(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    walk(&mut resolved, path, &mut 0);
    resolved
}

fn walk(resolved: &mut PathBuf, path: &Path, links: &mut u32) {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(resolved.pop()),
            _ => {
                resolved.push(component);
                if let Ok(target) = resolved.read_link() {
                    *links += 1;
                    if *links > MOST_LINKS {
                        // Names nothing, so a chain that we gave up on cannot be followed later.
                        resolved.push("\0");
                        continue;
                    }
                    resolved.pop();
                    walk(resolved, &target, links);
                }
            }
        }
    }
}

/// Whether a folder above a path that was once resolved has become a link since.
pub(crate) fn is_behind_link(path: &Path) -> bool {
    path.parent().is_some_and(|folder| resolve(folder) != folder)
}

/// Stands before the two hexadecimal digits of a byte that is not UTF-8. No resolved path holds it.
const ESCAPE: &str = "/./";

/// A resolved path as text from which `path_from_text` gets it back, even if it is not UTF-8.
pub fn path_as_text(path: &Path) -> String {
    let mut text = String::new();
    for chunk in path.as_os_str().as_encoded_bytes().utf8_chunks() {
        text += chunk.valid();
        text.extend(chunk.invalid().iter().map(|byte| format!("{ESCAPE}{byte:02x}")));
    }
    text
}

pub fn path_from_text(text: &str) -> PathBuf {
    let mut parts = text.split(ESCAPE);
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for (digits, rest) in parts.filter_map(|part| part.split_at_checked(2)) {
        bytes.extend(u8::from_str_radix(digits, 16).into_iter().chain(rest.bytes()));
    }
    platform::path_of(&bytes).to_owned()
}

pub fn expand_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}

/// PATH without the folders in which a project could put programs of its own.
pub(crate) fn path_outside(project: &Path) -> std::ffi::OsString {
    search_path_outside(&std::env::var_os("PATH").unwrap_or_default(), project)
}

/// A search path such as PATH, without the folders in which a project could put programs of its own.
pub fn search_path_outside(all: &std::ffi::OsStr, project: &Path) -> std::ffi::OsString {
    // Were the project the home folder or above, that would leave out the user's own programs, or all.
    let is_wide = std::env::home_dir().is_some_and(|home| home.starts_with(project));
    let is_outside = |folder: &PathBuf| {
        folder.is_absolute()
            && (is_wide || !folder.starts_with(project) && !resolve(folder).starts_with(project))
    };
    std::env::join_paths(std::env::split_paths(all).filter(is_outside)).unwrap_or_default()
}
