//! The ACP door: `initialize`, signing in, the client's files, and what Zed needs. The rest is in `api`.

mod auth;
mod elsewhere;
mod files;
mod link;
mod sign_in;
mod terminals;
mod zed;

use std::path::Path;
use std::sync::{Arc, OnceLock};

use agent_client_protocol_schema::ProtocolVersion;
use agent_client_protocol_schema::v1 as acp;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use pillion_config::folders::Folders;
use pillion_engine::{Hub, Session, Subscriber};
use pillion_process::system::terminal::interruption;
use pillion_protocol::{Event, NumberedEvent};
use pillion_workspace::{Buffers, ClientFiles};
use serde::Deserialize;
use serde_json::Value;

use self::auth::Auth;
use self::elsewhere::{OwnSessions, Router};
use self::files::Files;
use self::terminals::Terminals;
use self::zed::Zed;
use crate::api::folders::Folder;
use crate::api::relay::{Client, Relay};
use crate::api::{self, ApiDoor};
use crate::exit::Exit;
use crate::host::Guest;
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

/// Serves the editor that has started this process. A session that is live in another Pillion is reached there.
pub async fn serve(hub: Arc<Hub>, folders: Folders) -> Exit {
    let door = AcpDoor::new(hub.clone(), folders, Peer::new(std::io::stdout(), Framing::Lines));
    let peer = door.live.peer.clone();
    let mut router = Router::new(door.clone());
    let exit = tokio::select! {
        () = rpc::serve(std::io::stdin(), &peer, &mut router) => Exit::Done,
        () = interruption() => Exit::Cancelled,
    };
    router.close_links();
    hub.shut_down().await;
    peer.close().await;
    exit
}

/// Serves another `pillion acp`, which passes on its editor's messages about a session that is live here.
pub async fn serve_guest(hub: Arc<Hub>, folders: Folders, guest: &Guest) {
    let peer = Peer::new(guest.stream.clone(), Framing::Lines);
    let mut door = AcpDoor::new(hub, folders, peer.clone());
    rpc::serve(guest.stream.clone(), &peer, &mut door).await;
    door.relay.leave();
    door.live.leave(&*door).await;
    peer.close().await;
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
    fn new(hub: Arc<Hub>, folders: Folders, peer: Peer) -> Arc<Self> {
        Arc::new(Self {
            relay: Relay::new(peer.clone(), Client::Acp),
            auth: Auth::new(hub.clone(), peer.clone()),
            file_methods: Mutex::default(),
            buffers: Buffers::connect(hub.editors.clone(), hub.id, None),
            zed: OnceLock::new(),
            live: Live::new(hub, folders, peer),
        })
    }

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
        match event {
            Event::TurnEnded(_) if session.works_for(&self.live.hub) => {
                self.auth.set_key_was_refused(session.key_was_refused())
            }
            Event::Closed => _ = self.live.forget(session),
            _ => {}
        }
        match event {
            Event::ApprovalAsked(approval) if self.zed.get().is_some() => {
                self.relay.event(session, &Event::ApprovalAsked(zed::with_wrapped_facts(approval)))
            }
            _ => self.relay.event(session, event),
        }
    }
}

impl OwnSessions for Arc<AcpDoor> {
    fn live(&self) -> &Live {
        &self.live
    }

    fn give_up(&self, session: &Arc<Session>) {
        self.live.detach(session, &**self);
        self.relay.forget(session.id());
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

    fn client_files(&self, session_id: &str, folder: &Path) -> Option<Arc<dyn ClientFiles>> {
        let offered = self.file_methods.lock().clone();
        (offered.read_text_file || offered.write_text_file).then(|| -> Arc<dyn ClientFiles> {
            Arc::new(Files {
                peer: self.live.peer.clone(),
                session_id: session_id.to_owned(),
                offered,
                cwd: Folder::new(folder.to_owned()),
                folders: self.relay.folders.clone(),
            })
        })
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
