//! What the model and the user are shown of a session's MCP servers.

use std::time::Duration;

use pillion_policy::mcp_names::{PREFIX, plain_name};
use pillion_store::record;
use pillion_text::one_line;

use super::Connected;
use super::schema::as_parameters;
use crate::Session;
use crate::library::commands::{Body, Command, words};
use crate::prompt::Section;

/// What every API takes.
const LONGEST_NAME: usize = 64;
/// Of one server's tools' names, in the system prompt.
const NAMED_CHARACTERS: usize = 500;
const PROMPT_LIMIT: Duration = Duration::from_secs(20);

impl Connected {
    fn full_name(&self, tool: &pillion_mcp::Tool) -> String {
        format!("{PREFIX}{}__{}", self.server.name(), plain_name(&tool.name))
    }

    /// `None` for a tool that some API would refuse, and with it the whole request, or whose name here would
    /// be another's too.
    fn spec(&self, tool: &pillion_mcp::Tool) -> Option<record::Tool> {
        let name = self.full_name(tool);
        let is_clouded = |other: &pillion_mcp::Tool| {
            other.name != tool.name && plain_name(&other.name) == plain_name(&tool.name)
        };
        if plain_name(&tool.name) != tool.name && self.server.offer().tools.iter().any(is_clouded) {
            return None;
        }
        let parameters = as_parameters(&tool.schema)?;
        let is_usable = name.len() <= LONGEST_NAME && !name.contains('*');
        is_usable.then(|| record::Tool { name, description: tool.description.clone(), parameters })
    }
}

impl Session {
    /// Each tool of each server as `mcp__SERVER__TOOL`, listed or not.
    pub(crate) fn mcp_tool_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for one in self.mcp_servers() {
            names.extend(one.server.offer().tools.iter().map(|tool| one.full_name(tool)));
        }
        names
    }

    /// Keeps these tools out of the session's later epochs.
    pub(crate) fn unlist_mcp_tools(&self, names: &[&str]) {
        self.mcp.lock().unlisted.extend(names.iter().map(|name| name.to_string()));
    }

    /// All the tools of each server whose tools fit in what is left of `room` bytes.
    pub(crate) fn mcp_tools(&self, mut room: usize) -> Vec<record::Tool> {
        let mut listed = Vec::<record::Tool>::new();
        for one in self.mcp_servers() {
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
        let unlisted = &self.mcp.lock().unlisted;
        listed.retain(|tool| !unlisted.contains(&tool.name));
        listed
    }

    pub(crate) fn mcp_section(&self) -> Option<Section> {
        let line = |one: &Connected| {
            let offer = one.server.offer();
            let signature = |tool: &pillion_mcp::Tool| {
                let arguments = tool.schema["properties"].as_object().into_iter().flat_map(|all| all.keys());
                format!("{}({})", tool.name, arguments.cloned().collect::<Vec<_>>().join(", "))
            };
            // With their arguments, most can be called with no `describe` first.
            let mut names = offer.tools.iter().map(signature).collect::<Vec<_>>().join(", ");
            if names.len() > NAMED_CHARACTERS {
                names = offer.tools.iter().map(|tool| &*tool.name).collect::<Vec<_>>().join(", ");
            }
            let resources = if offer.resources.is_empty() { "" } else { "; resources" };
            let names =
                if names.is_empty() { "no tools yet".to_owned() } else { one_line(&names, NAMED_CHARACTERS) };
            format!("\n- {}: {names}{resources}", one.server.name())
        };
        let lines: String = self.mcp_servers().iter().map(line).collect();
        (!lines.is_empty()).then(|| Section::new("mcp", format!("# MCP servers, which `mcp` reaches{lines}")))
    }

    pub(crate) fn mcp_commands(&self) -> Vec<Command> {
        let mut commands = Vec::new();
        for Connected { server, .. } in self.mcp_servers() {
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

    /// The words fill its arguments in order, and the last takes all that is left.
    pub(crate) async fn mcp_prompt(
        &self,
        server: &str,
        prompt: &pillion_mcp::Prompt,
        argument: &str,
    ) -> Result<String, String> {
        let (words, count) = (words(argument), prompt.arguments.len());
        if let Some(missing) = prompt.arguments.iter().skip(words.len()).find(|argument| argument.required) {
            return Err(format!(
                "That prompt needs `{}`. {}",
                one_line(&missing.name, 60),
                one_line(&missing.description, 200)
            ));
        }
        let value = |at: usize| if at + 1 == count { words[at..].join(" ") } else { words[at].to_owned() };
        let given = prompt
            .arguments
            .iter()
            .take(words.len())
            .enumerate()
            .map(|(at, argument)| (argument.name.clone(), value(at)));
        let server = self.mcp_server(server)?.server;
        let reply = tokio::time::timeout(PROMPT_LIMIT, server.prompt(&prompt.name, given.collect())).await;
        let reply = reply
            .map_err(|_| format!("The MCP server `{}` did not give its prompt in time.", server.name()))?
            .map_err(|error| error.to_string())?;
        Ok(self.spill(&reply.text, 64 << 10))
    }

    /// The name may be that of a prompt whose server has yet to start.
    pub(crate) async fn await_mcp_command(self: &std::sync::Arc<Self>, name: &str) {
        let Some((server, _)) = name.split_once(':') else { return };
        self.start_mcp_servers();
        for one in self.mcp_servers().iter().filter(|one| one.server.name().eq_ignore_ascii_case(server)) {
            let _ = tokio::time::timeout(PROMPT_LIMIT, one.server.settled()).await;
        }
    }
}
