//! When a request is tried again, and how its text is then kept from showing twice.

use std::time::Duration;

use crate::Error;

/// How long a request is tried again for, unless the user has set a number of retries.
const PATIENCE: Duration = Duration::from_secs(120);
/// A provider that asks for more has a lasting limit, which the user should hear of now.
const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// The retries of what patience does not cure, such as a wrong address, and of what costs money each time.
const FEW_RETRIES: u32 = 4;
/// How many tries fit into `PATIENCE`, unless the provider asks for other waits.
const PATIENT_TRIES: u32 = 10;

/// The retries of one request.
pub(crate) struct Retries {
    /// The user's own limit.
    limit: Option<u32>,
    made: u32,
    /// The time since the first failure: the waits, and the tries after them.
    waited: Duration,
}

/// What is known of a try that has failed, besides its error.
#[derive(Clone, Copy, Default)]
pub(crate) struct FailedTry {
    pub took: Duration,
    /// The server has answered some request, so its address is right.
    pub is_server_known: bool,
    /// The model had begun to write, which is paid for.
    pub had_output: bool,
}

pub(crate) struct Retry {
    pub wait: Duration,
    /// Which try comes next, counted from one.
    pub next: u32,
    /// How many tries there will be at most, as far as that can be told now.
    pub tries: u32,
}

impl Retries {
    pub fn new(limit: Option<u32>) -> Self {
        Self { limit, made: 0, waited: Duration::ZERO }
    }

    /// None if the error is not worth another try.
    pub fn after(&mut self, error: &Error, failed: FailedTry) -> Option<Retry> {
        if self.made > 0 {
            self.waited += failed.took;
        }
        let backoff = Duration::from_millis(500 << self.made.min(6)).mul_f64(1.0 + fastrand::f64() / 4.0);
        let backoff = backoff.min(LONGEST_BACKOFF);
        let wait = match error {
            Error::Busy { retry_after: Some(asked), .. } if self.made <= FEW_RETRIES => *asked,
            // A provider that keeps asking for no wait at all must not be flooded.
            Error::Busy { retry_after: Some(asked), .. } => backoff.max(*asked),
            _ => backoff,
        };
        let deserves_patience = match error {
            Error::Busy { .. } => !failed.had_output,
            Error::Unreachable { .. } => failed.is_server_known,
            _ => false,
        };
        let limit = self.limit.or((!deserves_patience).then_some(FEW_RETRIES));
        let has_tries_left = limit.map_or(self.waited < PATIENCE, |limit| self.made < limit);
        if !error.is_temporary() || wait > LONGEST_WAIT || !has_tries_left {
            return None;
        }
        self.made += 1;
        self.waited += wait;
        let next = self.made + 1;
        let patient_tries = if self.waited < PATIENCE { PATIENT_TRIES.max(next + 1) } else { next };
        Some(Retry { wait, next, tries: limit.map_or(patient_tries, |limit| limit.saturating_add(1)) })
    }
}

/// Holds back what a new try repeats of the text that is already shown.
#[derive(Default)]
pub(crate) struct Echo {
    /// Empty once the try has said something new.
    shown: String,
    heard: String,
}

impl Echo {
    /// Returns what to show.
    pub fn pass(&mut self, text: String) -> String {
        let from = self.heard.len();
        self.heard.push_str(&text);
        if self.shown.is_empty() {
            return text;
        }
        let pairs = self.shown.bytes().zip(self.heard.bytes()).skip(from);
        let same = from + pairs.take_while(|(shown, heard)| shown == heard).count();
        if same == self.heard.len() {
            return String::new();
        } else if same == std::mem::take(&mut self.shown).len() {
            return self.heard[same..].to_owned();
        }
        // What is shown cannot be taken back, so the new wording starts with its line.
        let line =
            self.heard.as_bytes()[..same].iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        format!("\n\n{}", &self.heard[line..])
    }

    pub fn start_again(&mut self) {
        let heard = std::mem::take(&mut self.heard);
        if self.shown.is_empty() {
            self.shown = heard;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(tries: &[&[&str]], expected: &str) {
        let (mut echo, mut shown) = (Echo::default(), String::new());
        for pieces in tries {
            pieces.iter().for_each(|piece| shown += &echo.pass((*piece).to_owned()));
            echo.start_again();
        }
        assert_eq!(shown, expected);
    }

    #[test]
    fn repeated_text_shows_once() {
        check(&[&["One ", "tw"], &["On"], &["O", "ne two", " three"]], "One two three");
        check(&[&["One"], &["One"], &["One", "!"]], "One!");
        check(&[&["One\ntwo é"], &["One\ntwo è", "!"]], "One\ntwo é\n\ntwo è!");
    }

    fn waits(limit: Option<u32>, error: &Error, is_server_known: bool) -> Vec<Duration> {
        let failed = FailedTry { is_server_known, ..FailedTry::default() };
        let mut retries = Retries::new(limit);
        std::iter::from_fn(|| retries.after(error, failed)).map(|retry| retry.wait).collect()
    }

    fn busy(asked_seconds: Option<u64>) -> Error {
        Error::Busy {
            status: 529,
            message: String::new(),
            retry_after: asked_seconds.map(Duration::from_secs),
        }
    }

    #[test]
    fn a_busy_provider_is_tried_for_two_minutes_unless_the_user_says_otherwise() {
        for asked in [None, Some(0), Some(11)] {
            let waits = waits(None, &busy(asked), false);
            assert!((120..160).contains(&waits.iter().sum::<Duration>().as_secs()), "{waits:?}");
            assert!(waits.len() <= 11, "{waits:?}");
        }
        assert_eq!(waits(None, &busy(Some(300)), false), [Duration::from_secs(300)]);
        assert_eq!(waits(Some(2), &busy(None), false).len(), 2);
    }

    #[test]
    fn only_a_server_that_has_answered_before_is_waited_for() {
        let refused = Error::Unreachable { url: String::new(), cause: String::new() };
        assert!(waits(None, &refused, false).iter().sum::<Duration>().as_secs() < 10);
        assert!(waits(None, &refused, true).iter().sum::<Duration>() >= PATIENCE);
        assert_eq!(waits(None, &Error::Cut(String::new()), true).len(), 4);
    }

    #[test]
    fn slow_failures_use_up_the_time_and_paid_ones_are_few() {
        let count = |failed| {
            let mut retries = Retries::new(None);
            std::iter::from_fn(|| retries.after(&busy(None), failed)).count()
        };
        assert_eq!(count(FailedTry { took: Duration::from_secs(60), ..FailedTry::default() }), 2);
        assert_eq!(count(FailedTry { had_output: true, ..FailedTry::default() }), 4);
    }
}
