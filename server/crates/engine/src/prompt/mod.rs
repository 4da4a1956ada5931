//! What Pillion itself says to the model.

mod shell;

use pillion_config::Config;
use pillion_policy::Level;
use pillion_process::SANDBOX_KINDS;
use pillion_protocol::Mode;
use pillion_workspace::Workspace;

use self::shell::shell_line;
pub(crate) use self::shell::temporary_folder;
use crate::Model;
use crate::services::library::Section;

pub(crate) const NO_SANDBOX: &str =
    "There is no sandbox here. Commands have the network and all of the user's files, so take care.";

/// The system prompt. It is written once for each epoch and then replayed unchanged, so that providers can cache it.
pub(crate) fn system(
    workspace: &Workspace,
    settings: &Config,
    model: &Model,
    mode: Mode,
    sections: &[Section],
) -> String {
    let mut prompt = format!(
        "{}\nWorkspace: {}\nSystem: {}\n{}{}\n",
        include_str!("system.md").replace("{edit}", model.edit_tool.name()),
        pillion_text::slashed(workspace.root()),
        std::env::consts::OS,
        shell_line(settings),
        mode_note(mode),
    );
    if model.facts.tools == Some(false) {
        prompt += "You have none of those tools here. Answer from what the user shows you.\n";
    }
    let wants_sandbox = settings.sandbox.level != Level::Off && settings.sandbox.wrapper.is_empty();
    if wants_sandbox && SANDBOX_KINDS.is_empty() {
        prompt += &format!("{NO_SANDBOX}\n");
    } else if wants_sandbox {
        let workspace = if settings.sandbox.level == Level::ReadOnly { "" } else { "the workspace and " };
        let temporary = temporary_folder(settings);
        let network =
            if settings.sandbox.network { "" } else { ", and reach only each other over the network" };
        prompt += &format!(
            "Unless you are told otherwise, commands run in a sandbox: they write only to {workspace}{temporary}{network}.\n"
        );
    }
    if !settings.permissions.env_keys.is_empty() {
        prompt += &format!("Variables for `env_keys`: {}\n", settings.permissions.env_keys.join(", "));
    }
    prompt.extend(sections.iter().map(Section::in_prompt));
    prompt
}

/// The system prompt of an inline edit.
pub(crate) fn inline_system(instructions: &[Section]) -> String {
    instructions
        .iter()
        .fold(include_str!("inline.md").to_owned(), |prompt, section| prompt + &section.in_prompt())
}

pub(crate) fn mode_note(mode: Mode) -> String {
    let meaning = match mode {
        Mode::Plan => {
            "You can read and search, but not edit, and only read-only commands such as `git log` run. Answer, or write a plan, and then call `plan` if you have it."
        }
        Mode::Suggest => "The user reviews your edits and approves your commands.",
        Mode::AutoEdit => "Your edits are applied; the user approves your commands.",
        Mode::FullAuto => "Your edits and commands go ahead without approval, so take care.",
    };
    format!("Mode: {}. {meaning}", mode.name())
}

/// A command's output as it may stand in a note, whose end it must not be able to feign.
pub(crate) fn inside_note(output: &str) -> String {
    output.replace("</pillion>", "<\\/pillion>")
}

pub(crate) fn tagged(note: &str) -> String {
    format!("<pillion>\n{note}\n</pillion>")
}
