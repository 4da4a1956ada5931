//! Questions on the terminal. Answers may also be piped in, one to a line.

use std::io::{BufRead, IsTerminal, Read};

use pillion_process::system::terminal::Unechoed;

use super::ending::Cause;
use crate::terminal::err;

const LONGEST_ANSWER: u64 = 16 << 10;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("Cannot read the answer: {0}.")]
    Unreadable(#[from] std::io::Error),
    #[error("The input ended before the question was answered.")]
    InputEnded,
    /// A piped answer was wrong, and cannot be asked for again.
    #[error("{0} Nothing was saved.")]
    BadAnswer(Cause),
}

pub fn is_interactive() -> bool {
    std::io::stdin().is_terminal()
}

/// `None` at the end of the input.
pub async fn read_line() -> Result<Option<String>, Error> {
    let read = tokio::task::spawn_blocking(|| {
        let mut line = String::new();
        std::io::stdin().lock().take(LONGEST_ANSWER).read_line(&mut line).map(|_| line)
    });
    let line = read.await.map_err(std::io::Error::from)??;
    Ok((!line.is_empty()).then(|| line.trim().trim_start_matches('\u{feff}').to_owned()))
}

pub async fn line(question: &str) -> Result<String, Error> {
    err(question);
    let answer = read_line().await;
    // A terminal has echoed the line's end, unless the input ended.
    if !is_interactive() || matches!(answer, Ok(None)) {
        err("\n");
    }
    answer?.ok_or(Error::InputEnded)
}

pub async fn secret(question: &str) -> Result<String, Error> {
    let _unechoed = Unechoed::begin();
    line(question).await
}

/// Says what was wrong with an answer, before the question is asked again. Where answers are piped in it fails
/// instead, since the next line is meant for another question, and may be a key.
pub fn again(fault: impl Into<Cause>) -> Result<(), Error> {
    let fault = fault.into();
    if !is_interactive() {
        return Err(Error::BadAnswer(fault));
    }
    err(&format!("{fault} Try again, or press Ctrl-C.\n"));
    Ok(())
}

/// Each option is a name and a remark. The answer is a number, a name, or nothing for `usual`. Where the
/// list `is_open`, any other name is taken too.
pub async fn choice(
    question: &str,
    options: &[(String, String)],
    usual: usize,
    is_open: bool,
) -> Result<String, Error> {
    let width = options.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    err(&format!("\n{question}\n"));
    for (at, (name, remark)) in options.iter().enumerate() {
        err(&format!("{}\n", format!("{:>4}. {name:width$}  {remark}", at + 1).trim_end()));
    }
    loop {
        let answer = line(&format!("A number or a name [{}]: ", usual + 1)).await?;
        let at = if answer.is_empty() {
            Some(usual)
        } else {
            answer.parse::<usize>().ok().map(|number| number.wrapping_sub(1))
        };
        let named = || options.iter().find(|(name, _)| name.eq_ignore_ascii_case(&answer));
        match at.map_or_else(named, |at| options.get(at)) {
            Some((name, _)) => return Ok(name.clone()),
            None if is_open && at.is_none() && !answer.contains(char::is_whitespace) => return Ok(answer),
            None => err("That is not one of them.\n"),
        }
    }
}
