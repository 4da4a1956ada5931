//! What every door does and says at the end of a sign-in with ChatGPT, and at a sign-out.

use pillion_config::Config;
use pillion_engine::{Attempt, ChatGpt, Hub, KeySource, SignOut};
use pillion_oauth::Error;

/// Waits for the sign-in, and returns what to tell the user.
pub async fn finish(hub: &Hub, settings: &Config, attempt: &Attempt) -> Result<String, Error> {
    let account = attempt.outcome().await?.map(|email| format!(" as {email}")).unwrap_or_default();
    let advice = prepare_models(hub, settings).await;
    Ok(format!("You are signed in to ChatGPT{account}. {advice}"))
}

/// Asks for the plan's models, so that pickers offer them. Returns what the user has yet to do to use one.
async fn prepare_models(hub: &Hub, settings: &Config) -> String {
    let models = &hub.models;
    let provider = match models.provider(settings, ChatGpt::PROVIDER) {
        Ok(provider) => provider,
        Err(error) => return error.to_string(),
    };
    match models.key_source(&provider) {
        Ok(KeySource::SignIn) => {}
        Ok(source) => return format!("But your settings give the provider `chatgpt` {source} in its place."),
        Err(unusable) => return unusable.to_string(),
    }
    if models.may_look_at(&provider)
        && let Ok(client) = models.client(&provider).await
        && let Err(error) = models.list(&provider, &client, None).await
    {
        tracing::warn!(%error, "the plan's models were not listed");
    }
    let in_use = models.usual(settings).await.unwrap_or_default();
    if in_use.split('/').next() == Some(ChatGpt::PROVIDER) {
        return format!("{in_use} runs on your plan.");
    }
    let example = models.default_of(&provider).await.unwrap_or("chatgpt/NAME".to_owned());
    format!("To use your plan, choose a model such as {example}.")
}

pub fn sign_out_message(outcome: &SignOut) -> String {
    match outcome {
        SignOut::WasNotSignedIn => "You were not signed in to ChatGPT.".to_owned(),
        SignOut::Revoked => "You are signed out of ChatGPT.".to_owned(),
        SignOut::NotRevoked(cause) => format!(
            "The ChatGPT sign-in is deleted from this machine, but was not revoked. {cause} \
             You can disconnect Pillion in ChatGPT's settings."
        ),
    }
}
