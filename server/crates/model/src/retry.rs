//! When a request is tried again, and how its text is then kept from showing twice.

use std::time::Duration;

use reqwest::header::HeaderMap;

use crate::Error;

/// A provider that asks for more has a lasting limit, which the user should hear of now.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// How long to wait after this many retries, if the error is worth another.
pub(crate) fn wait(error: &Error, retried: u32) -> Option<Duration> {
    let wait = match error {
        Error::Busy { retry_after: Some(wait), .. } => *wait,
        _ => Duration::from_millis(500 << retried.min(4)).mul_f64(0.75 + fastrand::f64() / 2.0),
    };
    (error.is_temporary() && wait <= LONGEST_WAIT).then_some(wait)
}

pub(crate) fn asked_for(headers: &HeaderMap) -> Option<Duration> {
    let text = |name| headers.get(name)?.to_str().ok().map(str::trim);
    let number = |name| text(name)?.parse::<f64>().ok();
    let until_date = || {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text("retry-after")?).ok()?;
        Some(jiff::Timestamp::now().duration_until(date).as_secs_f64().max(0.0))
    };
    let seconds =
        number("retry-after-ms").map(|ms| ms / 1000.0).or_else(|| number("retry-after")).or_else(until_date);
    Duration::try_from_secs_f64(seconds?).ok()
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

    #[test]
    fn the_first_three_waits_are_short_and_differ() {
        let waits =
            || (0..3).map(|retried| wait(&Error::Cut(String::new()), retried).unwrap()).sum::<Duration>();
        let sums: Vec<_> = (0..100).map(|_| waits()).collect();
        assert!(sums.iter().all(|sum| sum.as_secs() < 10) && sums.iter().any(|sum| *sum != sums[0]));
    }
}
