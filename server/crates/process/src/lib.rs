//! Shell commands as tasks: supervised, confined, bounded in time and output, and never outliving Pillion.

mod descriptors;
pub mod helper;
mod launch;
mod output;
mod plain;
mod program;
mod sandbox;
mod status;
mod streams;
mod task;

pub use launch::{Confinement, Spec};
pub use output::{Excerpt, Limits, Raw};
pub use plain::plain_text;
pub use program::{Program, Running};
pub use sandbox::{Bounds, Published, Sandbox};
pub use status::{State, Status};
pub use streams::Input;
pub use task::Task;
