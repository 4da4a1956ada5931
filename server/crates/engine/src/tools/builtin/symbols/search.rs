//! The action `search`: the declarations whose names hold a text.

use std::path::Path;

use super::definition::by_text;
use super::listing::listed;
use super::name::Name;
use super::references::TEXT_IS_CUT;
use super::servers::Servers;
use super::sources::{Place, Sources};
use crate::tools::{ToolContext, ToolError};

const MOST_SYMBOLS: usize = 50;

/// The outlines are searched beside the servers, since they cover proposals and the languages that have no server.
pub(super) async fn search(context: &ToolContext<'_>, name: &Name, path: &Path) -> Result<String, ToolError> {
    let sources = Sources::new(context, path);
    let matching = sources.matching(&format!("(?i){}", name.literal()), &[path.to_owned()]).await?;
    let query = name.word.to_lowercase();
    let (mut places, mut result) =
        match Servers::new(&sources, &matching.files).search(&sources, &name.word).await {
            Ok(places) => (places, String::new()),
            Err(silence) => (Vec::new(), by_text(&silence)),
        };
    for source in matching.files.iter().filter(|source| source.outline.is_of_code()) {
        let symbols =
            source.outline.symbols().iter().filter(|symbol| symbol.name.to_lowercase().contains(&query));
        places.extend(symbols.filter_map(|symbol| source.declaration_of(symbol)));
    }
    if let Some(owner) = name.owners.last() {
        places.retain(|place| place.symbol().is_some_and(|symbol| symbol.qualified_name.contains(owner)));
    }
    places.sort_by(|one, other| one.key().cmp(&other.key()));
    places.dedup_by(|one, other| one.source.path == other.source.path && one.line() == other.line());
    // Servers list local variables too, which matter least. Of the others, the shortest names are closest to the query.
    let is_in_outline = |place: &Place| place.symbol().is_some_and(|symbol| symbol.name == place.text());
    places.sort_by_key(|place| (!is_in_outline(place), place.span.len()));
    result += &listed(places.iter().take(MOST_SYMBOLS), MOST_SYMBOLS);
    if places.is_empty() {
        result += "No symbols.\n";
    } else if places.len() > MOST_SYMBOLS {
        result += &format!("[{} more are left out. Narrow `name` or `path`.]\n", places.len() - MOST_SYMBOLS);
    }
    if matching.is_cut {
        result += TEXT_IS_CUT;
    }
    Ok(result)
}
