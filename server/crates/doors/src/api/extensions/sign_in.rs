//! The methods of a sign-in with ChatGPT. A plugin shows the page, and the server does the rest.

use pillion_config::Config;
use pillion_engine::{Engine, SignOut};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::api::error::invalid;
use crate::rpc::{Error, Outcome, params};
use crate::sign_in;

#[derive(Deserialize)]
struct Paste {
    address: String,
}

pub(super) async fn handle(engine: &Engine, settings: &Config, method: &str, given: Value) -> Outcome {
    let chatgpt = &engine.models.chatgpt;
    let failed = |error: pillion_oauth::Error| Error::new(Error::INTERNAL, error);
    let attempt = || chatgpt.attempt().ok_or_else(|| invalid("No sign-in has been begun."));
    match method {
        "_pillion/chatgpt/begin" => {
            let attempt = chatgpt.begin_sign_in().await.map_err(failed)?;
            Ok(json!({ "url": attempt.url(), "account": attempt.returning_account() }))
        }
        "_pillion/chatgpt/wait" => match sign_in::finish(engine, settings, &attempt()?).await {
            Ok(message) => Ok(json!({ "signedIn": true, "message": message })),
            Err(error @ pillion_oauth::Error::Cancelled) => {
                Ok(json!({ "signedIn": false, "message": error.to_string() }))
            }
            Err(error) => Err(failed(error)),
        },
        "_pillion/chatgpt/paste" => {
            let Paste { address } = params(given)?;
            attempt()?.paste(&address).map_err(|error| invalid(error.to_string()))?;
            Ok(json!({}))
        }
        "_pillion/chatgpt/cancel" => {
            attempt()?.cancel();
            Ok(json!({}))
        }
        "_pillion/chatgpt/sign_out" => {
            let outcome = chatgpt.sign_out().await.map_err(failed)?;
            let is_still_valid = matches!(outcome, SignOut::NotRevoked(_));
            Ok(json!({ "message": sign_in::sign_out_message(&outcome), "isStillValid": is_still_valid }))
        }
        _ => Err(Error::unknown_method(method)),
    }
}
