//! Whether a task is running, and how it ended.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    Running,
    Exited,
    Cancelled,
    TimedOut,
    Failed,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Exited => "exited",
            Self::Cancelled => "cancelled",
            Self::TimedOut => "timed_out",
            Self::Failed => "failed",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Status {
    pub state: State,
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    /// The command has ended, but processes that it started still run.
    pub leftovers: bool,
}

impl Status {
    /// Whether there is anything left to stop.
    pub fn is_alive(self) -> bool {
        self.state == State::Running || self.leftovers
    }
}

impl std::fmt::Display for Status {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self.state, self.exit_code, self.signal) {
            (State::Running, ..) => out.write_str("is running"),
            (State::Cancelled, ..) => out.write_str("was stopped"),
            (State::TimedOut, ..) => out.write_str("timed out"),
            (State::Exited, Some(code), _) => write!(out, "exited with code {code}"),
            (State::Exited, _, Some(signal)) => write!(out, "was ended by signal {signal}"),
            _ => out.write_str("failed"),
        }?;
        if self.leftovers { out.write_str(", leaving processes running") } else { Ok(()) }
    }
}
