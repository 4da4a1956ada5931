//! Sends `tracing` to a file, masked, since stdout carries the protocol.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use pillion_process::system::private;
use tracing_subscriber::EnvFilter;
use tracing_subscriber::filter::LevelFilter;

/// Past this the file becomes `pillion.log.old`.
const MOST_BYTES: u64 = 8 << 20;

/// Opened for each line: several processes share the file, and any of them may rotate it.
struct LogFile(PathBuf);

impl Write for &LogFile {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if self.0.metadata().is_ok_and(|found| found.len() > MOST_BYTES) {
            std::fs::rename(&self.0, self.0.with_extension("log.old"))?;
        }
        let masked = pillion_secrets::mask(&String::from_utf8_lossy(line)).into_owned();
        private::append_to(&self.0)?.write_all(masked.as_bytes()).map(|()| line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn start(path: PathBuf) {
    let filter =
        EnvFilter::builder().with_default_directive(LevelFilter::INFO.into()).with_env_var("PILLION_LOG");
    // It would log what servers send, secrets and all.
    let quiet = "rmcp=off".parse().expect("a directive");
    let file = Arc::new(LogFile(path));
    tracing_subscriber::fmt()
        .with_env_filter(filter.from_env_lossy().add_directive(quiet))
        .log_internal_errors(false)
        .with_writer(file)
        .init();
    let print = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        tracing::error!("{panic}");
        print(panic);
    }));
}
