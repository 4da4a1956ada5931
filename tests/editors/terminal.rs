//! A program in a tmux of its own: real keys in, the real screen out.

use pillion_testkit::{Run, Scratch, eventually};

pub struct Terminal<'a> {
    scratch: &'a Scratch,
    socket: &'static str,
}

const FIRST_SOCKET: &str = "tmux";
const SECOND_SOCKET: &str = "tmux-2";

impl<'a> Terminal<'a> {
    pub fn start(scratch: &'a Scratch, command: &[&str]) -> Self {
        Self::start_on(FIRST_SOCKET, scratch, command)
    }

    /// A terminal that runs beside the one from `start`.
    pub fn start_second(scratch: &'a Scratch, command: &[&str]) -> Self {
        Self::start_on(SECOND_SOCKET, scratch, command)
    }

    fn start_on(socket: &'static str, scratch: &'a Scratch, command: &[&str]) -> Self {
        let terminal = Self { scratch, socket };
        // The server outlives each program, so that the next one never meets it half gone.
        let options = [
            "start-server",
            ";",
            "set",
            "-s",
            "exit-empty",
            "off",
            ";",
            "set",
            "-s",
            "escape-time",
            "0",
            ";",
        ];
        terminal
            .tmux(&[&options[..], &["new-session", "-d", "-x", "110", "-y", "45"], command].concat())
            .exits(0);
        terminal
    }

    fn tmux(&self, arguments: &[&str]) -> Run {
        let mut command = self.scratch.command("tmux");
        command.args(["-u", "-f", "/dev/null", "-S"]).arg(self.scratch.top.join(self.socket)).args(arguments);
        Run::of(command.spawn().unwrap())
    }

    pub fn keys(&self, text: &str) {
        self.tmux(&["send-keys", "-l", "--", text]).exits(0);
    }

    /// A key by tmux's name for it.
    pub fn press(&self, key: &str) {
        self.tmux(&["send-keys", key]).exits(0);
    }

    pub fn screen(&self) -> String {
        self.tmux(&["capture-pane", "-p"]).stdout
    }

    #[track_caller]
    pub fn wait_for(&self, part: &str) -> String {
        eventually(|| match self.screen() {
            screen if screen.contains(part) => Ok(screen),
            screen => Err(format!("no {part:?} on\n{screen}")),
        })
    }

    #[track_caller]
    pub fn wait_until_gone(&self, part: &str) {
        eventually(|| match self.screen() {
            screen if screen.contains(part) => Err(format!("{part:?} stays on\n{screen}")),
            _ => Ok(()),
        });
    }

    /// Waits for something off the screen. A failure shows the screen.
    #[track_caller]
    pub fn wait_until(&self, done: impl Fn() -> bool) {
        eventually(|| if done() { Ok(()) } else { Err(self.screen()) });
    }

    /// Helix moves a file away for a moment as it saves.
    #[track_caller]
    pub fn wait_for_file(&self, name: &str, is_saved: impl Fn(&str) -> bool) {
        self.wait_until(|| {
            std::fs::read_to_string(self.scratch.path(name)).is_ok_and(|text| is_saved(&text))
        });
    }

    /// Closes the terminal under the program, as a lost SSH connection does.
    pub fn hang_up(&self) {
        self.tmux(&["kill-session"]).exits(0);
    }

    #[track_caller]
    pub fn wait_for_exit(&self) {
        self.wait_until(|| self.tmux(&["has-session"]).code != Some(0));
    }
}

/// Ends the tmux servers of a scratch folder, and with them whatever a failed test left running.
pub struct Cleanup<'a>(pub &'a Scratch);

impl Drop for Cleanup<'_> {
    fn drop(&mut self) {
        for socket in [FIRST_SOCKET, SECOND_SOCKET] {
            Terminal { scratch: self.0, socket }.tmux(&["kill-server"]);
        }
    }
}
