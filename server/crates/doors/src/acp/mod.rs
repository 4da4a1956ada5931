//! The ACP door: `initialize`, signing in, the client's files, and what Zed needs. The rest is in `api`.

mod auth;
mod files;
mod sign_in;
mod terminals;
mod zed;

use std::path::Path;
use std::sync::{Arc, OnceLock};

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1 as acp;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use pillion_engine::{Hub, Session, Subscriber};
use pillion_process::system::terminal::interruption;
use pillion_protocol::{Event, NumberedEvent};
use pillion_workspace::{Buffers, ClientFiles, Workspace};
use serde::Deserialize;
use serde_json::Value;

use self::auth::Auth;
use self::files::Files;
use self::terminals::Terminals;
use self::zed::Zed;
use crate::api::folders::Folder;
use crate::api::relay::{Client, Relay};
use crate::api::{self, ApiDoor};
use crate::exit::Exit;
use crate::live::{Door, Live};
use crate::rpc::{self, Framing, Handler, Outcome, Peer};

struct AcpDoor {
    live: Live,
    relay: Relay,
    auth: Auth,
    /// Which of the `fs/*` methods the client offers.
    file_methods: Mutex<acp::FileSystemCapabilities>,
    /// No document is ever open here, but a client may tell of its diagnostics and its selection.
    buffers: Arc<Buffers>,
    /// Set if the client is Zed.
    zed: OnceLock<Zed>,
}

pub async fn serve(hub: Arc<Hub>) -> Exit {
    let peer = Peer::new(std::io::stdout(), Framing::Lines);
    let mut door = Arc::new(AcpDoor {
        live: Live::new(hub.clone(), peer.clone()),
        relay: Relay::new(peer.clone(), Client::Acp),
        auth: Auth::new(hub.clone(), peer.clone()),
        file_methods: Mutex::default(),
        buffers: Arc::default(),
        zed: OnceLock::new(),
    });
    let exit = tokio::select! {
        () = rpc::serve(std::io::stdin(), &peer, &mut door) => Exit::Done,
        () = interruption() => Exit::Cancelled,
    };
    hub.shut_down().await;
    peer.close().await;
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
        let id = id.cloned();
        Box::pin(async move {
            match method.as_str() {
                "initialize" => rpc::result(door.initialize(rpc::params(params).unwrap_or_default())),
                "authenticate" => {
                    let request = rpc::params(params)?;
                    rpc::result(door.auth.authenticate(id, request, door.relay.opens_pages()).await?)
                }
                "auth/status" => rpc::result(door.auth.status().await),
                "logout" => rpc::result(door.auth.logout().await?),
                "session/prompt" => {
                    let door: Arc<dyn ApiDoor> = door;
                    rpc::result(api::prompt_with_request_id(&door, id, rpc::params(params)?).await?)
                }
                "$/cancel_request" => {
                    let CancelParams { request_id } = rpc::params(params)?;
                    door.relay.prompts.cancel_request(&door.live, &request_id);
                    door.auth.cancel_request(&request_id);
                    Ok(Value::Null)
                }
                _ => api::handle(door, &method, params).await,
            }
        })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CancelParams {
    request_id: Value,
}

/// The params of `initialize` that Pillion reads. None is required, since a newer client sends others.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct InitializeParams {
    client_capabilities: Option<acp::ClientCapabilities>,
    client_info: Option<ClientInfo>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ClientInfo {
    name: String,
}

/// The flags in the `_meta` of a client's capabilities that Zed has introduced.
#[derive(Default, Deserialize)]
#[serde(default)]
struct CapabilityFlags {
    terminal_output: bool,
    #[serde(rename = "terminal-auth")]
    terminal_auth: bool,
}

impl AcpDoor {
    /// Version 1 is the answer to any version.
    fn initialize(&self, params: InitializeParams) -> acp::InitializeResponse {
        let offered = params.client_capabilities.unwrap_or_default();
        let flags = offered
            .meta
            .as_ref()
            .and_then(|meta| CapabilityFlags::deserialize(meta).ok())
            .unwrap_or_default();
        self.relay.set_capabilities(&offered);
        if flags.terminal_output {
            self.relay.show_commands_in(Box::new(Terminals::new(self.live.peer.clone())));
        }
        if params.client_info.is_some_and(|client| client.name == "zed") {
            self.zed.get_or_init(Zed::default);
        }
        *self.file_methods.lock() = offered.fs;
        acp::InitializeResponse::new(ProtocolVersion::V1)
            .agent_capabilities(api::capabilities().auth(auth::capabilities()))
            .auth_methods(auth::methods(offered.auth.terminal, flags.terminal_auth))
            .agent_info(acp::Implementation::new("pillion", env!("CARGO_PKG_VERSION")).title("Pillion"))
    }
}

impl Subscriber for AcpDoor {
    fn event(&self, session: &Arc<Session>, NumberedEvent { event, .. }: &NumberedEvent) {
        if let Event::TurnEnded(_) = event {
            self.auth.set_key_was_refused(session.key_was_refused());
        }
        match event {
            Event::ApprovalAsked(approval) if self.zed.get().is_some() => {
                self.relay.event(session, &Event::ApprovalAsked(zed::with_wrapped_facts(approval)))
            }
            _ => self.relay.event(session, event),
        }
    }
}

impl ApiDoor for AcpDoor {
    fn relay(&self) -> Option<&Relay> {
        Some(&self.relay)
    }
}

impl Door for AcpDoor {
    fn live(&self) -> &Live {
        &self.live
    }

    fn workspace(&self, session_id: &str, folder: &Path) -> Workspace {
        let cwd = Folder::new(folder.to_owned());
        let root = cwd.resolved.clone();
        let offered = self.file_methods.lock().clone();
        let files = (offered.read_text_file || offered.write_text_file).then(|| -> Arc<dyn ClientFiles> {
            Arc::new(Files {
                peer: self.live.peer.clone(),
                session_id: session_id.to_owned(),
                offered,
                cwd,
                folders: self.relay.folders.clone(),
            })
        });
        Workspace::new(root, self.buffers.clone(), files)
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
