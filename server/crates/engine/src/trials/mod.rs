//! Trials: commands that run on the proposals, in layers over the user's folders.
//!
//! `begin` puts the agent's view into the layers, and `collect` makes proposals of what commands have changed there.

mod collecting;
mod following;
mod last_run;
mod preparing;

pub(crate) use self::collecting::{collect, finish};
pub(crate) use self::following::{end, follow_command, follow_process, stop_all};
pub(crate) use self::last_run::renew_last_run;
pub(crate) use self::preparing::{TrialError, begin, why_unavailable};
