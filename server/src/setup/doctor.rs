//! `pillion doctor`: tries the settings, the model, the sandbox, the store and the editors.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use pillion_agent::mcp::{Connected, Health};
use pillion_agent::settings::Settings;
use pillion_agent::{Engine, Protection, Unwatched};
use pillion_model::{Client, Endpoint, Message, ToolSpec};
use pillion_workspace::Workspace;
use serde::Serialize;

use super::editors;
use super::models::describe;
use crate::mcp;
use crate::terminal::{Exit, out, out_json};

/// A local model may have to be loaded first.
const ANSWER_LIMIT: Duration = Duration::from_secs(90);

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    Warning,
    Failed,
}

#[derive(Serialize)]
struct Finding {
    check: &'static str,
    status: Status,
    message: String,
}

pub async fn run(engine: &Arc<Engine>, folder: &Path, json: bool) -> Exit {
    let mut findings = Vec::new();
    let mut report = |check, found: Vec<(Status, String)>| {
        for (status, message) in found {
            if !json {
                out(&format!("{} {check}: {message}\n", ['✓', '!', '✗'][status as usize]));
            }
            findings.push(Finding { check, status, message });
        }
    };
    match engine.settings.load(folder) {
        Err(problem) => report(
            "settings",
            vec![(Status::Failed, format!("{problem} The model and the sandbox wait for that."))],
        ),
        Ok(settings) => {
            report("settings", check_settings(engine, &settings));
            report(
                "model",
                check_model(engine, &settings)
                    .await
                    .unwrap_or_else(|problem| vec![(Status::Failed, problem)]),
            );
            report("sandbox", vec![check_sandbox(engine, folder).await]);
            let finding = |one: &Connected| {
                (
                    if one.server.health() == Health::Ready { Status::Ok } else { Status::Warning },
                    mcp::roster_line(one),
                )
            };
            report("mcp", mcp::started(engine, &settings).await.iter().map(finding).collect());
        }
    }
    report("store", vec![check_store(engine).await]);
    report("editors", editors::check());
    if json {
        out_json(&serde_json::json!(findings));
    }
    if findings.iter().any(|finding| finding.status == Status::Failed) { Exit::Failed } else { Exit::Done }
}

fn check_settings(engine: &Engine, settings: &Arc<Settings>) -> Vec<(Status, String)> {
    let (file, keys) = (engine.settings.path(), &engine.models.keys);
    let state = if file.exists() { "is in order" } else { "is not there, so the defaults hold" };
    let untrusted = settings.project.as_ref().filter(|project| !project.is_trusted);
    let untrusted = untrusted.map(|_| {
        "This project's own settings, MCP servers and skills have no effect, but for their restrictions, until `pillion trust`.".to_owned()
    });
    let open = keys
        .is_open_to_others()
        .then(|| format!("Others can read your keys. Run `chmod 600 {}`.", keys.0.display()));
    let warnings = untrusted
        .into_iter()
        .chain(open)
        .chain(settings.warnings())
        .chain(settings.mcp_servers(file).warnings)
        .chain(engine.library(settings).skills().warnings)
        .chain(engine.library(settings).commands().warnings)
        .map(|warning| (Status::Warning, warning));
    [(Status::Ok, format!("{} {state}.", file.display()))].into_iter().chain(warnings).collect()
}

/// Only a real request shows that the key, the credit, the name and the tool support are all good.
async fn check_model(engine: &Engine, settings: &Settings) -> Result<Vec<(Status, String)>, String> {
    let id = engine.models.usual(settings).await?;
    let model = engine.models.resolve(settings, &id).await?;
    let failed = |error| format!("{id}: {}", model.explain(&error));
    let client =
        Client::new(Endpoint { retries: Some(0), ..model.client.endpoint().clone() }).map_err(failed)?;
    let (question, started) = ([Message::user("Say OK.".to_owned())], Instant::now());
    let parameters = serde_json::json!({ "type": "object", "properties": {} });
    let tools = [ToolSpec { name: "wait".to_owned(), description: "Does nothing.".to_owned(), parameters }];
    let request = model.probe(&question, &tools);
    let answered = tokio::time::timeout(ANSWER_LIMIT, client.complete(&request, &mut drop)).await;
    answered
        .map_err(|_| format!("{id} gave no answer within {} s. Check its server.", ANSWER_LIMIT.as_secs()))?
        .map_err(failed)?;
    let (seconds, key, facts) = (started.elapsed().as_secs_f64(), &model.key_source, describe(&model.facts));
    let mut found = vec![(Status::Ok, format!("{id} answered in {seconds:.1} s, with {key} ({facts})."))];
    found.extend(model.warnings().into_iter().map(|warning| (Status::Warning, warning)));
    Ok(found)
}

async fn check_sandbox(engine: &Arc<Engine>, folder: &Path) -> (Status, String) {
    let workspace = Workspace::new(folder.to_owned(), Arc::default(), None);
    let session = match engine.start(Engine::new_session_id(), workspace, Arc::new(Unwatched)) {
        Ok(session) => session,
        Err(error) => return (Status::Failed, error.to_string()),
    };
    let protection = session.protection().await;
    let status = match protection {
        Protection::Namespaces | Protection::Wrapper | Protection::Landlock(None) => Status::Ok,
        _ => Status::Warning,
    };
    let described = session.describe(&protection);
    session.close().await;
    let is_refused = matches!(protection, Protection::Landlock(Some(_)) | Protection::Missing(_));
    let cure = is_refused.then(pillion_process::system::cure_for_refused_namespaces).flatten();
    let found = [described.trim_start_matches("Sandbox: ").to_owned()].into_iter().chain(cure);
    (status, found.collect::<Vec<_>>().join(" "))
}

async fn check_store(engine: &Engine) -> (Status, String) {
    let file = engine.store.path().display();
    match engine.store.verify().await {
        Ok(None) => (Status::Ok, format!("{file} is sound, and can be written.")),
        Ok(Some(damage)) => (
            Status::Failed,
            format!("{file} is damaged ({damage}). Move it aside, and Pillion starts a new one."),
        ),
        Err(error) => (Status::Failed, error.to_string()),
    }
}
