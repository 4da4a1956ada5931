//! The slash commands that look after the history.

use pillion_engine::past::Summary;
use pillion_engine::{Error, Session};

use crate::render::export::{self, Format};
use crate::render::sessions::summary_line;
use crate::render::wording::{counted, fenced};

const MOST_SHOWN: usize = 20;

async fn stored(session: &Session) -> Result<Summary, Error> {
    session.engine().find(session.id()).await.map_err(|error| match error {
        Error::NoSuchSession(_) => Error::Refused("There is no conversation yet.".to_owned()),
        error => error,
    })
}

pub async fn rename(session: &Session, title: &str) -> Result<String, Error> {
    session.engine().rename(&stored(session).await?, title).await.map(|()| "Renamed.".to_owned())
}

pub async fn export(session: &Session, name: &str) -> Result<String, Error> {
    let name = if name.is_empty() {
        format!("pillion-{}.md", session.id())
    } else {
        name.trim_matches('"').to_owned()
    };
    let (summary, file) = (stored(session).await?, session.workspace().resolve(name));
    export::write(session.engine(), &summary, Format::of(&file), &file).await?;
    Ok(format!("Wrote `{}`.", session.workspace().name(&file)))
}

pub async fn prune(session: &Session, argument: &str) -> Result<String, Error> {
    let (days, confirms) =
        argument.strip_suffix("confirm").map_or((argument, false), |days| (days.trim(), true));
    let days =
        days.parse().map_err(|_| Error::Refused("Give a number of days, as in /prune 90.".to_owned()))?;
    let (engine, root) = (session.engine(), session.workspace().root());
    let old = engine.prunable(Some(root), days).await?;
    if old.is_empty() {
        return Ok(
            "No session here is that old, but for any that is open or has a review pending.".to_owned()
        );
    } else if confirms {
        return Ok(format!("Deleted {}.", counted(crate::deletion::prune(engine, &old).await?, "session")));
    }
    let lines: Vec<_> = old.iter().rev().take(MOST_SHOWN).map(summary_line).collect();
    let count = counted(old.len(), "session");
    Ok(format!(
        "`/prune {days} confirm` deletes {count} for good. The newest:\n{}",
        fenced("", &lines.join("\n"))
    ))
}
