//! The methods of a sign-in with ChatGPT. A plugin shows the page, and the server does the rest.

use std::sync::Arc;

use pillion_engine::{Attempt, SignOut};
use pillion_protocol::wire::{self, Empty};

use super::providers::settings;
use crate::api::door::ApiDoor;
use crate::api::error::Error;
use crate::sign_in;

pub async fn begin(door: &Arc<dyn ApiDoor>, _: Empty) -> Result<wire::BeginSignInResult, Error> {
    let attempt = door.live().hub.models.chatgpt.begin_sign_in().await.map_err(Error::SignIn)?;
    Ok(wire::BeginSignInResult {
        url: attempt.url().to_owned(),
        account: attempt.returning_account().map(str::to_owned),
    })
}

pub async fn wait(door: &Arc<dyn ApiDoor>, _: Empty) -> Result<wire::WaitForSignInResult, Error> {
    let settings = settings(&**door).await.unwrap_or_default();
    match sign_in::finish(&door.live().hub, &settings, &attempt(&**door)?).await {
        Ok(message) => Ok(wire::WaitForSignInResult { signed_in: true, message }),
        Err(error @ pillion_oauth::Error::Cancelled) => {
            Ok(wire::WaitForSignInResult { signed_in: false, message: error.to_string() })
        }
        Err(error) => Err(Error::SignIn(error)),
    }
}

pub async fn paste(door: &Arc<dyn ApiDoor>, params: wire::PasteSignInParams) -> Result<Empty, Error> {
    attempt(&**door)?.paste(&params.address).map_err(Error::PastedAddress)?;
    Ok(Empty {})
}

pub async fn cancel(door: &Arc<dyn ApiDoor>, _: Empty) -> Result<Empty, Error> {
    attempt(&**door)?.cancel();
    Ok(Empty {})
}

pub async fn sign_out(door: &Arc<dyn ApiDoor>, _: Empty) -> Result<wire::SignOutResult, Error> {
    let outcome = door.live().hub.models.chatgpt.sign_out().await.map_err(Error::SignIn)?;
    Ok(wire::SignOutResult {
        message: sign_in::sign_out_message(&outcome),
        is_still_valid: matches!(outcome, SignOut::NotRevoked(_)),
    })
}

/// The newest sign-in that this process has begun.
fn attempt(door: &dyn ApiDoor) -> Result<Attempt, Error> {
    door.live().hub.models.chatgpt.attempt().ok_or(Error::NoSignIn)
}
