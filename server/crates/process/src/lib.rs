//! Other processes: shell commands as tasks, and programs that Pillion talks to. Each is supervised, bounded in
//! time and output, and never outlives Pillion. This crate is where the code for one operating system belongs.

mod descriptors;
pub mod helper;
mod launch;
mod output;
mod plain;
mod program;
mod sandbox;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod seccomp;
mod shortage;
mod status;
mod streams;
pub mod system;
mod task;
mod trace;

pub use launch::{Confinement, Spec};
pub use output::{Excerpt, Limits, Raw};
pub use program::{Program, ProgramOutput, Running};
pub use sandbox::{Bounds, Published, Sandbox, TemporaryFolder};
pub use shortage::is_shortage;
pub use status::{State, Status};
pub use streams::Input;
pub use task::{Owned, Task};
pub use trace::WriteObserver;
