//! `pillion doctor`: tries the settings, the model, the sandbox, the store and the editors.

mod editors;
mod finding;

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use clap::Args;
use pillion_config::{Config, Overrides};
use pillion_doors::exit::Exit;
use pillion_doors::render::mcp::roster_line;
use pillion_engine::mcp::{Connected, Health};
use pillion_engine::{Hub, Protection, ToolUse, Unwatched};
use pillion_process::system::private;
use pillion_workspace::Workspace;

use self::finding::{Findings, Status};
use super::mcp;
use super::shared::choices::Choices;
use super::shared::ending::{Cause, Failure};
use super::shared::offered::describe;
use super::shared::trial::{self, Fault, Trial};
use super::shared::{free_tier, here};

#[derive(Args)]
pub struct Arguments {
    /// The model to check, in place of the usual one
    #[arg(long, value_name = "PROVIDER/NAME")]
    model: Option<String>,
    /// Print a JSON array
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub fn overrides(&self) -> Overrides {
        Choices::of_model(self.model.clone()).overrides()
    }
}

pub async fn run(hub: &Arc<Hub>, arguments: Arguments) -> Result<(), Failure> {
    let folder = here::folder()?;
    let mut findings = Findings::new(arguments.json);
    match hub.config.load(&folder) {
        Err(problem) => {
            let message = format!("{problem} The model and the sandbox wait for that.");
            findings.add("settings", [(Status::Failed, message)]);
        }
        Ok(settings) => {
            findings.add("settings", check_settings(hub, &settings));
            let model = check_model(hub, &settings).await;
            findings
                .add("model", model.unwrap_or_else(|problem| vec![(Status::Failed, problem.to_string())]));
            findings.add("sandbox", [check_sandbox(hub, &folder).await]);
            findings.add("mcp", mcp::started(hub, &settings).await.iter().map(check_mcp_server));
        }
    }
    findings.add("store", [check_store(hub).await]);
    findings.add("editors", editors::check());
    if findings.finish() { Ok(()) } else { Err(Failure::already_reported(Exit::Failed)) }
}

fn check_mcp_server(connected: &Connected) -> (Status, String) {
    let status = if connected.server.health() == Health::Ready { Status::Ok } else { Status::Warning };
    (status, roster_line(connected))
}

fn check_settings(hub: &Hub, settings: &Arc<Config>) -> Vec<(Status, String)> {
    let file = hub.config.path();
    let keys = &hub.models.keys;
    let state = if file.exists() { "is in order" } else { "is not there, so the defaults hold" };
    let untrusted = settings.project.as_ref().filter(|project| !project.is_trusted);
    let untrusted = untrusted.map(|_| {
        "This project's own settings, MCP servers, skills and roles have no effect, but for their restrictions, until `pillion trust`.".to_owned()
    });
    let open = keys
        .is_open_to_others()
        .then(|| format!("Others can read your keys. Run `{}`.", private::line_to_close(&keys.0)));
    let warnings = untrusted
        .into_iter()
        .chain(open)
        .chain(settings.warnings())
        .chain(pillion_engine::mcp::configured_servers(settings, file).warnings)
        .chain(hub.library(settings).warnings())
        .map(|warning| (Status::Warning, warning));
    [(Status::Ok, format!("{} {state}.", file.display()))].into_iter().chain(warnings).collect()
}

/// Only a real request shows that the key, the credit, the name and the tool support are all good.
async fn check_model(hub: &Hub, settings: &Config) -> Result<Vec<(Status, String)>, Cause> {
    let id = hub.models.usual(settings).await?;
    let model = hub.models.resolve(settings, &id).await?;
    let started = Instant::now();
    let Trial { model, fault, warnings } = trial::run(model).await;
    let tool_use = match fault {
        None => " It called a tool.",
        // The model's warnings say that it has no tools.
        Some(Fault::NoCall(ToolUse::NotOffered)) => "",
        Some(fault) if free_tier::excludes(&model, &fault) => {
            let cure = free_tier::cure(hub, settings, &model).await;
            return Ok(vec![(Status::Failed, format!("{} {cure}", free_tier::cause(&model)))]);
        }
        Some(fault) => return Ok(vec![(Status::Failed, fault.explain(&model))]),
    };
    let seconds = started.elapsed().as_secs_f64();
    let facts = describe(&model.facts);
    let summary = format!("{id} answered in {seconds:.1} s, with {} ({facts}).{tool_use}", model.key_source);
    let mut found = vec![(Status::Ok, summary)];
    found.extend(warnings.into_iter().map(|warning| (Status::Warning, warning)));
    Ok(found)
}

async fn check_sandbox(hub: &Arc<Hub>, folder: &Path) -> (Status, String) {
    let workspace = Workspace::new(folder.to_owned(), &Default::default());
    let session = match hub.start(pillion_engine::new_id(), workspace, Arc::new(Unwatched)) {
        Ok(session) => session,
        Err(error) => return (Status::Failed, error.to_string()),
    };
    let protection = session.protection().await;
    let status =
        if protection.falls_short() || protection == Protection::Off { Status::Warning } else { Status::Ok };
    let described = protection.meaning(&session.config());
    hub.close(&session).await;
    let is_refused = matches!(protection, Protection::Landlock(Some(_)) | Protection::Missing(_));
    let cure = is_refused.then(pillion_process::system::cure_for_refused_namespaces).flatten();
    let found = [described].into_iter().chain(cure);
    (status, found.collect::<Vec<_>>().join(" "))
}

async fn check_store(hub: &Hub) -> (Status, String) {
    let file = hub.history.file().display();
    match hub.history.verify().await {
        Ok(None) => (Status::Ok, format!("{file} is sound, and can be written.")),
        Ok(Some(damage)) => (
            Status::Failed,
            format!("{file} is damaged ({damage}). Move it aside, and Pillion starts a new one."),
        ),
        Err(error) => (Status::Failed, error.to_string()),
    }
}
