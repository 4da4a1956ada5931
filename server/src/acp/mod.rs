//! The ACP door. Its session methods and updates also serve plugins on the LSP door.

mod auth;
mod content;
mod elicitation;
mod files;
mod live_output;
pub mod methods;
mod opening;
mod options;
pub mod plugin;
pub mod relay;
mod terminals;
mod updates;
mod zed;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1 as acp;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use pillion_agent::{Engine, Event, Frontend, Session};
use pillion_workspace::{Buffers, ClientFiles, Workspace, resolve};
use serde_json::Value;

use self::relay::{Client, Relay};
use crate::live::{Door, Live};
use crate::rpc::{self, Framing, Handler, Outcome, Peer};
use crate::terminal::Exit;

struct AcpDoor {
    live: Live,
    relay: Relay,
    files: Mutex<acp::FileSystemCapabilities>,
    /// No document is ever open here, but a client may tell of its diagnostics and its selection.
    buffers: Arc<Buffers>,
    /// For each `session/prompt` that has no response yet, its session and its prompt's id.
    prompts: Mutex<HashMap<String, (String, String)>>,
    /// If that is the client.
    zed: OnceLock<zed::Zed>,
}

pub async fn serve(engine: Arc<Engine>) -> Exit {
    let peer = Peer::on_stdout(Framing::Lines);
    let relay = Relay::new(peer.clone(), Client::Acp);
    let mut door = Arc::new(AcpDoor {
        live: Live::new(engine.clone(), peer.clone()),
        relay,
        files: Mutex::default(),
        buffers: Arc::default(),
        prompts: Mutex::default(),
        zed: OnceLock::new(),
    });
    let exit = rpc::serve(&peer, &mut door).await;
    engine.shut_down().await;
    peer.flush();
    exit
}

impl Handler for Arc<AcpDoor> {
    fn handle(
        &mut self,
        method: String,
        id: Option<&Value>,
        mut params: Value,
    ) -> BoxFuture<'static, Outcome> {
        let door = self.clone();
        door.zed.get().inspect(|zed| zed.keep_to_project(&method, &mut params));
        let id = id.map(Value::to_string).unwrap_or_default();
        Box::pin(async move {
            match method.as_str() {
                "session/prompt" => door.prompt(id, params).await,
                "$/cancel_request" => door.cancel_request(&params["requestId"]),
                "initialize" => door.initialize(params),
                "authenticate" => auth::authenticate(&door.live.engine, rpc::params(params)?).await,
                "logout" => auth::logout(&door.live.engine).await,
                _ => methods::handle(door, &method, params).await,
            }
        })
    }
}

impl AcpDoor {
    async fn prompt(self: Arc<Self>, request_id: String, params: Value) -> Outcome {
        let request: acp::PromptRequest = rpc::params(params)?;
        let (session, id) = (request.session_id.to_string(), methods::prompt_id(&request));
        self.prompts.lock().insert(request_id.clone(), (session, id.clone()));
        let outcome = methods::prompt(self.clone(), request, id).await;
        self.prompts.lock().remove(&request_id);
        outcome
    }

    /// Every other request is answered too soon to be worth stopping.
    fn cancel_request(&self, request_id: &Value) -> Outcome {
        let prompt = self.prompts.lock().get(&request_id.to_string()).cloned();
        if let Some((session, id)) = prompt.and_then(|(session, id)| Some((self.live.get(&session)?, id)))
            && !session.cancel_prompt(&id)
            && !session.is_busy()
        {
            // It is a `!command`.
            session.cancel();
        }
        Ok(Value::Null)
    }

    /// Version 1 is the answer to any version, and a newer client's params need not parse.
    fn initialize(&self, mut params: Value) -> Outcome {
        let offered = params.get_mut("clientCapabilities").map(Value::take).unwrap_or_default();
        if offered["_meta"]["terminal_output"] == true {
            self.relay.use_terminals();
        }
        if offered["elicitation"]["form"].is_object() {
            self.relay.use_forms();
        }
        if params["clientInfo"]["name"] == "zed" {
            self.zed.get_or_init(Default::default);
        }
        let auth_methods = auth::methods(&offered);
        *self.files.lock() = rpc::params::<acp::ClientCapabilities>(offered).unwrap_or_default().fs;
        let info = acp::Implementation::new("pillion", env!("CARGO_PKG_VERSION")).title("Pillion");
        rpc::result(
            acp::InitializeResponse::new(ProtocolVersion::V1)
                .agent_capabilities(
                    methods::capabilities()
                        .auth(acp::AgentAuthCapabilities::new().logout(acp::LogoutCapabilities::new())),
                )
                .auth_methods(auth_methods)
                .agent_info(info),
        )
    }
}

impl Frontend for AcpDoor {
    fn event(&self, session: &Arc<Session>, event: &Event) {
        match event {
            Event::ApprovalAsked(approval) if self.zed.get().is_some() => {
                self.relay.event(session, &Event::ApprovalAsked(zed::fitted(approval)))
            }
            _ => self.relay.event(session, event),
        }
    }
}

impl Door for AcpDoor {
    fn live(&self) -> &Live {
        &self.live
    }

    fn workspace(&self, session_id: &str, folder: &Path) -> Workspace {
        let (root, offered) = (resolve(folder), self.files.lock().clone());
        let files = (offered.read_text_file || offered.write_text_file).then(|| {
            let (peer, session_id) = (self.live.peer.clone(), session_id.to_owned());
            Arc::new(files::Files {
                peer,
                session_id,
                offered,
                root: root.clone(),
                folder: folder.to_owned(),
            }) as Arc<dyn ClientFiles>
        });
        Workspace::new(root, self.buffers.clone(), files)
    }

    fn relay(&self) -> Option<&Relay> {
        Some(&self.relay)
    }

    fn buffers(&self) -> &Buffers {
        &self.buffers
    }

    fn select(self: Arc<Self>, session: Arc<Session>) -> BoxFuture<'static, ()> {
        if self.zed.get().is_some() {
            zed::repeat_commands(self.live.peer.clone(), &session);
        }
        Box::pin(async {})
    }
}
