//! Finds the editors on this machine, and whether their settings mention Pillion. It runs none of them.

use std::path::{Path, PathBuf};

use super::doctor::Status;

/// Each with its programs, its folder of settings, and what to add there.
const EDITORS: [(&str, &[&str], &str, &str); 3] = [
    ("Neovim", &["nvim"], "nvim", "the lines of examples/neovim.lua to init.lua"),
    ("Helix", &["hx", "helix"], "helix", "the lines of examples/helix-languages.toml to languages.toml"),
    (
        "Zed",
        &["zed", "zeditor"],
        "zed",
        r#""agent_servers": { "Pillion": { "type": "custom", "command": "pillion", "args": ["acp"] } } to settings.json"#,
    ),
];
const DEPTH: usize = 4;

pub fn check() -> Vec<(Status, String)> {
    let settings = std::env::var_os("XDG_CONFIG_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(dirs::home_dir()?.join(".config")));
    let mut found = Vec::new();
    for (name, programs, folder, lines) in EDITORS {
        let folder = settings.clone().unwrap_or_default().join(folder);
        if let Some(file) = mention_in(&folder, DEPTH) {
            found.push((Status::Ok, format!("{name} has Pillion in {}.", file.display())));
        } else if programs.iter().any(|program| is_on_path(program)) {
            found.push((
                Status::Warning,
                format!("{name} does not know of Pillion. Add {lines} in {}.", folder.display()),
            ));
        }
    }
    if found.is_empty() {
        let any =
            "None of Neovim, Helix and Zed was found. Any editor can run `pillion lsp` or `pillion acp`.";
        found.push((Status::Warning, any.to_owned()));
    }
    if !is_on_path("pillion") {
        found.push((
            Status::Warning,
            "`pillion` is not on PATH. Put it there, or give your editor its whole path.".to_owned(),
        ));
    }
    found
}

fn is_on_path(program: &str) -> bool {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
        .any(|folder| folder.join(program).is_file())
}

fn mention_in(folder: &Path, depth: usize) -> Option<PathBuf> {
    std::fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path()).find_map(|path| {
        if path.is_dir() {
            return mention_in(&path, depth.checked_sub(1)?);
        }
        path.extension().filter(|kind| ["lua", "vim", "toml", "json"].iter().any(|known| kind == known))?;
        pillion_workspace::read_text(&path).ok()??.contains("pillion").then_some(path)
    })
}
