//! Recognizes the files in which package managers pin their versions.

use std::path::Path;

const NAMES: [&str; 7] = [
    "package-lock.json",
    "npm-shrinkwrap.json",
    "packages.lock.json",
    "pnpm-lock.yaml",
    "go.sum",
    "go.work.sum",
    "Package.resolved",
];
const EXTENSIONS: [&str; 3] = ["lock", "lockb", "lockfile"];

pub fn is_lock_file(path: &Path) -> bool {
    NAMES.iter().any(|name| path.ends_with(name))
        || path.extension().is_some_and(|extension| EXTENSIONS.iter().any(|lock| extension == *lock))
}
