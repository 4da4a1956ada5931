//! What Pillion itself says to the model.

use pillion_workspace::Workspace;

use crate::settings::{Level, Permissions, Settings};
use crate::{Mode, Model, policy};

const MOST_INSTRUCTION_CHARACTERS: usize = 32_000;

/// Written once for each epoch and then replayed unchanged, so that providers can cache it.
pub(crate) fn system(
    workspace: &Workspace,
    settings: &Settings,
    model: &Model,
    mode: Mode,
    instructions: Option<&str>,
) -> String {
    let mut prompt = format!(
        "{}\n# Here\nWorkspace: {}\nSystem: {}\nDate: {}\n{}\n",
        include_str!("system.md").replace("{edit}", model.edit_tool.name()),
        workspace.root().display(),
        std::env::consts::OS,
        jiff::ZonedDateTime::now().date(),
        mode_note(mode),
    );
    if model.facts.tools == Some(false) {
        prompt += "You have none of those tools here. Answer from what the user shows you.\n";
    }
    if settings.sandbox.level != Level::Off && settings.sandbox.wrapper.is_empty() {
        let workspace = if settings.sandbox.level == Level::ReadOnly { "" } else { "the workspace and " };
        let network =
            if settings.sandbox.network { "" } else { ", and reach only each other over the network" };
        prompt += &format!("Commands run in a sandbox: they write only to {workspace}$TMPDIR{network}.\n");
    }
    if !settings.permissions.env_keys.is_empty() {
        prompt += &format!("Variables for `env_keys`: {}\n", settings.permissions.env_keys.join(", "));
    }
    add_instructions(&mut prompt, instructions);
    prompt
}

/// For the one request of an inline edit.
pub(crate) fn inline_system(instructions: Option<&str>) -> String {
    let mut prompt = include_str!("inline.md").to_owned();
    add_instructions(&mut prompt, instructions);
    prompt
}

fn add_instructions(prompt: &mut String, instructions: Option<&str>) {
    let Some(instructions) = instructions else { return };
    let instructions = pillion_text::to_lf(instructions.trim());
    *prompt += "\n# The project's instructions (AGENTS.md)\n";
    prompt.extend(instructions.chars().take(MOST_INSTRUCTION_CHARACTERS));
    if instructions.chars().nth(MOST_INSTRUCTION_CHARACTERS).is_some() {
        *prompt += "\n[Cut here. Read the file for the rest.]";
    }
}

/// The project's `AGENTS.md`, if it has one.
pub(crate) fn instructions(
    workspace: &Workspace,
    permissions: &Permissions,
) -> Result<Option<String>, String> {
    let path = workspace.resolve("AGENTS.md");
    // A link could name any file of the user's.
    if path.exists()
        && (!path.starts_with(workspace.root()) || policy::hides(permissions, workspace.root(), &path, None))
    {
        return Err("AGENTS.md is not used: it leads to a file that the model may not read.".to_owned());
    }
    pillion_workspace::read_text(&path).map_err(|error| format!("AGENTS.md is not used: {error}."))
}

pub(crate) fn mode_note(mode: Mode) -> String {
    let meaning = match mode {
        Mode::Plan => {
            "You can read and search, but not edit, and only read-only commands such as `git log` run. Answer, or give a plan."
        }
        Mode::Suggest => "The user reviews your edits and approves your commands.",
        Mode::AutoEdit => "Your edits are applied; the user approves your commands.",
        Mode::FullAuto => "Your edits and commands go ahead without approval, so take care.",
    };
    format!("Mode: {}. {meaning}", mode.name())
}

pub(crate) fn tagged(note: &str) -> String {
    format!("<pillion>\n{note}\n</pillion>")
}
