//! Serves the other Pillions that come to this one's entrance.

use std::sync::Arc;
use std::time::Duration;

use pillion_config::folders::Folders;
use pillion_doors::host::{Entrance, Guest};
use pillion_engine::Hub;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

/// How long guests get to hear that this process is ending.
const FAREWELL_LIMIT: Duration = Duration::from_secs(2);

/// Serves one guest until it leaves, or soon after the token is cancelled.
pub trait Serve: AsyncFn(Arc<Hub>, Folders, Guest, CancellationToken) + Copy + 'static {}

impl<F: AsyncFn(Arc<Hub>, Folders, Guest, CancellationToken) + Copy + 'static> Serve for F {}

pub struct Guests<S> {
    hub: Arc<Hub>,
    folders: Folders,
    entrance: Entrance,
    serve: S,
    serving: JoinSet<()>,
    /// Cancelled by a guest that wants this process to end.
    pub asked_to_stop: CancellationToken,
    stopping: CancellationToken,
}

impl<S: Serve> Guests<S> {
    pub fn new(hub: &Arc<Hub>, folders: &Folders, entrance: Entrance, serve: S) -> Self {
        Self {
            hub: hub.clone(),
            folders: folders.clone(),
            entrance,
            serve,
            serving: JoinSet::new(),
            asked_to_stop: CancellationToken::new(),
            stopping: CancellationToken::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.serving.is_empty()
    }

    /// Resolves when a guest has come or gone.
    pub async fn next_change(&mut self) {
        let greeting = tokio::select! {
            greeting = self.entrance.accept() => greeting,
            Some(_) = self.serving.join_next() => return,
        };
        let hub = self.hub.clone();
        let folders = self.folders.clone();
        let serve = self.serve;
        let asked_to_stop = self.asked_to_stop.clone();
        let stopping = self.stopping.clone();
        self.serving.spawn_local(async move {
            match greeting.await {
                Some(guest) if guest.hello.asks_to_stop => asked_to_stop.cancel(),
                Some(guest) => serve(hub, folders, guest, stopping).await,
                None => {}
            }
        });
    }

    /// Ends every connection. Call it once the sessions are closed.
    pub async fn send_away(mut self) {
        self.stopping.cancel();
        let all_gone = async { while self.serving.join_next().await.is_some() {} };
        let _ = tokio::time::timeout(FAREWELL_LIMIT, all_gone).await;
    }
}

/// Lets other Pillions join the sessions that `work` runs. Where no entrance can be made, the work just has no guests.
pub async fn admit_during<T>(
    hub: &Arc<Hub>,
    folders: &Folders,
    serve: impl Serve,
    work: impl Future<Output = T>,
) -> T {
    let Ok(Some(entrance)) = Entrance::unlisted(hub, folders) else { return work.await };
    let mut guests = Guests::new(hub, folders, entrance, serve);
    let admitting = async {
        loop {
            guests.next_change().await;
        }
    };
    let outcome = tokio::select! {
        outcome = work => outcome,
        never = admitting => never,
    };
    guests.send_away().await;
    outcome
}
