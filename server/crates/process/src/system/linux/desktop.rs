//! The programs of the user's desktop.

use std::process::Command;

use crate::environment::Environment;
use crate::system::quiet::quiet;

pub fn notice(heading: &str, text: &str, inherited: &Environment) -> Command {
    // Most desktops read a notice as markup, and `notify-send` reads backslashes.
    let text = text.replace('\\', "\\\\").replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    quiet("notify-send", &["--app-name=Pillion", "--", heading, &text], inherited)
}

/// With no desktop it does nothing, since the opener would start a browser in this very terminal.
/// Returns whether it has started the opener.
pub fn open_page(url: &str, inherited: &Environment) -> bool {
    let has_desktop = ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| inherited.get(name).is_some());
    has_desktop && quiet("xdg-open", &[url], inherited).spawn().is_ok()
}
