//! The code that runs in Pillion's helper processes, and never in Pillion itself.

pub(crate) mod shell;
pub(crate) mod supervisor;

use std::process::ExitCode;

pub(crate) use self::supervisor::ProcessTree;
use super::{background, role};

/// None if `name` is no role of this module's.
pub(crate) fn run<Tree: ProcessTree>(name: &str) -> Option<ExitCode> {
    let result = match name {
        role::SUPERVISE_COMMAND => {
            supervisor::supervise_command::<Tree, Option<Vec<String>>>(|command, wrapper| match wrapper {
                Some(words) => shell::start_in_wrapper(command, &words),
                None => shell::start(command),
            })
        }
        role::SUPERVISE_PROGRAM => supervisor::supervise_program::<Tree>(),
        role::TAKE_TERMINAL => shell::take_terminal(),
        role::DETACH => background::detach(),
        _ => return None,
    };
    Some(role::exit_code(result))
}
