//! Starts each MCP server once for the whole process.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use pillion_mcp::{Health, Login, Logins, Server, Transport};
use pillion_policy::mcp_names::{PREFIX, plain_name};
use pillion_store::record;
use pillion_text::one_line;

use super::config::Wanted;
use super::schema::as_parameters;

/// The longest name of a tool that every API takes.
const LONGEST_NAME: usize = 64;

#[derive(Debug, thiserror::Error)]
pub enum McpError {
    #[error("There is no MCP server `{name}`.{suggestion}")]
    NoSuchServer { name: String, suggestion: String },
    #[error("`{0}` is a program, which has no login. Give it its key in `env`.")]
    NoLogin(String),
    #[error("That prompt needs `{name}`. {description}")]
    MissingArgument { name: String, description: String },
    #[error("The MCP server `{0}` did not give its prompt in time.")]
    PromptTimedOut(String),
    #[error(transparent)]
    Server(#[from] pillion_mcp::RequestError),
    #[error(transparent)]
    Login(#[from] pillion_mcp::LoginError),
}

pub struct McpPool {
    logins_file: PathBuf,
    servers: Mutex<Vec<Weak<Server>>>,
}

/// A running server, with the settings that asked for it.
#[derive(Clone)]
pub struct Connected {
    pub server: Arc<Server>,
    pub(crate) wanted: Wanted,
}

impl McpPool {
    pub(crate) fn new(data_folder: &Path) -> Self {
        // The ending of its name makes it a secret file.
        Self { logins_file: data_folder.join("mcp.key"), servers: Mutex::default() }
    }

    pub fn logins(&self) -> Logins {
        Logins::at(self.logins_file.clone())
    }

    pub fn connect(&self, wanted: Wanted) -> Connected {
        let mut pool = self.servers.lock();
        pool.retain(|server| server.strong_count() > 0);
        let is_same =
            |server: &Arc<Server>| server.name() == wanted.name && *server.config() == wanted.config;
        let server = pool.iter().filter_map(Weak::upgrade).find(is_same).unwrap_or_else(|| {
            let server = Arc::new(Server::start(wanted.name.clone(), wanted.config.clone(), self.logins()));
            pool.push(Arc::downgrade(&server));
            server
        });
        Connected { server, wanted }
    }

    pub async fn begin_login(&self, wanted: &Wanted) -> Result<Login, McpError> {
        Ok(self.logins().begin(login_url(wanted)?, wanted.client_id.as_deref()).await?)
    }
}

/// The address at which a server logs users in.
pub fn login_url(wanted: &Wanted) -> Result<&str, McpError> {
    match &wanted.config.transport {
        Transport::Http { url, .. } => Ok(url),
        Transport::Stdio { .. } => Err(McpError::NoLogin(wanted.name.clone())),
    }
}

impl Connected {
    pub(crate) fn full_name(&self, tool: &pillion_mcp::Tool) -> String {
        format!("{PREFIX}{}__{}", self.server.name(), plain_name(&tool.name))
    }

    /// A tool as the model is offered it. `None` for a tool that some API would refuse, and with it the whole request, or whose name here would
    /// be another's too.
    pub(crate) fn spec(&self, tool: &pillion_mcp::Tool) -> Option<record::Tool> {
        let name = self.full_name(tool);
        let has_same_name = |other: &pillion_mcp::Tool| {
            other.name != tool.name && plain_name(&other.name) == plain_name(&tool.name)
        };
        if plain_name(&tool.name) != tool.name && self.server.offer().tools.iter().any(has_same_name) {
            return None;
        }
        let parameters = as_parameters(&tool.schema)?;
        let is_usable = name.len() <= LONGEST_NAME && !name.contains('*');
        is_usable.then(|| record::Tool { name, description: tool.description.clone(), parameters })
    }

    pub fn wanted(&self) -> &Wanted {
        &self.wanted
    }

    /// How the server stands, for the user. The text holds no secret.
    pub fn state(&self) -> String {
        let offer = self.server.offer();
        let name = self.server.name();
        let counts = [
            (offer.tools.len(), "tool"),
            (offer.prompts.len(), "prompt"),
            (offer.resources.len(), "resource"),
        ];
        let counts = counts.iter().filter(|(count, _)| *count > 0);
        let counts =
            counts.map(|(count, noun)| format!(", {count} {noun}{}", if *count == 1 { "" } else { "s" }));
        let state = match self.server.health() {
            Health::Starting => "starting".to_owned(),
            Health::Ready => format!("ready{}", counts.collect::<String>()),
            Health::NeedsLogin => {
                format!("needs a login (`/mcp login {name}` or `pillion mcp login {name}`), or another key")
            }
            Health::Failed(why) => format!("failed. {why}"),
        };
        one_line(&[&[state][..], &offer.warnings].concat().join(". "), 1000)
    }
}
