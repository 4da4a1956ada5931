//! The sign-in with ChatGPT on the terminal.

use std::convert::Infallible;
use std::io::IsTerminal;

use pillion_config::Config;
use pillion_engine::{Attempt, Hub};
use pillion_process::system::desktop::open_page;
use pillion_process::system::terminal::line_typed;

use crate::cli::shared::ask;
use crate::cli::shared::ending::Failure;
use crate::terminal::{err, out};

/// What stdin holds if it is no terminal.
#[derive(Clone, Copy, PartialEq)]
pub enum PipedInput {
    /// The address that the browser ended on.
    Address,
    /// The answers to later questions, which the sign-in must leave unread.
    LaterAnswers,
}

pub async fn sign_in(hub: &Hub, settings: &Config, piped: PipedInput) -> Result<(), Failure> {
    let chatgpt = &hub.models.chatgpt;
    let attempt = chatgpt.begin_sign_in().await?;
    if let Some(account) = attempt.returning_account() {
        err(&format!(
            "This signs in {account} again. For another account, run `pillion logout chatgpt` first.\n"
        ));
    }
    out(&format!("Continue with ChatGPT at this page, within five minutes:\n{}\n", attempt.url()));
    if std::io::stdout().is_terminal() {
        open_page(attempt.url(), &settings.environment_without_keys());
    }
    if ask::is_interactive() || piped == PipedInput::Address {
        err(
            "If the browser runs on another machine, it ends on a page that does not load. Paste that page's address here.\n",
        );
        tokio::select! {
            _ = attempt.outcome() => {}
            never = take_addresses(&attempt) => match never {},
        }
    }
    out(&format!("{}\n", pillion_doors::sign_in::finish(hub, settings, &attempt).await?));
    out(&format!("The sign-in is saved in {}, which only you can read.\n", chatgpt.token_file().display()));
    Ok(())
}

/// Reads lines until one is the right address. It never ends, since the browser may come back by itself even
/// after stdin has closed.
async fn take_addresses(attempt: &Attempt) -> Infallible {
    loop {
        if ask::is_interactive() {
            // A read cannot be cancelled, and one that was left waiting would take the next question's answer.
            line_typed().await;
        }
        let Ok(Some(line)) = ask::read_line().await else { break };
        if line.is_empty() {
            continue;
        }
        match attempt.paste(&line) {
            Ok(()) => break,
            Err(error) => err(&format!("{error}\n")),
        }
    }
    std::future::pending().await
}
