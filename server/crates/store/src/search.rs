//! Finds sessions by what was said in them.

use rusqlite::{Connection, params};

use crate::sessions::{SUMMARY, Summary, summary};

/// Characters of an excerpt before the match, and in all.
const LEAD: usize = 30;
const EXCERPT: usize = 120;
const MOST_RUNS: usize = 40;

#[derive(Clone, Debug)]
pub struct Match {
    pub session: Summary,
    /// The text around the first match.
    pub excerpt: String,
}

pub(crate) fn search(
    connection: &Connection,
    workspace: Option<&str>,
    text: &str,
    limit: usize,
) -> rusqlite::Result<Vec<Match>> {
    let wanted = text.to_lowercase();
    let runs = runs_of(text);
    // The index only narrows it down, and has nothing on fewer than three characters.
    let from = match runs {
        Some(_) => "AND id IN (SELECT session FROM said JOIN entries ON id = said.rowid WHERE said MATCH ?2)",
        None => "AND ?2 IS NULL",
    };
    let sql = format!(
        "{SUMMARY} WHERE (?1 IS NULL OR +workspace = ?1) AND +parent IS NULL {from} ORDER BY +updated_at DESC, id DESC"
    );
    let mut sessions = connection.prepare_cached(&sql)?;
    let mut said = connection.prepare_cached(
        r#"SELECT body ->> 'text' FROM entries WHERE session = ?
                   AND substr(body, 1, 15) IN ('{"type":"prompt', '{"type":"reply"') ORDER BY id"#,
    )?;
    let mut matches = Vec::new();
    for session in sessions.query_map(params![workspace, runs], summary)? {
        let session = session?;
        let look = |row: &rusqlite::Row<'_>| Ok(excerpt(row.get_ref(0)?.as_str()?, &wanted));
        let found = said.query_map([&session.id], look)?.find_map(Result::transpose).transpose()?;
        matches.extend(found.map(|excerpt| Match { session, excerpt }));
        if matches.len() == limit {
            break;
        }
    }
    Ok(matches)
}

/// A query for the entries that have some of this text's runs of three characters.
fn runs_of(text: &str) -> Option<String> {
    let characters: Vec<char> = text.chars().take(MOST_RUNS + 2).collect();
    // SQLite's table of cases is older than Rust's, so only what both are sure of is used.
    let is_sure = |c: &char| {
        *c != '\0'
            && (c.is_ascii()
                || c.to_lowercase().eq(c.to_uppercase())
                || ('À'..='þ').contains(c)
                || ('А'..='я').contains(c))
    };
    let runs = characters.windows(3).filter(|run| run.iter().all(is_sure));
    runs.map(|run| format!("\"{}\"", String::from_iter(run).replace('"', "\"\"")))
        .reduce(|all, run| format!("{all} AND {run}"))
}

fn excerpt(text: &str, wanted: &str) -> Option<String> {
    let lower = text.to_lowercase();
    // Lower case can be longer, by a character here and there.
    let start = lower[..lower.find(wanted)?].chars().count().saturating_sub(LEAD);
    let shown: String = text.chars().skip(start).take(EXCERPT).collect();
    Some(format!("{}{shown}", if start > 0 { "…" } else { "" }))
}
