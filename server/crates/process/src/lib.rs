//! Shell commands as tasks: supervised, bounded in time and output, and never outliving Pillion.

mod output;
pub mod supervisor;
mod task;

pub use output::{Excerpt, plain_text};
pub use task::{Spec, State, Status, Task};
