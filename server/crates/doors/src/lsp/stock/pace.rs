//! Limits the time that goes into redrawing.

use std::time::{Duration, Instant};

const NOT_WORTH_A_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// Pauses for four times as long as the work since `began` took. The whole review is drawn again whenever a part
/// of it changes, and this keeps that to a fixed share of the time, however many files a long change goes through.
pub async fn pause_after(began: Instant) {
    if began.elapsed() > NOT_WORTH_A_PAUSE {
        tokio::time::sleep((began.elapsed() * 4).min(LONGEST_PAUSE)).await;
    }
}
