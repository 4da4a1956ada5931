//! Finds the editors on this machine, and whether they know of Pillion. It runs none of them.

use std::path::{Path, PathBuf};

use super::finding::Status;
use crate::cli::shared::editor_paths::{find_program, settings_folder};

const DEPTH: usize = 4;

struct Editor {
    name: &'static str,
    programs: &'static [&'static str],
    /// The file or folder that shows that it has Pillion.
    evidence: fn() -> Option<PathBuf>,
    cure: &'static str,
}

const EDITORS: [Editor; 4] = [
    Editor {
        name: "VS Code",
        programs: &["code", "codium", "code-server"],
        evidence: vscode_extension,
        cure: "Install the extension, as docs/vscode.md shows.",
    },
    Editor {
        name: "Neovim",
        programs: &["nvim"],
        evidence: || mention_in(&settings_folder("nvim"), DEPTH),
        cure: "Install the plugin, as docs/neovim.md shows.",
    },
    Editor {
        name: "Helix",
        programs: &["hx", "helix"],
        evidence: || mentioning(settings_folder("helix").join("languages.toml")),
        cure: "`pillion setup helix` prints what to add.",
    },
    Editor {
        name: "Zed",
        programs: &["zed", "zeditor"],
        evidence: || mentioning(settings_folder("zed").join("settings.json")),
        cure: "`pillion setup zed` prints what to add.",
    },
];

pub fn check() -> Vec<(Status, String)> {
    let mut found = Vec::new();
    for Editor { name, programs, evidence, cure } in EDITORS {
        if let Some(file) = evidence() {
            found.push((Status::Ok, format!("{name} has Pillion in {}.", file.display())));
        } else if programs.iter().copied().any(|program| find_program(program).is_some()) {
            found.push((Status::Warning, format!("{name} does not know of Pillion. {cure}")));
        }
    }
    if found.is_empty() {
        let any = "No editor was found. See docs/vscode.md or docs/neovim.md, or run `pillion setup helix` or \
                   `pillion setup zed`. Any other can run `pillion lsp` or `pillion acp`.";
        found.push((Status::Warning, any.to_owned()));
    }
    if find_program("pillion").is_none() {
        found.push((
            Status::Warning,
            "`pillion` is not on PATH. Put it there, or give your editor its whole path.".to_owned(),
        ));
    }
    found
}

fn vscode_extension() -> Option<PathBuf> {
    let home = dirs::home_dir()?;
    let folders = [".vscode", ".vscode-oss", ".vscode-server", ".local/share/code-server"];
    folders.iter().find_map(|folder| mentioning(home.join(folder).join("extensions/extensions.json")))
}

fn mentioning(file: PathBuf) -> Option<PathBuf> {
    pillion_workspace::read_text(&file).ok()??.contains("pillion").then_some(file)
}

fn mention_in(folder: &Path, depth: usize) -> Option<PathBuf> {
    std::fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path()).find_map(|path| {
        if path.is_dir() {
            return mention_in(&path, depth.checked_sub(1)?);
        }
        path.extension().filter(|kind| ["lua", "vim", "toml", "json"].iter().any(|known| kind == known))?;
        mentioning(path)
    })
}
