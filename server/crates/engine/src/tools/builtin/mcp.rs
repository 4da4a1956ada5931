//! An MCP server's own tools, and the `mcp` tool, which reaches those that are not listed.

use std::fmt::Write;

use futures_util::future::BoxFuture;
use pillion_mcp::{Health, Offer, Reply};
use pillion_policy::{
    Access, Effect, Service, ServiceKind,
    mcp_names::{PREFIX, plain_name},
};
use pillion_protocol::CallKind;
use pillion_text::{one_line, suggestion};
use pillion_workspace::Workspace;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::Model;
use crate::services::images;
use crate::services::mcp::plain_schema;
use crate::shared::mcp_servers::McpServers;
use crate::tools::faults::{self, Checks};
use crate::tools::{BuiltIn, Output, Tool, ToolContext, ToolError};

/// Use an MCP server: `list` its tools and resources, `describe` a tool before you `call` it, `read` a resource.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Mcp {
    action: Action,
    server: String,
    tool: Option<String>,
    #[expect(dead_code, reason = "`as_own_call` takes them")]
    arguments: Option<Map<String, Value>>,
    uri: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    List,
    Describe,
    Call,
    Read,
}

/// The name and arguments that a `call` stands for, so that rules and hooks see one form only.
pub(in crate::tools) fn as_own_call(input: &Value) -> Option<(String, Value)> {
    let server = input["server"].as_str()?;
    let tool = input["tool"].as_str().filter(|_| input["action"] == "call")?;
    let arguments = match &input["arguments"] {
        Value::Null => json!({}),
        // A model may write an object with no schema as a string.
        Value::String(text) => serde_json::from_str(text).ok()?,
        given => given.clone(),
    };
    let prefix = format!("{PREFIX}{server}__");
    Some((format!("{prefix}{}", tool.strip_prefix(&prefix).unwrap_or(tool)), arguments))
}

impl BuiltIn for Mcp {
    const NAME: &str = "mcp";
    const KIND: CallKind = CallKind::Other;

    fn is_offered(_: &Model, context: &ToolContext<'_>) -> bool {
        !context.mcp().all().is_empty()
    }
}

impl Tool for Mcp {
    fn title(&self, _: &Workspace, _: &Access) -> String {
        let (server, [tool, uri]) =
            (&self.server, [&self.tool, &self.uri].map(|text| text.as_deref().unwrap_or_default()));
        match self.action {
            Action::List => format!("List what {server} offers"),
            Action::Describe | Action::Call => format!("Look up {server}: {tool}"),
            Action::Read => format!("Read {uri} from {server}"),
        }
    }

    fn access(&self, _: &Workspace) -> Access {
        let Some(uri) = self.uri.clone().filter(|_| self.action == Action::Read) else {
            return Access::Session;
        };
        Access::Service(Service::new(ServiceKind::Mcp, Effect::Network, &[&self.server, "resources"], uri))
    }

    fn check(&self, context: &ToolContext<'_>, _: &Access) -> Result<(), ToolError> {
        context.mcp().get(&self.server)?;
        Ok(())
    }

    fn run<'a>(
        &'a self,
        context: &'a ToolContext<'a>,
        _: &'a Access,
    ) -> BoxFuture<'a, Result<Output, ToolError>> {
        Box::pin(async move {
            let connected = context.mcp().get(&self.server)?;
            connected.server.settled().await;
            let offer = connected.server.offer();
            match (self.action, &self.tool, &self.uri) {
                (Action::Read, _, Some(uri)) => output(context, connected.server.read(uri).await?).await,
                _ if connected.server.health() != Health::Ready && offer.tools.is_empty() => {
                    Err(ToolError::Refused(format!("The MCP server `{}` {}", self.server, connected.state())))
                }
                (Action::List, ..) => Ok(Output::Text(listing(&offer))),
                (Action::Describe, Some(name), _) => {
                    let tool = find(&offer, name).ok_or_else(|| no_such_tool(&offer, name))?;
                    Ok(Output::Text(format!("{}\nArguments: {}", tool.description, tool.schema)))
                }
                _ => Err(ToolError::refused(
                    "`read` needs a `uri`, and the others a `tool`. `arguments` is an object.",
                )),
            }
        })
    }
}

fn listing(offer: &Offer) -> String {
    let mut text =
        offer.instructions.as_ref().map(|text| format!("{}\n\n", text.trim())).unwrap_or_default() + "Tools:";
    for tool in &offer.tools {
        let _ = write!(text, "\n- {}: {}", tool.name, one_line(&tool.description, 160));
    }
    text.extend((!offer.resources.is_empty()).then_some("\nResources:"));
    for resource in &offer.resources {
        let _ =
            write!(text, "\n- {}: {} {}", resource.uri, resource.name, one_line(&resource.description, 160));
    }
    text
}

fn find<'a>(offer: &'a Offer, name: &str) -> Option<&'a pillion_mcp::Tool> {
    let exact = offer.tools.iter().find(|tool| tool.name == name);
    exact.or_else(|| offer.tools.iter().find(|tool| plain_name(&tool.name) == name))
}

/// The schema of `mcp__SERVER__TOOL`. While its server starts, the one that the model was offered stands in.
pub(in crate::tools) fn schema_of(context: &ToolContext<'_>, name: &str) -> Option<Value> {
    let (server, tool) = name.strip_prefix(PREFIX)?.split_once("__")?;
    let offer = context.mcp().get(server).ok()?.server.offer();
    find(&offer, tool).map(|tool| plain_schema(&tool.schema)).or_else(|| context.offered_schema(name))
}

fn no_such_tool(offer: &Offer, name: &str) -> ToolError {
    ToolError::Refused(format!(
        "That server has no tool `{name}`.{}",
        suggestion(name, offer.tools.iter().map(|tool| &*tool.name))
    ))
}

/// `mcp__SERVER__TOOL`.
pub(in crate::tools) struct OwnTool {
    server: String,
    tool: String,
    arguments: Value,
}

impl OwnTool {
    pub fn new(name: &str, arguments: &Value) -> Option<Self> {
        let (server, tool) = name.strip_prefix(PREFIX)?.split_once("__")?;
        Some(Self { server: server.to_owned(), tool: tool.to_owned(), arguments: arguments.clone() })
    }
}

impl Tool for OwnTool {
    fn title(&self, _: &Workspace, _: &Access) -> String {
        format!("{}: {} {}", self.server, self.tool, one_line(&self.arguments.to_string(), 120))
    }

    fn access(&self, _: &Workspace) -> Access {
        let words = [&*self.server, &plain_name(&self.tool)];
        Access::Service(Service::new(ServiceKind::Mcp, Effect::Execute, &words, self.arguments.to_string()))
    }

    fn check(&self, context: &ToolContext<'_>, _: &Access) -> Result<(), ToolError> {
        let server = context.mcp().get(&self.server)?.server;
        let offer = server.offer();
        let is_ready = server.health() == Health::Ready;
        match find(&offer, &self.tool) {
            Some(tool) => {
                faults::explain(&tool.name, &plain_schema(&tool.schema), &self.arguments, Checks::Types)
                    .map_or(Ok(()), |fault| Err(ToolError::Refused(fault)))
            }
            None if is_ready => Err(no_such_tool(&offer, &self.tool)),
            None => Ok(()),
        }
    }

    fn run<'a>(
        &'a self,
        context: &'a ToolContext<'a>,
        _: &'a Access,
    ) -> BoxFuture<'a, Result<Output, ToolError>> {
        Box::pin(async move {
            let server = context.mcp().get(&self.server)?.server;
            server.settled().await;
            let name = find(&server.offer(), &self.tool).map_or(self.tool.clone(), |tool| tool.name.clone());
            output(context, server.call(&name, self.arguments.clone()).await?).await
        })
    }
}

/// The effect of the tool that a service names, by what its server says of it.
pub(crate) async fn effect_of(servers: &McpServers, service: &Service) -> Effect {
    let (ServiceKind::Mcp, [server, tool]) = (service.kind, &service.words[..]) else {
        return service.effect;
    };
    let Ok(connected) = servers.get(server) else { return service.effect };
    connected.server.settled().await;
    let offer = connected.server.offer();
    let mut named = offer.tools.iter().filter(|offered| plain_name(&offered.name) == *tool).peekable();
    if named.peek().is_some() && named.all(|tool| tool.read_only) { Effect::Query } else { service.effect }
}

async fn output(
    context: &ToolContext<'_>,
    Reply { text, images: pictures, is_error }: Reply,
) -> Result<Output, ToolError> {
    let mut text = pillion_secrets::mask(&text).into_owned();
    let mut images = Vec::new();
    for bytes in pictures {
        let image = if context.takes_images() {
            images::from_bytes(bytes).await.map_err(|error| error.to_string())
        } else {
            Err("you take none".to_owned())
        };
        match image {
            Ok(image) => images.push(image),
            Err(why) => text += &format!("\n[An image is left out: {why}.]"),
        }
    }
    let text = if text.trim().is_empty() { "[It gave no text.]".to_owned() } else { text };
    if is_error { Err(ToolError::Failed(text)) } else { Ok(Output::WithImages(text, images)) }
}
