//! The download caches of package managers, which a command with the network may write to.

use std::path::PathBuf;

use pillion_process::Environment;

/// Each entry is the variable that moves a cache, its usual place in the home, and the writable folders in it.
/// None of these folders is on PATH or holds settings. The last two are those of macOS, which no variable moves.
const CACHES: [(&str, &str, &str); 11] = [
    ("CARGO_HOME", ".cargo", "registry git"),
    ("npm_config_cache", ".npm", "."),
    ("XDG_CACHE_HOME", ".cache", "pip uv pypoetry yarn pnpm node-gyp composer deno"),
    ("XDG_DATA_HOME", ".local/share", "pnpm/store"),
    ("GOPATH", "go", "pkg"),
    ("YARN_GLOBAL_FOLDER", ".yarn/berry", "."),
    ("BUN_INSTALL", ".bun", "install/cache"),
    ("GRADLE_USER_HOME", ".gradle", "caches"),
    ("MAVEN_USER_HOME", ".m2", "repository"),
    ("", "Library/Caches", "pip pypoetry Yarn pnpm node-gyp composer deno"),
    ("", "Library", "pnpm/store"),
];

/// The caches that exist. The most common ones are made if they are missing, since a command could not make them.
pub(super) fn caches(environment: &Environment) -> Vec<PathBuf> {
    let Some(home) = std::env::home_dir() else { return Vec::new() };
    let mut caches = Vec::new();
    for (variable, usual, names) in CACHES {
        let folder = environment.get(variable).map(PathBuf::from).filter(|path| path.is_absolute());
        let folder = folder.unwrap_or(home.join(usual));
        for name in names.split(' ') {
            let path: PathBuf = folder.join(name).components().collect();
            let is_usual =
                ["registry", "git", "pip", "uv"].contains(&name) && (usual == ".cache" || folder.exists());
            if is_usual || usual == ".npm" {
                let _ = std::fs::create_dir_all(&path);
            }
            caches.extend(path.exists().then_some(path));
        }
    }
    caches
}
