//! ACP's ways to sign in and out. Keys are kept by `pillion login`, and never pass through the client.

use agent_client_protocol_schema::v1 as acp;
use pillion_config::{Config, folders};
use pillion_engine::{ChatGpt, Engine};
use serde_json::{Value, json};

use super::{AcpDoor, sign_in};
use crate::api::error::{invalid, refusal};
use crate::rpc::{Error, Outcome};

const FOUND: &str = "found";
const SETUP: &str = "setup";
const CHATGPT: &str = "chatgpt";

/// Some clients call the first method unasked, so that is the one that needs nobody.
pub fn methods(offered: &Value) -> Vec<acp::AuthMethod> {
    let found = acp::AuthMethodAgent::new(FOUND, "Use my key or local server").description(
        "A key from `pillion login` or the environment, or a running Ollama, llama.cpp or LM Studio",
    );
    let (name, description) = ("Set up a model", "Enter a key, or choose a local model, in a terminal");
    let mut setup =
        acp::AuthMethodTerminal::new(SETUP, name).description(description).args(vec!["--setup".to_owned()]);
    // Clients from before `auth.terminal` want the whole command.
    let is_older = offered["_meta"]["terminal-auth"] == true;
    if let Some(program) = std::env::current_exe().ok().filter(|_| is_older) {
        let home: serde_json::Map<_, _> = std::env::var("PILLION_HOME")
            .into_iter()
            .map(|home| ("PILLION_HOME".to_owned(), home.into()))
            .collect();
        let command =
            json!({ "command": program.to_string_lossy(), "args": [SETUP], "env": home, "label": name });
        setup.meta = Some([("terminal-auth".to_owned(), command)].into_iter().collect());
    }
    let setup = (is_older || offered["auth"]["terminal"] == true).then_some(acp::AuthMethod::Terminal(setup));
    let chatgpt = acp::AuthMethodAgent::new(CHATGPT, "Continue with ChatGPT")
        .description("Sign in with your browser, and use your ChatGPT plan");
    [acp::AuthMethod::Agent(found)]
        .into_iter()
        .chain(setup)
        .chain([acp::AuthMethod::Agent(chatgpt)])
        .collect()
}

pub(super) async fn authenticate(
    door: &AcpDoor,
    request_id: Value,
    request: acp::AuthenticateRequest,
) -> Outcome {
    let method = &*request.method_id.0;
    if ![FOUND, SETUP, CHATGPT].contains(&method) {
        return Err(invalid(format!("The methods are `{FOUND}`, `{SETUP}` and `{CHATGPT}`.")));
    }
    let engine = &door.live.engine;
    let settings = settings(engine)?;
    if method == CHATGPT {
        return sign_in::run(door, &settings, request_id).await;
    }
    let checked =
        engine.models.usual(&settings).await.and_then(|id| engine.models.check(&settings, &id).map(drop));
    checked.map(|()| json!({})).map_err(refusal)
}

/// Forgets the login of the provider in use.
pub async fn logout(engine: &Engine) -> Outcome {
    let id = engine.models.usual(&*settings(engine)?).await.unwrap_or_default();
    let (provider, keys) = (id.split('/').next().unwrap_or_default(), &engine.models.keys);
    if provider == ChatGpt::PROVIDER {
        engine.models.chatgpt.sign_out().await.map_err(|error| Error::new(Error::INTERNAL, error))?;
    }
    let forgotten =
        keys.all().and_then(|all| if all.contains_key(provider) { keys.set(provider, None) } else { Ok(()) });
    forgotten.map(|()| json!({})).map_err(|message| Error::new(Error::INTERNAL, message))
}

fn settings(engine: &Engine) -> Result<std::sync::Arc<Config>, Error> {
    folders::current()
        .and_then(|folder| engine.settings.load(&folder))
        .map_err(|message| Error::new(Error::INTERNAL, message))
}
