//! Works out which trial the review shows, and whether the text is still the one that it ran on.

use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use pillion_protocol::{Event, LastRun};
use pillion_workspace::{DiskListing, Scope};

use crate::shared::trials::runs::EndedRun;
use crate::thread::Thread;

/// How often typing makes the text be compared again.
const PACE: Duration = Duration::from_millis(150);
/// A look at the files is followed by a rest of this many times its length, so that it takes little from the trials.
const REST_FOR_EACH_LOOK: u32 = 3;

/// Shows the trial that has just ended, and keeps that current for as long as there is a review.
pub(super) fn follow(main: &Arc<Thread>, ended: Vec<EndedRun>, scope: Scope) {
    let runs = &main.shared.trials.runs;
    match runs.add(ended, scope) {
        true => runs.doubted.notify_one(),
        false => drop(tokio::spawn(keep_current(Arc::downgrade(main)))),
    }
}

/// Brings the trial that is shown up to date at once, so that a turn's ending tells of the turn's last text.
pub(crate) async fn renew_last_run(main: &Thread) {
    if main.shared.trials.runs.followed().is_some() && !main.workspace().review().is_empty() {
        renew(main).await;
    }
}

async fn keep_current(main: Weak<Thread>) {
    while let Some(alive) = main.upgrade() {
        let trials = alive.shared.trials.clone();
        let closing = alive.shared.closing.clone();
        let mut buffers = alive.workspace().buffers().watch();
        let mut review = alive.shared.review.watch();
        let began = Instant::now();
        if !renew(&alive).await {
            return;
        }
        drop(alive);
        tokio::time::sleep(began.elapsed() * REST_FOR_EACH_LOOK).await;
        tokio::select! {
            _ = buffers.changed() => tokio::time::sleep(PACE).await,
            _ = review.changed() => {}
            () = trials.runs.doubted.notified() => {}
            () = closing.cancelled() => return,
        }
    }
}

/// Returns false once there is nothing left to follow.
async fn renew(main: &Thread) -> bool {
    let runs = &main.shared.trials.runs;
    let mut ended = runs.ended().await;
    let Some(scope) = runs.followed() else { return false };
    if main.workspace().review().is_empty() {
        ended.clear();
        runs.stop_following();
    }
    let mut disk = DiskListing::default();
    for run in ended.iter_mut() {
        run.text.note_disk(&scope, &mut disk).await;
    }
    // The latest build or test comes first, so that a later `rm` or `sed` does not hide its result.
    let mut order = Vec::from_iter(ended.iter_mut().rev());
    order.sort_by_key(|run| !run.is_substantial);
    let mut shown = order.first().map(|first| LastRun { is_current: false, ..first.run.clone() });
    for candidate in order {
        if main.workspace().has_texts_of(&scope, &mut candidate.text).await
            && candidate.text.is_on_disk(&scope, &mut disk).await
        {
            shown = Some(candidate.run.clone());
            break;
        }
    }
    let has_run = shown.is_some();
    if runs.show(shown) {
        main.shared.subscribers.emit(Event::LastRunChanged);
    }
    has_run
}
