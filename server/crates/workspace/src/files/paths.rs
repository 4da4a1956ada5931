//! Gives each file one name, so that permissions are checked on the file that is really touched.

use std::path::{Component, Path, PathBuf};

use pillion_process::real_path;
use pillion_text::PathStyle;

use super::platform;
use super::reach::{NamedBy, admit};
use super::spelling::{as_listed, is_within_alike};

/// How many links a path may pass through. Linux has the same limit.
const MOST_LINKS: u32 = 40;

/// Follows every symbolic link in an absolute path, dangling ones too, and spells each name as the disk does. The
/// file need not exist.
///
/// For a path that must not be touched, the result names nothing, and `check_path` says why.
pub fn resolve(path: &Path) -> PathBuf {
    resolve_for(NamedBy::Anyone, path)
}

/// `resolve`, for a path that the user has named. Its network share is within reach from then on.
pub fn resolve_chosen(path: &Path) -> PathBuf {
    resolve_for(NamedBy::User, path)
}

/// A path with its links left as they are, or one that names nothing if `resolve` would refuse it. A path from the
/// model or a project must pass through one of the two before the system is asked about it.
pub fn guarded(path: PathBuf) -> PathBuf {
    match PathStyle::NATIVE {
        PathStyle::Unix => path,
        PathStyle::Windows => walk(&mut PathBuf::new(), &path, &mut 0, NamedBy::Anyone).err().unwrap_or(path),
    }
}

fn resolve_for(named_by: NamedBy, path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    walk(&mut resolved, path, &mut 0, named_by).err().unwrap_or_else(|| as_listed(&resolved))
}

/// `resolve`, with the names spelled as they were given. It lists no folder, which some disks are slow at.
pub fn follow_links(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    walk(&mut resolved, path, &mut 0, NamedBy::Anyone).err().unwrap_or(resolved)
}

/// The error is the marked path that stands for a refused one.
fn walk(resolved: &mut PathBuf, path: &Path, links: &mut u32, named_by: NamedBy) -> Result<(), PathBuf> {
    for component in admit(path, named_by)?.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(resolved.pop()),
            Component::Prefix(_) | Component::RootDir => resolved.push(component),
            Component::Normal(_) => {
                resolved.push(component);
                if let Some(target) = link_target(resolved) {
                    *links += 1;
                    if *links > MOST_LINKS {
                        // Names nothing, so a chain that we gave up on cannot be followed later.
                        resolved.push("\0");
                        continue;
                    }
                    resolved.pop();
                    walk(resolved, &target, links, named_by)?;
                } else if let Some(name) = long_name(resolved) {
                    resolved.set_file_name(name);
                }
            }
        }
    }
    Ok(())
}

fn link_target(path: &Path) -> Option<PathBuf> {
    let target = path.read_link().ok()?;
    if PathStyle::NATIVE == PathStyle::Windows && target.to_string_lossy().starts_with(r"\\?\Volume{") {
        // A volume that is mounted on a folder has no other path than that folder's, unless it has a drive too.
        return Some(real_path(&target).unwrap_or(target)).filter(|real| real != path);
    }
    Some(target)
}

/// The name that a short one on Windows stands for, as `ENV~1` does for `.env`. The path must have no link in it.
fn long_name(path: &Path) -> Option<std::ffi::OsString> {
    let may_be_short =
        PathStyle::NATIVE == PathStyle::Windows && path.file_name()?.as_encoded_bytes().contains(&b'~');
    Some(may_be_short.then(|| real_path(path))?.ok()?.file_name()?.to_owned())
}

/// Whether a folder above a path that was once resolved has become a link since.
pub(crate) fn is_behind_link(path: &Path) -> bool {
    path.parent().is_some_and(|folder| follow_links(folder) != folder)
}

/// Stands before the two hexadecimal digits of a byte that is not UTF-8. No resolved path holds it.
const ESCAPE: &str = "/./";

/// A resolved path as text from which `path_from_text` gets it back, even if it is not UTF-8.
pub fn path_as_text(path: &Path) -> String {
    let mut text = String::new();
    for chunk in path.as_os_str().as_encoded_bytes().utf8_chunks() {
        // A name from git has slashes on Windows too, and one file must have one text.
        text += &chunk.valid().replace('/', std::path::MAIN_SEPARATOR_STR);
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

/// Expands what a shell would at the start of a path: `~`, and on Windows the drive in Git Bash's `/c/Users`.
pub fn expand_home(path: &Path) -> PathBuf {
    if let Some(on_drive) = path.to_str().and_then(|text| PathStyle::NATIVE.git_bash_drive(text)) {
        return on_drive.into();
    }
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
            && (is_wide || !folder.starts_with(project) && !is_within_alike(&follow_links(folder), project))
    };
    std::env::join_paths(std::env::split_paths(all).filter(is_outside)).unwrap_or_default()
}
