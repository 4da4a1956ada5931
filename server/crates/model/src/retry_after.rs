//! Reads how long a server asks a client to wait before it tries again.

use std::time::Duration;

use reqwest::header::HeaderMap;

/// The wait in words such as "Please try again in 11.5s" or "retry after 2 minutes".
pub(crate) fn asked_in_words(message: &str) -> Option<Duration> {
    let message = message.to_lowercase();
    let leads = ["try again in ", "try again after ", "retry in ", "retry after "];
    let (_, rest) = leads.iter().find_map(|lead| message.split_once(lead))?;
    let words: Vec<_> = rest.split_whitespace().take(2).collect();
    let read = |count: usize| words.get(..count)?.join(" ").trim_end_matches(['.', ',', ')']).parse().ok();
    let wait: jiff::SignedDuration = read(2).or_else(|| read(1))?;
    wait.try_into().ok()
}

/// The wait that the headers `retry-after-ms` or `retry-after` ask for.
pub(crate) fn asked_in_headers(headers: &HeaderMap) -> Option<Duration> {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_read_from_words() {
        let cases = [
            ("Please try again in 11s. Visit the docs", Some(11_000)),
            ("Please try again in 1m2.5s", Some(62_500)),
            ("Please try again in 250ms.", Some(250)),
            ("Please retry after 2 seconds.", Some(2000)),
            ("Try again in a moment", None),
        ];
        for (message, milliseconds) in cases {
            assert_eq!(asked_in_words(message), milliseconds.map(Duration::from_millis), "{message}");
        }
    }
}
