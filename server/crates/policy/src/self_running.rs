//! The files that run without the user asking for it: at a commit, or when an editor, a shell or another agent
//! opens the folder. Writing one is a way out of the sandbox. A Makefile is not among them, since the user runs that.

use std::path::{Path, PathBuf};

use crate::home;

const IN_A_PROJECT: &str = ".husky .githooks lefthook.yml lefthook.yaml lefthook.toml .lefthook.yml .lefthook.yaml \
    lefthook-local.yml .pre-commit-config.yaml mise.local.toml .mise.local.toml .config/mise.toml \
    .vscode/tasks.json .vscode/settings.json .vscode/mcp.json .devcontainer .devcontainer.json .zed/tasks.json \
    .zed/settings.json .helix .nvim.lua .nvimrc .exrc .lazy.lua .dir-locals.el .idea/watcherTasks.xml \
    .idea/workspace.xml .envrc mise.toml .mise.toml .claude/settings.json .claude/settings.local.json \
    .claude/hooks .codex .cursor/hooks.json .cursor/hooks .cursor/mcp.json .gemini/settings.json opencode.json \
    opencode.jsonc .opencode .github/hooks .windsurf/hooks.json";
const IN_THE_HOME: &str = ".profile .bashrc .bash_profile .bash_login .bash_logout .bash_aliases .zshrc .zshenv \
    .zprofile .zlogin .xprofile .gitconfig .vimrc .vim .emacs .emacs.d .tmux.conf .local/bin .cargo/bin bin \
    .config/git .config/fish .config/autostart .config/systemd .config/environment.d .config/nvim .config/helix \
    .config/zed .config/Code/User .vscode/extensions";
const IN_THE_HOME_ON_WINDOWS: [&str; 9] = [
    "AppData/Roaming/Microsoft/Windows/Start Menu/Programs/Startup",
    "Documents/PowerShell",
    "Documents/WindowsPowerShell",
    "OneDrive/Documents/PowerShell",
    "OneDrive/Documents/WindowsPowerShell",
    "AppData/Local/nvim",
    "AppData/Roaming/helix",
    "AppData/Roaming/Zed",
    "AppData/Roaming/Code/User",
];

/// The self-running files of a project in this folder, whether or not they exist.
pub(crate) fn places_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let home = home::folder().filter(|home| home.starts_with(folder));
    let on_windows = home.as_ref().map(|home| home::on_windows(home, &IN_THE_HOME_ON_WINDOWS));
    let in_home =
        home.into_iter().flat_map(|home| IN_THE_HOME.split_whitespace().map(move |name| home.join(name)));
    IN_A_PROJECT
        .split_whitespace()
        .map(|name| folder.join(name))
        .chain(in_home)
        .chain(on_windows.unwrap_or_default())
}
