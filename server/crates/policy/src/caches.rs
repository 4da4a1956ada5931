//! The download caches of package managers, which a command with the network may write to.

use std::path::PathBuf;

/// What package managers write to as they fetch: the variable that moves it, its usual place, and the
/// folders in that. A command with the network may too. None of them is on PATH or holds settings.
const CACHES: [(&str, &str, &str); 9] = [
    ("CARGO_HOME", ".cargo", "registry git"),
    ("npm_config_cache", ".npm", "."),
    ("XDG_CACHE_HOME", ".cache", "pip uv pypoetry yarn pnpm node-gyp composer deno"),
    ("XDG_DATA_HOME", ".local/share", "pnpm/store"),
    ("GOPATH", "go", "pkg"),
    ("YARN_GLOBAL_FOLDER", ".yarn/berry", "."),
    ("BUN_INSTALL", ".bun", "install/cache"),
    ("GRADLE_USER_HOME", ".gradle", "caches"),
    ("MAVEN_USER_HOME", ".m2", "repository"),
];

/// A cache that is missing is made, since a command could not.
pub(super) fn caches() -> Vec<PathBuf> {
    let Some(home) = std::env::home_dir() else { return Vec::new() };
    let mut caches = Vec::new();
    for (variable, usual, names) in CACHES {
        let folder = std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
        let folder = folder.unwrap_or(home.join(usual));
        for name in names.split(' ') {
            let path: PathBuf = folder.join(name).components().collect();
            let is_usual =
                ["registry", "git"].contains(&name) && folder.exists() || ["pip", "uv"].contains(&name);
            if is_usual || usual == ".npm" {
                let _ = std::fs::create_dir_all(&path);
            }
            caches.extend(path.exists().then_some(path));
        }
    }
    caches
}
