//! Sends each of an ACP client's messages to the Pillion in which its session is live: this one, or another.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use pillion_engine::Session;
use pillion_protocol::Mode;
use serde_json::{Value, json};

use super::link::{CANCEL_REQUEST, Link};
use crate::api::Error;
use crate::host::{Hello, Holder, Visit};
use crate::live::Live;
use crate::rpc::{self, Handler, Outcome};

/// The door that serves the sessions of this process.
pub trait OwnSessions: Handler + Clone + Send + Sync + 'static {
    fn live(&self) -> &Live;
    /// Lets go of a session that another Pillion has claimed.
    fn give_up(&self, session: &Arc<Session>);
}

pub struct Router<Own>(Arc<Routes<Own>>);

struct Routes<Own> {
    own: Own,
    state: Mutex<State>,
    /// Held while a session moves, so that later messages do not overtake the one that has moved it.
    moving: Arc<tokio::sync::Mutex<()>>,
}

#[derive(Default)]
struct State {
    /// The params of the client's `initialize`.
    initialization: Value,
    /// For each open session, the params of a `session/resume` that opens it as the client did.
    openings: HashMap<String, Value>,
    links: HashMap<String, Link>,
}

struct Message {
    method: String,
    id: Option<Value>,
    params: Value,
}

impl Message {
    fn session_id(&self) -> &str {
        self.params["sessionId"].as_str().unwrap_or_default()
    }

    fn opens_session(&self) -> bool {
        matches!(&*self.method, "session/load" | "session/resume")
    }
}

impl<Own: OwnSessions> Router<Own> {
    pub fn new(own: Own) -> Self {
        Self(Arc::new(Routes { own, state: Mutex::default(), moving: Arc::default() }))
    }

    /// The client is gone. The other Pillions must hear that before its open requests fail, or they would take that
    /// for its answer.
    pub fn close_links(&self) {
        self.0.state.lock().links.clear();
    }
}

impl<Own: OwnSessions> Handler for Router<Own> {
    fn handle(&mut self, method: String, id: Option<&Value>, params: Value) -> BoxFuture<'static, Outcome> {
        let routes = self.0.clone();
        let message = Message { method, id: id.cloned(), params };
        let free = routes.moving.clone().try_lock_owned().ok();
        if free.is_some() && routes.new_holder(&message).is_none() && !routes.has_lost_link(&message) {
            return routes.send(message);
        }
        Box::pin(async move {
            let moving = match free {
                Some(free) => free,
                None => routes.moving.clone().lock_owned().await,
            };
            routes.follow_session(&message).await?;
            let answer = routes.send(message);
            drop(moving);
            answer.await
        })
    }
}

/// A session that has moved takes the lower of its two modes, since each editor's user relies on the one that they see.
async fn agree_on_mode(link: &Link, own: &Session, resumed: &Value) -> Result<(), rpc::Error> {
    let holders = resumed["modes"]["currentModeId"].as_str().and_then(|name| name.parse::<Mode>().ok());
    let lower = holders.map_or(own.mode(), |mode| mode.min(own.mode()));
    // The holder tells both editors of the change.
    link.prepare("session/set_mode", json!({ "sessionId": own.id(), "modeId": lower.name() })).await.map(drop)
}

impl<Own: OwnSessions> Routes<Own> {
    /// The other Pillion that has the message's session, unless it is linked already.
    fn new_holder(&self, message: &Message) -> Option<Holder> {
        let state = self.state.lock();
        let id = message.session_id();
        let needs_holder = message.opens_session()
            || message.method == "session/delete"
            || message.method == "session/prompt" && state.openings.contains_key(id);
        // The id becomes the name of a file.
        if !needs_holder || id.is_empty() || !id.chars().all(|letter| letter.is_ascii_alphanumeric()) {
            return None;
        }
        let live = self.own.live();
        let linked = state.links.get(id).filter(|link| !link.has_ended()).map(|link| &link.address.name);
        Holder::of(&live.hub, &live.folders, id).filter(|holder| linked != Some(&holder.address.name))
    }

    fn has_lost_link(&self, message: &Message) -> bool {
        // The end of the connection may not have been read yet, and a prompt must not be lost to that.
        let is_lost = |link: &Link| {
            link.has_ended() || message.method == "session/prompt" && link.address.running().is_none()
        };
        self.state.lock().links.get(message.session_id()).is_some_and(is_lost)
    }

    /// Opens the session where it is live now, if that is not where this client last had it.
    async fn follow_session(&self, message: &Message) -> Result<(), rpc::Error> {
        let id = message.session_id();
        let live = self.own.live();
        let opening = self.state.lock().openings.get(id).cloned().filter(|_| !message.opens_session());
        if let Some(holder) = self.new_holder(message) {
            let address = holder.address.clone();
            let hello = Hello::of_this_process(live.hub.config.environment());
            let visit = holder.visit(&live.hub, &live.folders, hello, Visit::WithPrompts);
            if let Some(stream) = visit.await.map_err(Error::from)? {
                let link = Link::start(address, stream, live.peer.clone());
                drop(link.prepare("initialize", self.state.lock().initialization.clone()));
                let own = live.get(id);
                if let Some(opening) = opening {
                    let resumed = link.prepare("session/resume", opening).await?;
                    if let Some(own) = &own {
                        agree_on_mode(&link, own, &resumed).await?;
                    }
                }
                own.inspect(|own| self.own.give_up(own));
                self.state.lock().links.insert(id.to_owned(), link);
                return Ok(());
            }
        }
        if self.has_lost_link(message) {
            self.state.lock().links.remove(id);
            if let Some(opening) = opening {
                self.own.clone().handle("session/resume".to_owned(), None, opening).await?;
            }
        }
        Ok(())
    }

    /// Sends the message on at once, and returns what waits for its answer.
    fn send(self: &Arc<Self>, message: Message) -> BoxFuture<'static, Outcome> {
        let session_id = message.session_id().to_owned();
        let opens = message.opens_session() || message.method == "session/new";
        let closes = matches!(&*message.method, "session/close" | "session/delete");
        let Message { method, id, params } = message;
        let mut state = self.state.lock();
        match &*method {
            "initialize" => state.initialization = params.clone(),
            CANCEL_REQUEST => {
                state.links.values().for_each(|link| drop(link.send(&method, None, params.clone())))
            }
            _ => {}
        }
        let opening = opens.then(|| params.clone());
        let answer = match state.links.get(&session_id) {
            Some(link) => link.send(&method, id.as_ref(), params),
            None => self.own.clone().handle(method, id.as_ref(), params),
        };
        let routes = self.clone();
        Box::pin(async move {
            let result = answer.await?;
            let mut state = routes.state.lock();
            if let Some(Value::Object(mut opening)) = opening {
                let id = result["sessionId"].as_str().unwrap_or(&session_id);
                opening.insert("sessionId".to_owned(), id.into());
                state.openings.insert(id.to_owned(), opening.into());
            } else if closes {
                state.openings.remove(&session_id);
                state.links.remove(&session_id);
            }
            Ok(result)
        })
    }
}
