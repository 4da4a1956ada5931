//! Reads the prompt and its images.

use std::io::{IsTerminal, Read};
use std::sync::OnceLock;

use pillion_engine::images;
use pillion_protocol::Prompt;

use super::arguments::Arguments;
use super::error::Error;
use crate::caller::Caller;

const MOST_PROMPT_BYTES: u64 = 16 << 20;

pub async fn prompt(arguments: &Arguments) -> Result<Prompt, Error> {
    let caller = Caller::current();
    let mut images = Vec::new();
    for path in &arguments.image {
        let image = images::from_file(caller.folder().unwrap_or_default().join(path)).await;
        images.push(image.map_err(|cause| Error::UnusableImage { path: path.clone(), cause: cause.into() })?);
    }
    let text = caller.prompt().map_or_else(|| text(arguments), Ok)?;
    Ok(Prompt { text, images, ..Prompt::default() })
}

/// Stdin is read once, however often this is called.
pub fn text(arguments: &Arguments) -> Result<String, Error> {
    static READ: OnceLock<String> = OnceLock::new();
    if let Some(text) = READ.get() {
        return Ok(text.clone());
    }
    let text = match arguments.prompt.as_deref() {
        None if std::io::stdin().is_terminal() => String::new(),
        None | Some("-") => read_stdin()?,
        Some(text) if arguments.and_stdin.is_some() => format!("{text}\n\n{}", read_stdin()?),
        Some(text) => text.to_owned(),
    };
    if text.trim().is_empty() {
        return Err(Error::NoPrompt);
    }
    Ok(READ.get_or_init(|| text.trim_end().to_owned()).clone())
}

fn read_stdin() -> Result<String, Error> {
    let mut bytes = Vec::new();
    let read = std::io::stdin().take(MOST_PROMPT_BYTES + 1).read_to_end(&mut bytes);
    read.map_err(|error| Error::UnreadablePrompt(error.into()))?;
    if bytes.len() as u64 > MOST_PROMPT_BYTES {
        return Err(Error::PromptTooLong { limit_mib: MOST_PROMPT_BYTES >> 20 });
    }
    pillion_workspace::decode(&bytes).map_err(|error| Error::UnreadablePrompt(error.into()))
}
