//! Pulls a model through Ollama, with a progress bar.

use std::io::{IsTerminal, Write};

use pillion_model::{Client, Pulled};
use pillion_text::one_line;

const BAR_WIDTH: u64 = 24;

pub async fn pull(client: &Client, model: &str) -> Result<(), pillion_model::Error> {
    let mut stderr = std::io::stderr();
    let mut last = String::new();
    // A log gets a line for each tenth, where a terminal has one line drawn again and again.
    let (step, start, end) = if stderr.is_terminal() { (1, "\r\x1b[K", "") } else { (10, "", "\n") };
    let pulled = client.pull(model, |Pulled { status, completed, total }| {
        let line = match completed.min(total).saturating_mul(100).checked_div(total) {
            None => one_line(status, 70),
            Some(percent) => {
                let percent = percent / step * step;
                let done = "#".repeat((percent * BAR_WIDTH / 100) as usize);
                let size = if total < 1_000_000_000 {
                    format!("{} MB", total.div_ceil(1_000_000))
                } else {
                    format!("{:.1} GB", total as f64 / 1e9)
                };
                format!(
                    "{} [{done:.<width$}] {percent:>3}% of {size}",
                    one_line(status, 28),
                    width = BAR_WIDTH as usize
                )
            }
        };
        if line != last {
            let _ = write!(stderr, "{start}{line}{end}");
            last = line;
        }
    });
    let pulled = pulled.await;
    let _ = write!(stderr, "{start}");
    pulled
}
