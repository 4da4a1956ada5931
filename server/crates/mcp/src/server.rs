//! One configured server, as the rest of Pillion sees it.

use std::sync::Arc;

use serde_json::{Map, Value, json};
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::keeper::Keeper;
use crate::link::{Failure, Link};
use crate::{Config, Logins, Offer, Reply};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Health {
    #[default]
    Starting,
    Ready,
    NeedsLogin,
    Failed(String),
}

/// Dropping it ends the connection, and a child with all of its descendants.
pub struct Server {
    keeper: Arc<Keeper>,
    keeping: JoinHandle<()>,
}

impl Server {
    /// Connects in the background. The running binary must call `pillion_process::run_helper` first thing.
    pub fn start(name: String, config: Config, logins: Logins) -> Self {
        let keeper = Arc::new(Keeper::new(name, config, logins));
        Self { keeping: tokio::spawn(keeper.clone().keep()), keeper }
    }

    pub fn name(&self) -> &str {
        &self.keeper.name
    }

    pub fn config(&self) -> &Config {
        &self.keeper.config
    }

    pub fn health(&self) -> Health {
        self.keeper.state.borrow().health.clone()
    }

    /// The last that it offered, whatever its health.
    pub fn offer(&self) -> Arc<Offer> {
        self.keeper.state.borrow().offer.clone()
    }

    pub async fn settled(&self) {
        let _ = self.keeper.state.subscribe().wait_for(|state| state.health != Health::Starting).await;
    }

    /// Changes with the health and the offer.
    pub fn watch(&self) -> watch::Receiver<()> {
        self.keeper.changes.subscribe()
    }

    /// It is `Starting` from this call on. Requests in flight fail.
    pub fn restart(&self) {
        self.keeper.restart();
    }

    pub async fn call(&self, tool: &str, arguments: Value) -> Result<Reply, String> {
        let arguments = match arguments {
            Value::Null => Map::new(),
            Value::Object(fields) => fields,
            _ => return Err("The arguments of an MCP tool must be a JSON object.".into()),
        };
        Ok(Reply::of_call(&self.ask("tools/call", json!({ "name": tool, "arguments": arguments })).await?))
    }

    pub async fn read(&self, uri: &str) -> Result<Reply, String> {
        Ok(Reply::of_resource(&self.ask("resources/read", json!({ "uri": uri })).await?))
    }

    pub async fn prompt(&self, name: &str, arguments: Vec<(String, String)>) -> Result<Reply, String> {
        let arguments: Value = arguments.into_iter().collect();
        Ok(Reply::of_prompt(&self.ask("prompts/get", json!({ "name": name, "arguments": arguments })).await?))
    }

    async fn ask(&self, method: &str, params: Value) -> Result<Value, String> {
        let (link, name) = (self.link().await?, self.name());
        let failure = match link.ask(method, params).await {
            Ok(result) => return Ok(result),
            Err(Failure::Refused(text)) => return Err(format!("The MCP server `{name}` refused. {text}")),
            Err(failure) => failure,
        };
        self.keeper.doubt(&link);
        if let Failure::Silent(time) = failure {
            return Err(format!(
                "The MCP server `{name}` did not answer within {time:?}, so the request was cancelled. \
                 It may have taken effect. If it needs longer, raise the server's timeout."
            ));
        }
        // The keeper finds the cause, such as an exit code.
        let mut states = self.keeper.state.subscribe();
        let _ = states.wait_for(|state| state.link.is_some() || state.health != Health::Ready).await;
        if let Failure::Unauthorized = failure {
            return Err(self.needs_login());
        }
        Err(format!(
            "The MCP server `{name}` failed before it answered. The request was not sent again; \
             check whether it took effect before you repeat it. {}",
            link.loss.get().cloned().unwrap_or_else(|| failure.text())
        ))
    }

    async fn link(&self) -> Result<Arc<Link>, String> {
        self.keeper.wake();
        let mut states = self.keeper.state.subscribe();
        loop {
            {
                let state = states.borrow_and_update();
                match (&state.link, &state.health) {
                    (Some(link), _) => return Ok(link.clone()),
                    (_, Health::NeedsLogin) => return Err(self.needs_login()),
                    (_, Health::Failed(cause)) => {
                        return Err(format!("The MCP server `{}` is not available. {cause}", self.name()));
                    }
                    (_, Health::Starting | Health::Ready) => {}
                }
            }
            let _ = states.changed().await;
        }
    }

    fn needs_login(&self) -> String {
        format!(
            "The MCP server `{}` needs a login. Log in to it, or correct the key in its headers.",
            self.name()
        )
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.keeping.abort();
    }
}
