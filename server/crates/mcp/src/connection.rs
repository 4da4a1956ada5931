//! Opens one connection to a server, with whichever handshake it knows, and ends it with a cause.

use std::sync::{Arc, OnceLock};

use pillion_process::Program;
use rmcp::RoleClient;
use rmcp::model::ProtocolVersion;
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use tokio::time::timeout;

use crate::error::StartError;
use crate::handler::Handler;
use crate::http::Endpoint;
use crate::link::{Failure, Link};
use crate::secrets::Secrets;
use crate::{Config, Health, Logins, Transport, stdio};

const OLD_SSE: &str = "It speaks the old HTTP+SSE transport, which Pillion does not. \
    Use its streamable HTTP address, which often ends in /mcp.";

pub(crate) struct Connection {
    pub link: Arc<Link>,
    service: RunningService<RoleClient, Handler>,
    child: Option<stdio::Child>,
}

/// A handshake that failed, and what it was tried on.
struct FailedHandshake {
    failure: Failure,
    child: Option<stdio::Child>,
    endpoint: Option<Endpoint>,
}

impl Connection {
    /// `initialize` goes first: a newer server refuses it at once, while an older one may ignore
    /// `server/discover` or die of it.
    pub async fn open(config: &Config, logins: &Logins) -> Result<Self, Health> {
        let secrets = Secrets::of(&config.transport);
        let first = match Self::handshake(config, logins, &secrets, ClientLifecycleMode::Initialize).await {
            Ok(connection) => return Ok(connection),
            Err(failed) => failed,
        };
        let health = health_after(&first.failure, first.child.as_ref(), &secrets).await;
        if !matches!(first.failure, Failure::Refused(_)) {
            return Err(health);
        }
        let discover =
            ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] };
        match Self::handshake(config, logins, &secrets, discover).await {
            Ok(connection) => Ok(connection),
            Err(FailedHandshake { failure: Failure::Unauthorized, .. }) => Err(Health::NeedsLogin),
            Err(FailedHandshake { endpoint: Some(endpoint), .. }) if endpoint.is_old_sse().await => {
                Err(Health::Failed(OLD_SSE.into()))
            }
            Err(_) => Err(health),
        }
    }

    async fn handshake(
        config: &Config,
        logins: &Logins,
        secrets: &Secrets,
        mode: ClientLifecycleMode,
    ) -> Result<Self, FailedHandshake> {
        let unusable = |error: StartError| FailedHandshake {
            failure: Failure::Broken(error.to_string()),
            child: None,
            endpoint: None,
        };
        let (served, handler, child, endpoint) = match config.transport.clone() {
            Transport::Stdio { command, args, env, folder, inherited } => {
                let handler = Handler::new(Some(&folder));
                let shell = pillion_process::LoginShell::new(&inherited, &folder);
                if !env.iter().any(|(name, _)| name == "PATH") {
                    shell.look_for(&command, &folder).await;
                }
                let inherited = shell.environment();
                let program = Program { command, arguments: args, variables: env, folder, inherited };
                let (child, pipes) = stdio::start(&program, handler.signals.clone()).map_err(unusable)?;
                let serving = handler.clone().serve_with_lifecycle(pipes, mode);
                (timeout(config.timeout, serving).await, handler, Some(child), None)
            }
            Transport::Http { url, headers } => {
                let handler = Handler::new(None);
                let endpoint =
                    Endpoint::new(&url, &headers, logins.clone(), secrets.clone(), handler.signals.clone())
                        .map_err(unusable)?;
                let serving = handler.clone().serve_with_lifecycle(endpoint.transport(), mode);
                (timeout(config.timeout, serving).await, handler, None, Some(endpoint))
            }
        };
        let failure = match served {
            Ok(Ok(service)) => {
                let peer = service.peer().clone();
                let secrets = secrets.clone();
                let link = Link { peer, handler, secrets, timeout: config.timeout, loss: OnceLock::new() };
                return Ok(Self { link: Arc::new(link), service, child });
            }
            Ok(Err(error)) => failure(error, secrets),
            Err(_) => Failure::Broken(format!(
                "It did not start within {:?}. If it is only slow, raise its timeout.",
                config.timeout
            )),
        };
        Err(FailedHandshake { failure, child, endpoint })
    }

    pub async fn close(self) {
        drop(self.service);
        if let Some(child) = self.child {
            child.stop().await;
        }
    }

    /// Ends the connection, and returns the server's health after this failure.
    pub async fn fail(self, failure: &Failure) -> Health {
        let health = health_after(failure, self.child.as_ref(), &self.link.secrets).await;
        if let Health::Failed(cause) = &health {
            let _ = self.link.loss.set(cause.clone());
        }
        health
    }
}

async fn health_after(failure: &Failure, child: Option<&stdio::Child>, secrets: &Secrets) -> Health {
    Health::Failed(match (failure, child) {
        (Failure::Unauthorized, _) => return Health::NeedsLogin,
        (Failure::Closed, Some(child)) => child.explain(None, secrets).await,
        (_, Some(child)) => child.explain(Some(failure.text()), secrets).await,
        (_, None) => failure.text(),
    })
}

fn failure(error: ClientInitializeError, secrets: &Secrets) -> Failure {
    use ClientInitializeError as Error;
    Failure::Refused(match error {
        Error::TransportError { error, .. } => return Failure::of_transport(&error),
        Error::ConnectionClosed(_) | Error::Cancelled => return Failure::Closed,
        Error::JsonRpcError(error) => format!("It refused to start: {}", secrets.quote(&error.message)),
        Error::NoCompatibleProtocolVersion { server_supported, .. } => {
            let versions: Vec<_> = server_supported.iter().map(ProtocolVersion::as_str).collect();
            format!("It speaks only MCP {}, which Pillion does not.", secrets.quote(&versions.join(", ")))
        }
        _ => "Its answer to the handshake is not valid MCP. Check that it is an MCP server.".into(),
    })
}
