//! The programs of the user's desktop.

use std::process::{Command, Stdio};

fn quiet(program: &str, arguments: &[&str], withheld: &[String]) -> Command {
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    for name in withheld {
        command.env_remove(name);
    }
    command
}

/// `withheld` names the variables that it must not inherit.
pub fn notice(heading: &str, text: &str, withheld: &[String]) -> Command {
    // Most desktops read a notice as markup, and `notify-send` reads backslashes.
    let text = text.replace('\\', "\\\\").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    quiet("notify-send", &["--app-name=Pillion", "--", heading, &text], withheld)
}

/// With no desktop it does nothing, since the opener would start a browser in this very terminal.
/// Returns whether it has started the opener.
pub fn open_page(url: &str, withheld: &[String]) -> bool {
    let has_desktop = ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| std::env::var_os(name).is_some());
    has_desktop && quiet("xdg-open", &[url], withheld).spawn().is_ok()
}
