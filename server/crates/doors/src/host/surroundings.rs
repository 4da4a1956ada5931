//! What a process has once, and cannot have for each of its clients: its home, its container, and the variables that
//! the libraries for HTTP and TLS read by themselves. A prompt runs only in a process that has the same as its sender.

use pillion_config::folders::Folders;
use pillion_process::Environment;
use pillion_process::system::{HOME_VARIABLE, background};
use pillion_text::stable_hash;

const MUST_MATCH: [&str; 13] = [
    HOME_VARIABLE,
    "HTTPS_PROXY",
    "https_proxy",
    "HTTP_PROXY",
    "http_proxy",
    "ALL_PROXY",
    "all_proxy",
    "NO_PROXY",
    "no_proxy",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "PILLION_OFFLINE",
    "PILLION_CHATGPT_ISSUER",
];

/// A host gets these from the editor that starts it, for its own folders, its log and its own calls of git.
const ALSO_PASSED: [&str; 7] =
    ["HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "PATH", "TZ", "PILLION_LOG", "RUST_BACKTRACE"];

/// A hash, since a proxy's address may hold a password.
pub fn digest(folders: &Folders, environment: &Environment) -> String {
    let values = MUST_MATCH.map(|name| environment.get(name));
    stable_hash(
        format!("{values:?} {:?} {}", folders.settings_file(), background::machine_identity()).as_bytes(),
    )
}

/// All the variables that a host is started with. None is a key.
pub fn of_host(folders: &Folders, environment: &Environment) -> Environment {
    let passed =
        MUST_MATCH.into_iter().chain(ALSO_PASSED).filter_map(|name| Some((name, environment.get(name)?)));
    // It may be relative to the editor's folder, which is not the host's.
    let home = environment.text("PILLION_HOME").map(|_| ("PILLION_HOME", folders.data_folder().as_os_str()));
    passed.chain(home).collect()
}
