//! What the tests drive the real `pillion` binary with.

mod acp;
pub mod hosts;
mod lsp;
pub mod schema;
mod scratch;
pub mod system;
mod wire;

use std::time::{Duration, Instant};

pub use acp::AcpClient;
pub use lsp::Editor;
pub use scratch::{Run, Scratch, interrupt};
pub use wire::Wire;

/// Only a failing test ever waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Waits for something that sends no event, such as a file or a screen.
#[track_caller]
pub fn eventually<T>(mut look: impl FnMut() -> Result<T, String>) -> T {
    let started = Instant::now();
    loop {
        match look() {
            Ok(found) => return found,
            Err(state) if started.elapsed() > PATIENCE => panic!("waited in vain: {state}"),
            Err(_) => std::thread::sleep(Duration::from_millis(15)),
        }
    }
}

#[macro_export]
macro_rules! assert_has {
    ($text:expr, $part:expr $(,)?) => {{
        let text = $text.to_string();
        assert!(text.contains($part), "expected {:?} in:\n{text}", $part);
    }};
}

#[macro_export]
macro_rules! assert_lacks {
    ($text:expr, $part:expr $(,)?) => {{
        let text = $text.to_string();
        assert!(!text.contains($part), "did not expect {:?} in:\n{text}", $part);
    }};
}
