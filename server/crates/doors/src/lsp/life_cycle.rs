//! How far an editor has come in ending its server, which decides the status to exit with.

use crate::exit::Exit;

#[derive(Clone, Copy, Default)]
pub struct LifeCycle {
    pub got_shutdown: bool,
    pub got_exit: bool,
}

impl LifeCycle {
    /// The status to exit with once the editor has sent `exit` or closed the connection.
    pub fn exit_status(self) -> Exit {
        if self.got_exit { self.status_of_exit_notification() } else { Exit::Done }
    }

    /// The specification prescribes this status for `exit`, and for the end of the editor's process.
    pub fn status_of_exit_notification(self) -> Exit {
        if self.got_shutdown { Exit::Done } else { Exit::Failed }
    }
}
