//! `pillion mcp`.

use std::io::IsTerminal;

use clap::Subcommand;
use futures_util::future::join_all;
use pillion_config::Config;
use pillion_doors::render::mcp::{NONE, logout_line, roster_line};
use pillion_engine::Hub;
use pillion_engine::mcp::{Connected, Health, Wanted, configured_servers};
use pillion_process::system::desktop::open_page;
use pillion_text::suggestion;
use serde::Serialize;

use super::shared::ending::Failure;
use super::shared::here;
use crate::terminal::{err, out, out_json, warn};

#[derive(Subcommand)]
pub enum Arguments {
    /// Start those that a session in this folder has, and say how each stands
    List {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Log in to a server in the browser
    Login { name: String },
    /// Forget a login
    Logout { name: String },
}

#[derive(Debug, thiserror::Error)]
#[error("There is no MCP server `{name}`.{suggestion}")]
struct NoSuchServer {
    name: String,
    suggestion: String,
}

/// A row of `list --json`.
#[derive(Serialize)]
struct Row {
    name: String,
    source: String,
    health: &'static str,
    error: Option<String>,
    tools: Vec<String>,
}

impl Row {
    fn of(connected: &Connected) -> Self {
        let server = &connected.server;
        let (health, error) = match server.health() {
            Health::Starting => ("starting", None),
            Health::Ready => ("ready", None),
            Health::NeedsLogin => ("needs_login", None),
            Health::Failed(why) => ("failed", Some(why.to_string())),
        };
        let tools = server.offer().tools.iter().map(|tool| tool.name.clone()).collect();
        Self { name: server.name().to_owned(), source: server.config().describe(), health, error, tools }
    }
}

pub async fn run(hub: &Hub, arguments: Arguments) -> Result<(), Failure> {
    let settings = here::settings(hub)?;
    let found = configured_servers(&settings, hub.config.path());
    warn(&found.warnings);
    if settings.project.as_ref().is_some_and(|own| !own.is_trusted && own.mcp.is_some()) {
        err("This project's .mcp.json has no effect until `pillion trust`.\n");
    }
    match arguments {
        Arguments::List { json } => list(&started(hub, &settings).await, json),
        Arguments::Login { name } => log_in(hub, &settings, named(&found.items, &name)?).await?,
        Arguments::Logout { name } => {
            let was_logged_in =
                hub.mcp.logins().forget(pillion_engine::mcp::login_url(named(&found.items, &name)?)?)?;
            out(&format!("{}\n", logout_line(&name, was_logged_in)));
        }
    }
    Ok(())
}

fn named<'a>(servers: &'a [Wanted], name: &str) -> Result<&'a Wanted, NoSuchServer> {
    servers.iter().find(|server| server.name == name).ok_or_else(|| NoSuchServer {
        name: name.to_owned(),
        suggestion: suggestion(name, servers.iter().map(|server| &*server.name)),
    })
}

/// Starts the configured servers, and returns once each is ready or has failed.
pub async fn started(hub: &Hub, settings: &Config) -> Vec<Connected> {
    let wanted = configured_servers(settings, hub.config.path()).items;
    let all: Vec<_> = wanted.into_iter().map(|wanted| hub.mcp.connect(wanted)).collect();
    join_all(all.iter().map(|one| one.server.settled())).await;
    all
}

fn list(all: &[Connected], as_json: bool) {
    match all {
        _ if as_json => out_json(&Vec::from_iter(all.iter().map(Row::of))),
        [] => err(&format!("{NONE}\n")),
        _ => all.iter().for_each(|connected| out(&format!("{}\n", roster_line(connected)))),
    }
}

async fn log_in(hub: &Hub, settings: &Config, server: &Wanted) -> Result<(), Failure> {
    let login = hub.mcp.begin_login(server).await?;
    out(&format!("Log in at this page, within five minutes:\n{}\n", login.url()));
    if std::io::stdout().is_terminal() {
        open_page(login.url(), &settings.environment_without_keys());
    }
    login.finish().await?;
    out(&format!("You are logged in to `{}`.\n", server.name));
    Ok(())
}
