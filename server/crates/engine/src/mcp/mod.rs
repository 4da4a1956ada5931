//! A session's MCP servers. Sessions that name the same one share it, and it ends with the last of them.

mod config;
mod offer;
mod refusal;
mod schema;

use std::collections::HashSet;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
pub use pillion_mcp::{Health, Login, Logins, Server, Transport};
use pillion_text::{one_line, suggestion};

pub use self::config::{Wanted, configured_servers};
pub(crate) use self::refusal::blamed_tools;
pub(crate) use self::schema::plain_schema;
use crate::{Engine, Event, Session};

/// How long a turn that starts an epoch waits for servers, so that their tools can be listed in it.
const FIRST_WAIT: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(crate) struct Pool(Mutex<Vec<Weak<Server>>>);

#[derive(Clone)]
pub struct Connected {
    pub server: Arc<Server>,
    wanted: Wanted,
}

#[derive(Default)]
pub(crate) struct Servers {
    from_client: Vec<Wanted>,
    connected: Vec<Connected>,
    /// The tools whose schemas a provider has refused in this session. Only the `mcp` tool reaches them.
    unlisted: HashSet<String>,
}

impl Engine {
    pub fn logins(&self) -> Logins {
        // The ending makes it a secret file.
        Logins::at(self.settings.data_folder().join("mcp.key"))
    }

    pub fn connect(&self, wanted: Wanted) -> Connected {
        let mut pool = self.mcp.0.lock();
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
}

impl Wanted {
    pub fn url(&self) -> Result<&str, String> {
        match &self.config.transport {
            Transport::Http { url, .. } => Ok(url),
            Transport::Stdio { .. } => {
                Err(format!("`{}` is a program, which has no login. Give it its key in `env`.", self.name))
            }
        }
    }

    pub async fn begin_login(&self, engine: &Engine) -> Result<Login, String> {
        engine.logins().begin(self.url()?, self.client_id.as_deref()).await.map_err(|error| error.to_string())
    }
}

impl Connected {
    pub fn wanted(&self) -> &Wanted {
        &self.wanted
    }

    /// How it stands, for the user. It holds no secret.
    pub fn state(&self) -> String {
        let (offer, name) = (self.server.offer(), self.server.name());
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

impl Session {
    /// They count before the settings' of the same names.
    pub fn set_mcp_servers(self: &Arc<Self>, from_client: Vec<Wanted>) {
        self.mcp.lock().from_client = from_client;
        self.start_mcp_servers();
    }

    pub fn mcp_servers(&self) -> Vec<Connected> {
        self.parent().map_or_else(|| self.mcp.lock().connected.clone(), |parent| parent.mcp_servers())
    }

    pub fn mcp_server(&self, name: &str) -> Result<Connected, String> {
        let all = self.mcp_servers();
        all.iter().find(|one| one.server.name() == name).cloned().ok_or_else(|| {
            format!(
                "There is no MCP server `{name}`.{}",
                suggestion(name, all.iter().map(|one| one.server.name()))
            )
        })
    }

    /// Brings them in line with the settings, and returns the warnings on those.
    pub fn start_mcp_servers(self: &Arc<Self>) -> Vec<String> {
        if self.depth() > 0 {
            return Vec::new();
        }
        let (found, mut servers) =
            (configured_servers(&self.settings(), self.engine.settings.path()), self.mcp.lock());
        let mut connected = Vec::<Connected>::new();
        for wanted in servers.from_client.iter().cloned().chain(found.items) {
            if connected.iter().any(|first| first.wanted.name == wanted.name) {
                continue;
            }
            let one = self.engine.connect(wanted);
            if !servers.connected.iter().any(|old| Arc::ptr_eq(&old.server, &one.server)) {
                tokio::spawn(follow(Arc::downgrade(self), one.server.watch()));
            }
            connected.push(one);
        }
        servers.connected = connected;
        found.warnings
    }

    pub(crate) fn end_mcp_servers(&self) {
        *self.mcp.lock() = Servers::default();
    }

    /// Before a turn. Only the first has a reason to wait, since a call waits for its own server.
    pub(crate) async fn ready_mcp_servers(self: &Arc<Self>, waits: bool) {
        self.start_mcp_servers().into_iter().for_each(|warning| self.warn_once(warning));
        let all = self.mcp_servers();
        if waits && self.depth() == 0 {
            let _ =
                tokio::time::timeout(FIRST_WAIT, join_all(all.iter().map(|one| one.server.settled()))).await;
        }
        for one in
            all.iter().filter(|one| matches!(one.server.health(), Health::Failed(_) | Health::NeedsLogin))
        {
            self.warn_once(format!("The MCP server `{}` {}", one.server.name(), one.state()));
        }
    }

    /// Returns the page to open. The user is told when the login has ended.
    pub async fn log_in_to_mcp_server(self: &Arc<Self>, name: &str) -> Result<String, String> {
        let Connected { server, wanted } = self.mcp_server(name)?;
        let (login, session, server) =
            (wanted.begin_login(&self.engine).await?, Arc::downgrade(self), Arc::downgrade(&server));
        let page = login.url().to_owned();
        tokio::spawn(async move {
            let outcome = login.finish().await.map(|()| server.upgrade().inspect(|server| server.restart()));
            let said = outcome.map_or_else(
                |error| error.to_string(),
                |_| format!("You are logged in to `{}`.", wanted.name),
            );
            session.upgrade().inspect(|session| session.emit(Event::Notice(said)));
        });
        Ok(page)
    }
}

/// A server's prompts are slash commands.
async fn follow(session: Weak<Session>, mut changes: tokio::sync::watch::Receiver<()>) {
    while changes.changed().await.is_ok()
        && let Some(session) = session.upgrade()
    {
        session.announce_commands();
    }
}
