//! What `session/new`, `session/load` and `session/resume` give a session besides its folder.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use agent_client_protocol_schema::v1 as acp;
use pillion_engine::Session;
use pillion_engine::mcp::{Transport, Wanted};
use pillion_text::one_line;
use serde_json::json;

use crate::api::error::invalid;
use crate::api::folders::Folder;
use crate::api::relay::Relay;
use crate::rpc::Error;

pub struct Opening {
    pub cwd: PathBuf,
    others: Vec<PathBuf>,
    servers: Vec<acp::McpServer>,
}

impl Opening {
    pub fn new(cwd: PathBuf, others: Vec<PathBuf>, servers: Vec<acp::McpServer>) -> Result<Self, Error> {
        check("cwd", &cwd)?;
        others.iter().try_for_each(|folder| check("additionalDirectories", folder))?;
        Ok(Self { cwd, others, servers })
    }

    /// Returns what to tell the user of the servers that cannot be used.
    pub fn furnish(self, session: &Arc<Session>, relay: Option<&Relay>) -> Vec<String> {
        let others: Vec<_> = self.others.into_iter().map(Folder::new).collect();
        session.set_other_folders(others.iter().map(|folder| folder.resolved.clone()).collect());
        relay.inspect(|relay| relay.other_folders.set(session.id(), others));
        let (mut wanted, mut warnings) = (Vec::new(), Vec::new());
        for server in self.servers {
            match server {
                acp::McpServer::Stdio(server) => wanted.push(Wanted::new(
                    &server.name,
                    Transport::Stdio {
                        command: server.command.to_string_lossy().into_owned(),
                        args: server.args,
                        env: server.env.into_iter().map(|variable| (variable.name, variable.value)).collect(),
                        folder: session.workspace().root().to_owned(),
                        withheld: session.settings().key_variables(),
                    },
                )),
                acp::McpServer::Http(server) => {
                    let headers =
                        server.headers.into_iter().map(|header| (header.name, header.value)).collect();
                    wanted.push(Wanted::new(&server.name, Transport::Http { url: server.url, headers }));
                }
                other => warnings.push(format!(
                    "The editor's MCP server `{}` is not used: only stdio and streamable HTTP are spoken.",
                    one_line(json!(other)["name"].as_str().unwrap_or_default(), 100)
                )),
            }
        }
        session.set_mcp_servers(wanted);
        warnings
    }
}

fn check(name: &str, path: &Path) -> Result<(), Error> {
    let refusal =
        || invalid(format!("`{name}` must be the absolute path of a folder, and {} is not.", path.display()));
    (path.is_absolute() && path.is_dir()).then_some(()).ok_or_else(refusal)
}
