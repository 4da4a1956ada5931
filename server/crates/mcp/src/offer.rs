//! What a server offers: its lists, read to the last page, within bounds, and past any entry that is malformed.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::link::{Failure, Link};
use crate::secrets::clip;

const MOST_ENTRIES: usize = 2000;
const MOST_PAGES: usize = 200;
const LIST_BYTES: usize = 8 << 20;
/// The limit on the length of the instructions, and of each description.
const TEXT_BYTES: usize = 16 << 10;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Offer {
    pub instructions: Option<String>,
    pub tools: Vec<Tool>,
    pub prompts: Vec<Prompt>,
    pub resources: Vec<Resource>,
    /// What is missing from the lists, and why.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub schema: Value,
    /// The server's own claim.
    pub read_only: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Prompt {
    pub name: String,
    pub description: String,
    pub arguments: Vec<Argument>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    pub name: String,
    pub description: String,
    pub required: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Resource {
    /// A template has `{variables}` in it.
    pub uri: String,
    pub name: String,
    pub description: String,
}

struct List {
    method: &'static str,
    field: &'static str,
    /// The field that tells its entries apart.
    key: &'static str,
}

const TOOLS: List = List { method: "tools/list", field: "tools", key: "name" };
const PROMPTS: List = List { method: "prompts/list", field: "prompts", key: "name" };
const RESOURCES: List = List { method: "resources/list", field: "resources", key: "uri" };
const TEMPLATES: List =
    List { method: "resources/templates/list", field: "resourceTemplates", key: "uriTemplate" };

impl Offer {
    /// Fails only if the tools cannot be listed, or the server is gone. A server is of use without the rest.
    pub(crate) async fn fetch(link: &Link) -> Result<Self, Failure> {
        let info = link.peer.peer_info().ok_or(Failure::Closed)?;
        let has = &info.capabilities;
        let (tools, prompts, resources, templates) = tokio::join!(
            TOOLS.fetch(link, has.tools.is_some()),
            PROMPTS.fetch(link, has.prompts.is_some()),
            RESOURCES.fetch(link, has.resources.is_some()),
            TEMPLATES.fetch(link, has.resources.is_some()),
        );
        let (tools, mut warnings) = tools?;
        if [&prompts, &resources, &templates].iter().any(|list| matches!(list, Err(Failure::Closed))) {
            return Err(Failure::Closed);
        }
        let mut optional = |list: &List, fetched: Result<_, Failure>| {
            let (entries, more) = fetched.unwrap_or_else(|failure| {
                (Vec::new(), vec![format!("`{}` failed. {}", list.method, failure.text())])
            });
            warnings.extend(more);
            entries
        };
        let prompts = optional(&PROMPTS, prompts).iter().map(prompt).collect();
        let mut resources: Vec<_> =
            optional(&RESOURCES, resources).iter().map(|entry| resource(entry, RESOURCES.key)).collect();
        // Many servers have resources and no such list.
        if !matches!(templates, Err(Failure::Refused(_))) {
            resources
                .extend(optional(&TEMPLATES, templates).iter().map(|entry| resource(entry, TEMPLATES.key)));
        }
        let instructions = info.instructions.as_deref().map(str::trim).filter(|text| !text.is_empty());
        let instructions = instructions.map(|text| clip(text, TEXT_BYTES));
        Ok(Self { instructions, tools: tools.iter().map(tool).collect(), prompts, resources, warnings })
    }
}

impl List {
    /// The entries, and warnings about them.
    async fn fetch(&self, link: &Link, is_offered: bool) -> Result<(Vec<Value>, Vec<String>), Failure> {
        if !is_offered {
            return Ok(Default::default());
        }
        let mut entries = Vec::new();
        let mut warnings = Vec::new();
        let pages = tokio::time::timeout(link.timeout, self.read_pages(link, &mut entries)).await;
        if !pages.map_err(|_| Failure::Silent(link.timeout))?? {
            warnings.push(format!(
                "`{}` is too long, and was cut after {} entries.",
                self.method,
                entries.len()
            ));
        }
        let count = entries.len();
        let mut seen = HashSet::new();
        entries.retain(|entry| {
            entry[self.key].as_str().is_some_and(|key| !key.is_empty() && seen.insert(key.to_owned()))
        });
        if entries.len() < count {
            let method = self.method;
            let key = self.key;
            let skipped = count - entries.len();
            warnings
                .push(format!("`{method}` has entries with no `{key}` of their own: {skipped} left out."));
        }
        Ok((entries, warnings))
    }

    /// Says whether it reached the end.
    async fn read_pages(&self, link: &Link, entries: &mut Vec<Value>) -> Result<bool, Failure> {
        let mut params = json!({});
        let mut bytes = 0;
        for _ in 0..MOST_PAGES {
            let page = link.ask(self.method, params).await?;
            for entry in page[self.field].as_array().into_iter().flatten() {
                bytes += entry.to_string().len();
                if entries.len() == MOST_ENTRIES || bytes > LIST_BYTES {
                    return Ok(false);
                }
                entries.push(entry.clone());
            }
            match page["nextCursor"].as_str() {
                None | Some("") => return Ok(true),
                Some(cursor) => params = json!({ "cursor": cursor }),
            }
        }
        Ok(false)
    }
}

fn text(entry: &Value, field: &str) -> String {
    entry[field].as_str().unwrap_or_default().to_owned()
}

fn description(entry: &Value) -> String {
    clip(entry["description"].as_str().or(entry["title"].as_str()).unwrap_or_default(), TEXT_BYTES)
}

fn tool(entry: &Value) -> Tool {
    let mut schema = entry["inputSchema"].as_object().cloned().unwrap_or_default();
    schema.entry("type").or_insert_with(|| "object".into());
    let read_only = entry["annotations"]["readOnlyHint"] == true;
    Tool { name: text(entry, "name"), description: description(entry), schema: schema.into(), read_only }
}

fn prompt(entry: &Value) -> Prompt {
    let argument = |entry: &Value| {
        let name = entry["name"].as_str()?.to_owned();
        Some(Argument { name, description: description(entry), required: entry["required"] == true })
    };
    let arguments = entry["arguments"].as_array().into_iter().flatten().filter_map(argument).collect();
    Prompt { name: text(entry, "name"), description: description(entry), arguments }
}

fn resource(entry: &Value, key: &str) -> Resource {
    Resource { uri: text(entry, key), name: text(entry, "name"), description: description(entry) }
}
