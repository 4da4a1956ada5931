//! Other processes: shell commands as tasks, and programs that Pillion talks to. Each is supervised, bounded in
//! time and output, and never outlives Pillion.
//!
//! Only `system` knows which operating system this is. The other modules reach it through the traits
//! `Spawner` and `Sandbox`.

mod environment;
mod login_shell;
mod missing_program;
mod output;
mod plain;
mod program;
mod proof;
mod real_path;
mod sandbox;
mod shortage;
mod spawner;
mod spec;
pub mod system;
mod task;
mod trace;

pub use environment::Environment;
pub use login_shell::{LoginShell, PathHint};
pub use missing_program::first_program;
pub use output::{Excerpt, Limits, Raw};
pub use pillion_protocol::{TaskState as State, TaskStatus as Status};
pub use program::RunningProgram;
pub use proof::{ProofError, prove_sandbox};
pub use real_path::real_path;
pub use sandbox::{
    Bounds, LayerKind, LayerStatus, LayeredSandbox, Layers, OwnFolder, Published, Sandbox, SandboxKind,
};
pub use shortage::is_shortage;
pub use spawner::{Input, Program, ProgramInput, ProgramOutput};
pub use spec::{Confinement, Spec};
pub use system::{SANDBOX_KINDS, TemporaryFolder, layered_sandbox, run_helper, start_sandbox};
pub use task::{Owned, Task};
pub use trace::WriteObserver;
