//! `pillion mcp`.

use std::io::IsTerminal;

use futures_util::future::join_all;
use pillion_config::Config;
use pillion_doors::exit::Exit;
use pillion_doors::render::mcp::{NONE, log_out, roster_line};
use pillion_engine::Engine;
use pillion_engine::mcp::{Connected, Health, Wanted};
use pillion_process::system::desktop::open_page;
use pillion_text::suggestion;
use serde_json::json;

use crate::cli::Mcp;
use crate::terminal::{err, fail, out, out_json};

pub async fn run(engine: &Engine, command: Mcp) -> Exit {
    let settings = match super::library::settings(engine) {
        Ok(settings) => settings,
        Err(exit) => return exit,
    };
    let found = pillion_engine::mcp::configured_servers(&settings, engine.settings.path());
    found.warnings.iter().for_each(|warning| err(&format!("{warning}\n")));
    if settings.project.as_ref().is_some_and(|own| !own.is_trusted && own.mcp.is_some()) {
        err("This project's .mcp.json has no effect until `pillion trust`.\n");
    }
    let named = |name: &str| {
        let hint = suggestion(name, found.items.iter().map(|wanted| &*wanted.name));
        found
            .items
            .iter()
            .find(|wanted| wanted.name == name)
            .ok_or(format!("There is no MCP server `{name}`.{hint}"))
    };
    let said = match command {
        Mcp::List { json } => return list(&started(engine, &settings).await, json),
        Mcp::Login { name } => async { log_in(engine, &settings, named(&name)?).await }.await,
        Mcp::Logout { name } => named(&name).and_then(|wanted| log_out(engine, wanted)),
    };
    said.map(|said| out(&format!("{said}\n")))
        .map_or_else(|message| fail(Exit::Failed, message), |()| Exit::Done)
}

/// Once each is ready or has failed.
pub async fn started(engine: &Engine, settings: &Config) -> Vec<Connected> {
    let wanted = pillion_engine::mcp::configured_servers(settings, engine.settings.path()).items;
    let all: Vec<_> = wanted.into_iter().map(|wanted| engine.connect(wanted)).collect();
    join_all(all.iter().map(|one| one.server.settled())).await;
    all
}

fn list(all: &[Connected], as_json: bool) -> Exit {
    let row = |one: &Connected| {
        let (health, error) = match one.server.health() {
            Health::Starting => ("starting", None),
            Health::Ready => ("ready", None),
            Health::NeedsLogin => ("needs_login", None),
            Health::Failed(why) => ("failed", Some(why)),
        };
        let tools = Vec::from_iter(one.server.offer().tools.iter().map(|tool| tool.name.clone()));
        json!({ "name": one.server.name(), "source": one.server.config().describe(), "health": health, "error": error, "tools": tools })
    };
    match all {
        _ if as_json => out_json(&all.iter().map(row).collect()),
        [] => err(&format!("{NONE}\n")),
        _ => all.iter().for_each(|one| out(&format!("{}\n", roster_line(one)))),
    }
    Exit::Done
}

async fn log_in(engine: &Engine, settings: &Config, wanted: &Wanted) -> Result<String, String> {
    let login = wanted.begin_login(engine).await?;
    out(&format!("Log in at this page, within five minutes:\n{}\n", login.url()));
    if std::io::stdout().is_terminal() {
        open_page(login.url(), &settings.key_variables());
    }
    login.finish().await.map(|()| format!("You are logged in to `{}`.", wanted.name))
}
