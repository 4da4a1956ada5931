//! What single editors need beyond the specification. Only this module knows editors by name, and the rest of
//! the door asks for a behaviour.

pub mod helix;
pub mod neovim;
pub mod notes;

#[derive(Clone, Copy, Debug, Default)]
pub struct Quirks {
    /// The editor handles `documentChanges` without saying so.
    pub takes_versioned_edits_unannounced: bool,
    /// The editor applies an edit for version 0 to any version.
    pub skips_check_of_version_zero: bool,
    /// The editor skips a stale edit, and answers that it has applied it.
    pub confirms_stale_edits: bool,
    /// The editor's buffer is a list of lines, without the file's final newline.
    pub hides_final_newline: bool,
    /// The text in `didSave` is the buffer as it is now. Other editors save in the background, and theirs may be older.
    pub saves_in_foreground: bool,
    /// The width of an ordinary message, if it must be less than usual.
    pub message_width: Option<usize>,
    /// A long error stops the editor at a prompt, which takes the user's next key.
    pub long_errors_interrupt: bool,
    /// The editor shows messages on one line, which has no line breaks and is wiped by the next key. So what waits
    /// for the user is repeated and kept in view as `notes`, and a long answer opens the chat.
    pub has_one_message_line: bool,
    /// The editor starts its spinner as it makes a progress token, and stops it only at that token's end. So even
    /// work that is over before the editor has answered needs a beginning and an end.
    pub spins_from_token_creation: bool,
    /// A key cannot pick a code action, so the editor is offered a command that sends the chat's draft.
    pub needs_send_command: bool,
    /// The editor starts a server in one language's root, but passes on the `PWD` that it was started with.
    pub starts_server_in_language_root: bool,
}

impl Quirks {
    /// `name` is the `clientInfo.name` of `initialize`.
    pub fn of(name: &str, is_plugin: bool) -> Self {
        match name {
            "helix" if !is_plugin => Self {
                has_one_message_line: true,
                spins_from_token_creation: true,
                needs_send_command: true,
                starts_server_in_language_root: true,
                ..Self::default()
            },
            "Neovim" => Self {
                takes_versioned_edits_unannounced: true,
                skips_check_of_version_zero: true,
                hides_final_newline: true,
                saves_in_foreground: true,
                long_errors_interrupt: true,
                // The plugin refuses a stale edit, and fits a message to the screen itself.
                confirms_stale_edits: !is_plugin,
                message_width: (!is_plugin).then_some(neovim::MESSAGE_WIDTH),
                ..Self::default()
            },
            _ => Self::default(),
        }
    }
}
