//! One configured server, as the rest of Pillion sees it.

use std::sync::Arc;

use serde_json::{Map, Value, json};
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::keeper::Keeper;
use crate::link::{Failure, Link};
use crate::{Config, Health, Logins, Offer, Reply, RequestError};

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

    /// What the server last offered, whatever its health is now.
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

    pub async fn call(&self, tool: &str, arguments: Value) -> Result<Reply, RequestError> {
        let arguments = match arguments {
            Value::Null => Map::new(),
            Value::Object(fields) => fields,
            _ => return Err(RequestError::ArgumentsNotAnObject),
        };
        Ok(Reply::of_call(&self.ask("tools/call", json!({ "name": tool, "arguments": arguments })).await?))
    }

    pub async fn read(&self, uri: &str) -> Result<Reply, RequestError> {
        Ok(Reply::of_resource(&self.ask("resources/read", json!({ "uri": uri })).await?))
    }

    pub async fn prompt(&self, name: &str, arguments: Vec<(String, String)>) -> Result<Reply, RequestError> {
        let arguments: Value = arguments.into_iter().collect();
        Ok(Reply::of_prompt(&self.ask("prompts/get", json!({ "name": name, "arguments": arguments })).await?))
    }

    async fn ask(&self, method: &str, params: Value) -> Result<Value, RequestError> {
        let link = self.link().await?;
        let server = self.name().to_owned();
        let failure = match link.ask(method, params).await {
            Ok(result) => return Ok(result),
            Err(Failure::Refused(reason)) => return Err(RequestError::Refused { server, reason }),
            Err(failure) => failure,
        };
        self.keeper.doubt(&link);
        if let Failure::Silent(limit) = failure {
            return Err(RequestError::TimedOut { server, limit });
        }
        // The keeper finds the cause, such as an exit code.
        let mut states = self.keeper.state.subscribe();
        let _ = states.wait_for(|state| state.link.is_some() || state.health != Health::Ready).await;
        if let Failure::Unauthorized = failure {
            return Err(RequestError::NeedsLogin { server });
        }
        let cause = link.loss.get().cloned().unwrap_or_else(|| failure.text());
        Err(RequestError::ConnectionLost { server, cause })
    }

    async fn link(&self) -> Result<Arc<Link>, RequestError> {
        self.keeper.wake();
        let server = self.name().to_owned();
        let mut states = self.keeper.state.subscribe();
        loop {
            {
                let state = states.borrow_and_update();
                match (&state.link, &state.health) {
                    (Some(link), _) => return Ok(link.clone()),
                    (_, Health::NeedsLogin) => return Err(RequestError::NeedsLogin { server }),
                    (_, Health::Failed(cause)) => {
                        return Err(RequestError::Unavailable { server, cause: cause.clone() });
                    }
                    (_, Health::Starting | Health::Ready) => {}
                }
            }
            let _ = states.changed().await;
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.keeping.abort();
    }
}
