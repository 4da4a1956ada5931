//! The plain data that passes between the engine, the doors and the plugins. Nothing here does any I/O.

mod mode;
pub mod wire;

pub use mode::Mode;
