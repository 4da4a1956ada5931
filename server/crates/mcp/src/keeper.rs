//! Keeps a server connected: starts it, follows its lists, checks it when in doubt, and starts it again.

use std::convert::Infallible;
use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::SubscriptionFilter;
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use crate::connection::Connection;
use crate::link::{Failure, Link};
use crate::{Config, Health, Logins, Offer};

/// The first pause before another try. Each later one is twice as long.
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const MOST_RETRIES: u32 = 5;
/// A server that has run this long has all of its retries again.
const STEADY: Duration = Duration::from_secs(60);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

pub(crate) struct Keeper {
    pub name: String,
    pub config: Config,
    pub state: watch::Sender<State>,
    pub changes: watch::Sender<()>,
    logins: Logins,
    restarts: watch::Sender<()>,
}

#[derive(Default)]
pub(crate) struct State {
    pub health: Health,
    pub offer: Arc<Offer>,
    /// Also missing while a `Ready` server is in doubt, so that no request goes to one that is about to end.
    pub link: Option<Arc<Link>>,
}

impl Keeper {
    pub fn new(name: String, config: Config, logins: Logins) -> Self {
        let (state, changes, restarts) = Default::default();
        Self { name, config, state, changes, logins, restarts }
    }

    pub fn restart(&self) {
        self.set(Health::Starting, None);
        self.restarts.send_replace(());
    }

    /// Has a server that failed tried again now.
    pub fn wake(&self) {
        if matches!(self.state.borrow().health, Health::Failed(_) | Health::NeedsLogin) {
            self.set(Health::Starting, None);
        }
    }

    pub fn doubt(&self, link: &Arc<Link>) {
        self.state.send_if_modified(|state| state.link.take_if(|known| Arc::ptr_eq(known, link)).is_some());
        link.handler.signals.doubt.notify_one();
    }

    pub async fn keep(self: Arc<Self>) {
        let mut restarts = self.restarts.subscribe();
        loop {
            let mut connection = None;
            tokio::select! {
                biased;
                _ = restarts.changed() => {}
                never = self.run(&mut connection) => match never {},
            }
            // The old process may hold a port or a lock that the new one needs.
            if let Some(connection) = connection {
                connection.close().await;
            }
        }
    }

    async fn run(&self, slot: &mut Option<Connection>) -> Infallible {
        let mut retries = 0;
        loop {
            let (health, time_ready) = self.connect(slot).await;
            if let Health::Failed(cause) = &health {
                tracing::warn!("MCP server `{}` ({}): {cause}", self.name, self.config.describe());
            }
            if time_ready.is_some_and(|time| time >= STEADY) {
                retries = 0;
            }
            let may_retry = retries < MOST_RETRIES && health != Health::NeedsLogin;
            let pause = FIRST_PAUSE * (1 << retries);
            if may_retry && time_ready.is_some() {
                self.set(Health::Starting, None);
                sleep(pause).await;
                retries += 1;
                continue;
            }
            // One that cannot start shows as failed through its retries, so that nobody waits for those.
            self.set(health, None);
            let mut states = self.state.subscribe();
            tokio::select! {
                () = sleep(pause), if may_retry => retries += 1,
                _ = states.wait_for(|state| state.health == Health::Starting) => retries = 0,
            }
        }
    }

    /// One connection from start to end. Gives how it ended and, if it became ready, for how long.
    async fn connect(&self, slot: &mut Option<Connection>) -> (Health, Option<Duration>) {
        let link = match Connection::open(&self.config, &self.logins).await {
            Ok(connection) => slot.insert(connection).link.clone(),
            Err(health) => return (health, None),
        };
        let (failure, time_ready) = match Offer::fetch(&link).await {
            Ok(offer) => {
                self.publish(offer);
                self.set(Health::Ready, Some(link.clone()));
                let since = Instant::now();
                let failure = tokio::select! {
                    biased;
                    () = link.handler.signals.closed.notified() => Failure::Closed,
                    failure = self.check(&link) => failure,
                    never = self.renew(&link) => match never {},
                    never = subscribe(&link) => match never {},
                };
                self.doubt(&link);
                (failure, Some(since.elapsed()))
            }
            Err(failure @ (Failure::Refused(_) | Failure::Silent(_))) => {
                (Failure::Broken(format!("Its tools cannot be listed. {}", failure.text())), None)
            }
            Err(failure) => (failure, None),
        };
        match slot.take() {
            Some(connection) => (connection.fail(&failure).await, time_ready),
            None => (Health::Failed(failure.text()), time_ready),
        }
    }

    /// Pings only when in doubt, so that an idle server costs nothing.
    async fn check(&self, link: &Arc<Link>) -> Failure {
        loop {
            link.handler.signals.doubt.notified().await;
            match link.ping().await {
                Ok(()) => self.set(Health::Ready, Some(link.clone())),
                Err(failure) => return failure,
            }
        }
    }

    async fn renew(&self, link: &Link) -> Infallible {
        let signals = &link.handler.signals;
        let mut pause = FIRST_PAUSE;
        loop {
            signals.changed.notified().await;
            let fetched = Offer::fetch(link).await.inspect_err(|failure| {
                tracing::warn!("MCP server `{}`: its lists were not renewed. {}", self.name, failure.text());
                signals.doubt.notify_one();
            });
            // A server that keeps announcing changes that it does not have is asked less and less often.
            let has_changed = fetched.is_ok_and(|offer| self.publish(offer));
            pause = if has_changed { FIRST_PAUSE } else { LONGEST_PAUSE.min(pause * 2) };
            let since = Instant::now();
            signals.changed.notified().await;
            signals.changed.notify_one();
            match pause.checked_sub(since.elapsed()) {
                Some(rest) => sleep(rest).await,
                None => pause = FIRST_PAUSE,
            }
        }
    }

    fn set(&self, health: Health, link: Option<Arc<Link>>) {
        let has_changed = self.state.borrow().health != health;
        self.state.send_modify(|state| (state.health, state.link) = (health, link));
        if has_changed {
            self.changes.send_replace(());
        }
    }

    /// Says whether it differs from the last.
    fn publish(&self, offer: Offer) -> bool {
        let has_changed = *self.state.borrow().offer != offer;
        if has_changed {
            offer.warnings.iter().for_each(|warning| tracing::warn!("MCP server `{}`: {warning}", self.name));
            self.state.send_modify(|state| state.offer = Arc::new(offer));
            self.changes.send_replace(());
        }
        has_changed
    }
}

/// From 2026-07-28 on, a server announces changes only to a client that has asked for them.
async fn subscribe(link: &Link) -> Infallible {
    let Some(info) = link.peer.peer_info().filter(|info| !info.protocol_version.has_initialize()) else {
        return pending().await;
    };
    let has = &info.capabilities;
    let mut filter = SubscriptionFilter::default();
    filter.tools_list_changed = has.tools.as_ref().and_then(|list| list.list_changed).filter(|is| *is);
    filter.prompts_list_changed = has.prompts.as_ref().and_then(|list| list.list_changed).filter(|is| *is);
    filter.resources_list_changed =
        has.resources.as_ref().and_then(|list| list.list_changed).filter(|is| *is);
    let signals = &link.handler.signals;
    let mut retries = 0;
    while filter != SubscriptionFilter::default() && retries <= MOST_RETRIES {
        let since = Instant::now();
        if let Ok(mut subscription) = link.peer.listen(filter.clone()).await {
            // For what changed while nobody listened.
            signals.changed.notify_one();
            while let Ok(Some(_)) = subscription.next().await {
                signals.changed.notify_one();
            }
        }
        signals.doubt.notify_one();
        retries = if since.elapsed() >= LONGEST_PAUSE { 0 } else { retries + 1 };
        sleep(FIRST_PAUSE * (1 << retries)).await;
    }
    pending().await
}
