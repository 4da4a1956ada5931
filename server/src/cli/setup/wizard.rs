//! `pillion setup`: from nothing to a model in the settings that is known to call tools.

use pillion_config::{Config, ConfigLoader};
use pillion_engine::{Hub, KeySource, Model, ToolUse};
use pillion_model::Error;

use super::candidate::Candidate;
use super::model_menu;
use super::provider_menu::{self, Place};
use crate::cli::shared::ending::Failure;
use crate::cli::shared::trial::{Fault, Trial};
use crate::cli::shared::{ask, free_tier};
use crate::terminal::{err, out};

#[derive(Debug, thiserror::Error)]
#[error("{0} No model was saved.")]
struct NoModelSaved(ask::Error);

/// What the user wants after a model has failed.
enum Next {
    AnotherModel,
    AnotherProvider,
    AnotherKey,
    Retry,
    Keep,
}

pub async fn run(hub: &Hub, settings: &Config, file: &ConfigLoader) -> Result<(), Failure> {
    loop {
        let mut candidate = match provider_menu::choose(hub, settings).await? {
            Place::Provider(name) => Candidate::named(hub, file, &name).await?,
            Place::OwnUrl => Candidate::at_own_url(hub, file).await?,
        };
        if let Some(trial) = find_model(hub, &mut candidate).await? {
            candidate.save()?;
            return save_model(hub, file, &trial);
        }
    }
}

/// A model that works, or one that the user keeps all the same. `None` if they want another provider.
async fn find_model(hub: &Hub, candidate: &mut Candidate<'_>) -> Result<Option<Trial>, Failure> {
    let mut failed = Vec::new();
    loop {
        let name = model_menu::choose(hub, &candidate.provider, candidate.listed.clone(), &failed).await?;
        loop {
            let trial = try_within_free_tier(candidate, &name).await?;
            let Some(fault) = &trial.fault else {
                err("It called the tool.\n");
                return Ok(Some(trial));
            };
            if free_tier::excludes(&trial.model, fault) {
                err("No free model was found. Turn on billing for the key, or choose another model.\n");
            } else {
                err(&format!("{}\n", candidate.explain(&trial.model, fault)));
            }
            match ask_what_next(&trial.model, fault).await? {
                Next::AnotherModel => break,
                Next::AnotherProvider => return Ok(None),
                Next::AnotherKey => candidate.ask_for_another_key().await?,
                Next::Retry => {}
                Next::Keep => return Ok(Some(trial)),
            }
        }
        failed.push(name);
    }
}

/// Tries the model, and goes on to the newest Flash models if the key's free tier does not include it.
async fn try_within_free_tier(candidate: &mut Candidate<'_>, name: &str) -> Result<Trial, Failure> {
    let mut others = free_tier::flash_models(&candidate.listed).into_iter().filter(|other| other != name);
    let mut trial = candidate.try_model(name).await?;
    while trial.fault.as_ref().is_some_and(|fault| free_tier::excludes(&trial.model, fault)) {
        err(&format!("{}\n", free_tier::cause(&trial.model)));
        let Some(other) = others.next() else { break };
        err(&format!("Going on to {other}, which may be free.\n"));
        trial = candidate.try_model(&other).await?;
    }
    Ok(trial)
}

async fn ask_what_next(model: &Model, fault: &Fault) -> Result<Next, Failure> {
    let option = |name: &str, remark: &str| (name.to_owned(), remark.to_owned());
    let mut options = vec![
        option("model", "Choose another model"),
        option("provider", "Choose another provider, or give another address"),
        option("retry", "Try it again"),
        option("keep", &format!("Save {} all the same", model.id)),
    ];
    // A key that is typed would not outrank one from the settings.
    let is_replaceable = !matches!(model.key_source, KeySource::Command(_) | KeySource::Variable(_));
    let usual = match fault {
        Fault::Request(Error::Key { .. }) if is_replaceable => {
            options.insert(0, option("key", "Give another key, or sign in again"));
            "key"
        }
        Fault::Request(Error::Key { .. } | Error::Unreachable { .. } | Error::Certificate { .. }) => {
            "provider"
        }
        _ if fault.is_temporary() => "retry",
        _ => "model",
    };
    let usual = options.iter().position(|(name, _)| name == usual).unwrap_or(0);
    let answer = ask::choice("What now?", &options, usual, false).await;
    Ok(match &*answer.map_err(NoModelSaved)? {
        "model" => Next::AnotherModel,
        "provider" => Next::AnotherProvider,
        "key" => Next::AnotherKey,
        "retry" => Next::Retry,
        _ => Next::Keep,
    })
}

fn save_model(
    hub: &Hub,
    file: &ConfigLoader,
    Trial { model, fault, warnings }: &Trial,
) -> Result<(), Failure> {
    let id = &model.id;
    file.set_model(id)?;
    let settings = hub.config.load(&pillion_config::folders::current()?)?;
    let path = hub.config.path().display();
    out(&match settings.model.as_ref().filter(|used| *used != id) {
        None => format!("Pillion now uses {id}. That is saved in {path}.\n"),
        Some(used) => {
            format!("Saved {id} in {path}. PILLION_MODEL or this project names {used}, which comes first.\n")
        }
    });
    for warning in warnings {
        out(&format!("{warning}\n"));
    }
    out(match fault {
        None | Some(Fault::NoCall(ToolUse::NotOffered)) => {
            "Try `pillion exec \"What does this project do?\"`. `pillion doctor` checks the rest, your editors too.\n"
        }
        Some(_) => "It has not called a tool yet. `pillion doctor` tries it again.\n",
    });
    Ok(())
}
