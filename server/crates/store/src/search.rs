//! Finds sessions by what was said in them.

use rusqlite::params;

use crate::queries::{SUMMARY, queued, summary};
use crate::{Error, Store, Summary};

/// Characters of an excerpt before the match, and in all.
const LEAD: usize = 30;
const EXCERPT: usize = 120;

#[derive(Clone, Debug)]
pub struct Match {
    pub session: Summary,
    /// The text around the first match.
    pub excerpt: String,
}

impl Store {
    /// The newest sessions with `text` in a prompt or a reply, whatever its case.
    pub fn search(&self, workspace: Option<String>, text: &str, limit: usize) -> queued!(Vec<Match>) {
        let wanted = text.trim().to_lowercase();
        self.run(move |connection| {
            let sql =
                format!("{SUMMARY} WHERE (?1 IS NULL OR workspace = ?1) AND parent IS NULL ORDER BY updated_at DESC, id DESC");
            let mut sessions = connection.prepare_cached(&sql)?;
            // The tag comes first in every entry, so the others need no parsing.
            let mut said = connection.prepare_cached(
                r#"SELECT body ->> 'text' FROM entries WHERE session = ?
                   AND substr(body, 1, 15) IN ('{"type":"prompt', '{"type":"reply"') ORDER BY id"#,
            )?;
            let mut matches = Vec::new();
            for session in sessions.query_map(params![workspace], summary)? {
                let session = session?;
                let look = |row: &rusqlite::Row<'_>| Ok(excerpt(row.get_ref(0)?.as_str()?, &wanted));
                let found = said.query_map([&session.id], look)?.find_map(Result::transpose).transpose()?;
                matches.extend(found.map(|excerpt| Match { session, excerpt }));
                if matches.len() == limit {
                    break;
                }
            }
            Ok(matches)
        })
    }
}

fn excerpt(text: &str, wanted: &str) -> Option<String> {
    let lower = text.to_lowercase();
    // Lower case can be longer, by a character here and there.
    let start = lower[..lower.find(wanted)?].chars().count().saturating_sub(LEAD);
    let shown: String = text.chars().skip(start).take(EXCERPT).collect();
    Some(format!("{}{shown}", if start > 0 { "…" } else { "" }))
}
