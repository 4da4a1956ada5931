//! The programs of the user's desktop.

use std::process::Command;

use crate::environment::Environment;
use crate::system::quiet::quiet;

/// The texts are arguments of the script, so nothing in them is run. The first argument ends `osascript`'s options.
pub fn notice(heading: &str, text: &str, inherited: &Environment) -> Command {
    let show = "display notification (item 3 of argv) with title (item 1 of argv) subtitle (item 2 of argv)";
    let arguments = ["-e", "on run argv", "-e", show, "-e", "end run", "Pillion", heading, text];
    quiet("/usr/bin/osascript", &arguments, inherited)
}

/// Over SSH it does nothing, since the page would open on a screen that the user is not at.
/// Returns whether it has started the opener.
pub fn open_page(url: &str, inherited: &Environment) -> bool {
    // `open` would start a program for another kind of address.
    let is_page = url.starts_with("https://") || url.starts_with("http://");
    is_page
        && inherited.get("SSH_CONNECTION").is_none()
        && quiet("/usr/bin/open", &[url], inherited).spawn().is_ok()
}
