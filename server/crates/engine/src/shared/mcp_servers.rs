//! The MCP servers of one session, and what the model and the user are shown of them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use pillion_mcp::Health;
use pillion_policy::mcp_names::{plain_name, resources_name};
use pillion_store::record;
use pillion_text::{one_line, suggestion};
use pillion_workspace::ClientId;

use crate::services::library::Section;
use crate::services::library::commands::{Body, Command, words};
use crate::services::mcp::{Connected, McpError, McpPool, Wanted};

/// How long a turn that starts an epoch waits for servers, so that their tools can be listed in it.
const FIRST_WAIT: Duration = Duration::from_secs(3);
/// How much of the system prompt the names of one server's tools may take.
const NAMED_CHARACTERS: usize = 500;
const PROMPT_LIMIT: Duration = Duration::from_secs(20);

#[derive(Default)]
pub(crate) struct McpServers(Mutex<State>);

#[derive(Default)]
struct State {
    /// The servers that each client has named, for its own prompts. They outrank the settings' servers of the same names.
    from_clients: HashMap<ClientId, Vec<Wanted>>,
    connected: Vec<Connected>,
    /// The tools whose schemas a provider has refused. Only the `mcp` tool reaches them.
    unlisted: HashSet<String>,
}

impl McpServers {
    pub fn set_from_client(&self, client: ClientId, servers: Vec<Wanted>) {
        self.0.lock().from_clients.insert(client, servers);
    }

    /// Returns whether the client had named any servers.
    pub fn forget_client(&self, client: ClientId) -> bool {
        self.0.lock().from_clients.remove(&client).is_some_and(|servers| !servers.is_empty())
    }

    /// Keeps exactly the client's servers and these. Returns the ones that are new to the session.
    pub fn connect(&self, pool: &McpPool, client: ClientId, from_settings: Vec<Wanted>) -> Vec<Connected> {
        let mut state = self.0.lock();
        let mut connected = Vec::<Connected>::new();
        for wanted in state.from_clients.get(&client).into_iter().flatten().cloned().chain(from_settings) {
            if connected.iter().all(|first| first.wanted.name != wanted.name) {
                connected.push(pool.connect(wanted));
            }
        }
        let old = std::mem::replace(&mut state.connected, connected.clone());
        connected.retain(|one| !old.iter().any(|old| Arc::ptr_eq(&old.server, &one.server)));
        connected
    }

    pub fn disconnect(&self) {
        *self.0.lock() = State::default();
    }

    pub fn all(&self) -> Vec<Connected> {
        self.0.lock().connected.clone()
    }

    pub fn get(&self, name: &str) -> Result<Connected, McpError> {
        let all = self.all();
        all.iter().find(|one| one.server.name() == name).cloned().ok_or_else(|| McpError::NoSuchServer {
            name: name.to_owned(),
            suggestion: suggestion(name, all.iter().map(|one| one.server.name())),
        })
    }

    /// Gives the servers a moment to start.
    pub async fn wait_briefly(&self) {
        let all = self.all();
        let _ = tokio::time::timeout(FIRST_WAIT, join_all(all.iter().map(|one| one.server.settled()))).await;
    }

    /// Waits for the server whose prompt a slash command such as `docs:search` may be.
    pub async fn wait_for_command(&self, name: &str) {
        let Some((server, _)) = name.split_once(':') else { return };
        for one in self.all().iter().filter(|one| one.server.name().eq_ignore_ascii_case(server)) {
            let _ = tokio::time::timeout(PROMPT_LIMIT, one.server.settled()).await;
        }
    }

    /// A sentence for each server that has failed or needs a login.
    pub fn troubles(&self) -> Vec<String> {
        let mut all = self.all();
        all.retain(|one| matches!(one.server.health(), Health::Failed(_) | Health::NeedsLogin));
        all.iter().map(|one| format!("The MCP server `{}` {}", one.server.name(), one.state())).collect()
    }

    /// Each tool of each server as `mcp__SERVER__TOOL`, listed or not.
    pub fn tool_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for one in self.all() {
            names.extend(one.server.offer().tools.iter().map(|tool| one.full_name(tool)));
        }
        names
    }

    /// Keeps these tools out of the session's later epochs.
    pub fn unlist(&self, names: &[&str]) {
        self.0.lock().unlisted.extend(names.iter().map(|name| name.to_string()));
    }

    /// All the tools of each server whose tools fit in what is left of `room` bytes.
    pub fn tools(&self, mut room: usize) -> Vec<record::Tool> {
        let mut listed = Vec::<record::Tool>::new();
        for one in self.all() {
            let specs: Vec<_> = one.server.offer().tools.iter().filter_map(|tool| one.spec(tool)).collect();
            // An API wraps each in a few more fields.
            let bytes = serde_json::to_vec(&specs).map_or(0, |json| json.len()) + 32 * specs.len();
            if one.wanted.is_listed || bytes <= room {
                room = room.saturating_sub(bytes);
                for spec in specs {
                    listed.extend(listed.iter().all(|first| first.name != spec.name).then_some(spec));
                }
            }
        }
        let unlisted = &self.0.lock().unlisted;
        listed.retain(|tool| !unlisted.contains(&tool.name));
        listed
    }

    /// The part of the system prompt that names the servers, and those of their tools that the model has.
    pub fn section(&self, has_tool: impl Fn(&str) -> bool) -> Option<Section> {
        let line = |one: &Connected| {
            let offer = one.server.offer();
            let tools = Vec::from_iter(offer.tools.iter().filter(|tool| has_tool(&one.full_name(tool))));
            let has_resources = has_tool(&resources_name(one.server.name()));
            if tools.is_empty() && !has_resources {
                return None;
            }
            let signature = |tool: &&pillion_mcp::Tool| {
                let arguments = tool.schema["properties"].as_object().into_iter().flat_map(|all| all.keys());
                format!("{}({})", tool.name, arguments.cloned().collect::<Vec<_>>().join(", "))
            };
            // With their arguments, most can be called with no `describe` first.
            let mut names = tools.iter().map(signature).collect::<Vec<_>>().join(", ");
            if names.len() > NAMED_CHARACTERS {
                names = tools.iter().map(|tool| &*tool.name).collect::<Vec<_>>().join(", ");
            }
            let resources = if offer.resources.is_empty() || !has_resources { "" } else { "; resources" };
            let names =
                if names.is_empty() { "no tools yet".to_owned() } else { one_line(&names, NAMED_CHARACTERS) };
            Some(format!("\n- {}: {names}{resources}", one.server.name()))
        };
        let lines: String = self.all().iter().filter_map(line).collect();
        (!lines.is_empty()).then(|| Section::new("mcp", format!("# MCP servers, which `mcp` reaches{lines}")))
    }

    /// The servers' prompts, as slash commands.
    pub fn commands(&self) -> Vec<Command> {
        let mut commands = Vec::new();
        for Connected { server, .. } in self.all() {
            commands.extend(server.offer().prompts.iter().map(|prompt| {
                let hint = |argument: &pillion_mcp::Argument| match argument.name.to_uppercase() {
                    name if argument.required => name,
                    name => format!("[{name}]"),
                };
                Command {
                    name: format!("{}:{}", server.name(), plain_name(&prompt.name)).to_lowercase(),
                    hint: one_line(&prompt.arguments.iter().map(hint).collect::<Vec<_>>().join(" "), 80),
                    description: one_line(&prompt.description, 120),
                    file: None,
                    body: Body::Mcp { server: server.name().to_owned(), prompt: prompt.clone() },
                }
            }));
        }
        commands
    }

    /// Gets a prompt's text. The words of `argument` fill its arguments in order, and the last takes the rest.
    pub async fn prompt(
        &self,
        server: &str,
        prompt: &pillion_mcp::Prompt,
        argument: &str,
    ) -> Result<String, McpError> {
        let words = words(argument);
        let count = prompt.arguments.len();
        if let Some(missing) = prompt.arguments.iter().skip(words.len()).find(|argument| argument.required) {
            return Err(McpError::MissingArgument {
                name: one_line(&missing.name, 60),
                description: one_line(&missing.description, 200),
            });
        }
        let value = |at: usize| if at + 1 == count { words[at..].join(" ") } else { words[at].to_owned() };
        let given = prompt
            .arguments
            .iter()
            .take(words.len())
            .enumerate()
            .map(|(at, argument)| (argument.name.clone(), value(at)));
        let server = self.get(server)?.server;
        let reply = tokio::time::timeout(PROMPT_LIMIT, server.prompt(&prompt.name, given.collect())).await;
        Ok(reply.map_err(|_| McpError::PromptTimedOut(server.name().to_owned()))??.text)
    }
}
