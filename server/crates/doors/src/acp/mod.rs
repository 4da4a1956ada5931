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
use pillion_engine::{Engine, Event, Frontend, Session};
use pillion_process::system::terminal::interruption;
use pillion_workspace::{Buffers, ClientFiles, Workspace};
use serde_json::Value;

use crate::api::folders::Folder;
use crate::api::relay::{Client, Relay};
use crate::api::{self, ApiDoor};
use crate::exit::Exit;
use crate::live::{Door, Live};
use crate::rpc::{self, Framing, Handler, Outcome, Peer};

struct AcpDoor {
    live: Live,
    relay: Relay,
    files: Mutex<acp::FileSystemCapabilities>,
    /// No document is ever open here, but a client may tell of its diagnostics and its selection.
    buffers: Arc<Buffers>,
    /// If that is the client.
    zed: OnceLock<zed::Zed>,
    sign_in: sign_in::SignInRequest,
}

pub async fn serve(engine: Arc<Engine>) -> Exit {
    let peer = Peer::new(std::io::stdout(), Framing::Lines);
    let relay = Relay::new(peer.clone(), Client::Acp);
    let mut door = Arc::new(AcpDoor {
        live: Live::new(engine.clone(), peer.clone()),
        relay,
        files: Mutex::default(),
        buffers: Arc::default(),
        zed: OnceLock::new(),
        sign_in: Default::default(),
    });
    let exit = tokio::select! {
        () = rpc::serve(std::io::stdin(), &peer, &mut door) => Exit::Done,
        () = interruption() => Exit::Cancelled,
    };
    engine.shut_down().await;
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
                "session/prompt" => door.relay.prompts.run(door.clone(), id, rpc::params(params)?).await,
                "$/cancel_request" => {
                    door.relay.prompts.cancel_request(&door.live, &params["requestId"]);
                    door.sign_in.cancel(&params["requestId"]);
                    Ok(Value::Null)
                }
                "initialize" => door.initialize(params),
                "authenticate" => {
                    auth::authenticate(&door, id.unwrap_or_default(), rpc::params(params)?).await
                }
                "logout" => auth::logout(&door.live.engine).await,
                _ => api::handle(door, &method, params).await,
            }
        })
    }
}

impl AcpDoor {
    /// Version 1 is the answer to any version, and a newer client's params need not parse.
    fn initialize(&self, mut params: Value) -> Outcome {
        let offered = params.get_mut("clientCapabilities").map(Value::take).unwrap_or_default();
        self.relay.meet(&offered);
        if offered["_meta"]["terminal_output"] == true {
            self.relay.show_commands_in(Box::new(terminals::Terminals::default()));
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
                    api::capabilities()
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
        let (folder, offered) = (Folder::new(folder.to_owned()), self.files.lock().clone());
        let root = folder.resolved.clone();
        let files = (offered.read_text_file || offered.write_text_file).then(|| {
            let (peer, session_id) = (self.live.peer.clone(), session_id.to_owned());
            let others = self.relay.other_folders.clone();
            Arc::new(files::Files { peer, session_id, offered, folder, others }) as Arc<dyn ClientFiles>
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
