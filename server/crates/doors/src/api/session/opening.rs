//! What `session/new`, `session/load` and `session/resume` give a session besides its folder.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use agent_client_protocol_schema::v1 as acp;
use pillion_engine::mcp::{Transport, Wanted};
use pillion_engine::{Client, Session};
use pillion_protocol::command;
use pillion_text::one_line;

use crate::api::error::Error;
use crate::api::folders::{ClientPaths, Folder};

const KNOWN_TRANSPORTS: &str = "only stdio and streamable HTTP are spoken";

pub struct Opening {
    /// The session's folder, as the client names it.
    pub cwd: PathBuf,
    pub paths: ClientPaths,
    servers: Vec<acp::McpServer>,
}

impl Opening {
    pub fn new(cwd: PathBuf, additional: Vec<PathBuf>, servers: Vec<acp::McpServer>) -> Result<Self, Error> {
        check("cwd", &cwd)?;
        additional.iter().try_for_each(|folder| check("additionalDirectories", folder))?;
        let paths =
            ClientPaths::new(Folder::new(cwd.clone()), additional.into_iter().map(Folder::new).collect());
        Ok(Self { cwd, paths, servers })
    }

    /// Gives the session its additional folders and its MCP servers. Returns a warning for each server that cannot
    /// be used.
    pub fn apply_to(self, session: &Arc<Session>, client: &Arc<Client>) -> Vec<String> {
        session.send_from(
            client,
            command::SetOtherFolders(
                self.paths.additional().iter().map(|folder| folder.resolved.clone()).collect(),
            ),
        );
        let mut wanted = Vec::new();
        let mut warnings = Vec::new();
        for server in self.servers {
            match server {
                acp::McpServer::Stdio(server) => wanted.push(Wanted::new(
                    &server.name,
                    Transport::Stdio {
                        command: server.command.to_string_lossy().into_owned(),
                        args: server.args,
                        env: server.env.into_iter().map(|variable| (variable.name, variable.value)).collect(),
                        folder: session.workspace().root().to_owned(),
                        inherited: client.config.environment().without(&session.config().key_variables()),
                    },
                )),
                acp::McpServer::Http(server) => {
                    let headers =
                        server.headers.into_iter().map(|header| (header.name, header.value)).collect();
                    wanted.push(Wanted::new(&server.name, Transport::Http { url: server.url, headers }));
                }
                acp::McpServer::Sse(server) => warnings.push(format!(
                    "The editor's MCP server `{}` is not used: {KNOWN_TRANSPORTS}.",
                    one_line(&server.name, 100)
                )),
                _ => {
                    warnings.push(format!("One of the editor's MCP servers is not used: {KNOWN_TRANSPORTS}."))
                }
            }
        }
        session.send_from(client, pillion_engine::SetMcpServers(wanted));
        warnings
    }
}

fn check(field: &'static str, path: &Path) -> Result<(), Error> {
    if path.is_absolute() && path.is_dir() {
        Ok(())
    } else {
        Err(Error::NotAFolder { field, path: path.to_owned() })
    }
}
