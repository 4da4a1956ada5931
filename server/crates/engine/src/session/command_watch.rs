//! Watches what the agent's commands do to the files, and tells the model and the user.

use std::path::Path;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use pillion_config::Config;
use pillion_process::WriteObserver;
use pillion_store::record::IntentKind;
use pillion_workspace::{CommandChanges, Diff, Scope, Witness};
use tokio_util::sync::CancellationToken;

use crate::wording::listed_files;
use crate::{Event, Session};

/// How long after a background task's write its changes are looked at. A tool that writes many files
/// should be done by then.
const SETTLING_TIME: Duration = Duration::from_millis(700);
const TOO_LARGE: &str = "This workspace has more files outside of git than Pillion keeps, so a rewind may not \
                         bring back all that a command changes. Ignore the bulky ones in .gitignore, or raise \
                         `rewind.max_mb`.";

/// A session shares this with its subagents.
#[derive(Default)]
pub(super) struct CommandWatch(Mutex<State>);

#[derive(Default)]
struct State {
    /// The watched files, and the settings that they follow from.
    scope: Option<(Arc<Config>, Scope)>,
    /// The calls that are waiting for a command. Each looks at the files itself when it ends.
    waiting_calls: usize,
    /// Stops the job that looks after background tasks, while there is one.
    follower: Option<CancellationToken>,
}

impl CommandWatch {
    /// Lets go of what is known of the files, until the next command.
    pub fn rest(&self) {
        self.0.lock().follower.take().inspect(|follower| follower.cancel());
    }
}

/// Counts a call as waiting for a command, until this is dropped.
pub(crate) struct WatchedCall(Arc<CommandWatch>);

impl Drop for WatchedCall {
    fn drop(&mut self) {
        self.0.0.lock().waiting_calls -= 1;
    }
}

/// Passes on what the sandbox sees of a command.
pub(crate) struct Observer(pub Witness);

impl WriteObserver for Observer {
    fn before_write(&self, path: &Path) -> bool {
        self.0.before_write(path)
    }

    fn after_write(&self, path: &Path) {
        self.0.after_write(path);
    }

    fn lost_track(&self) {
        self.0.lose_track();
    }
}

impl Session {
    /// For the spec of a process that may write.
    pub(crate) fn observer(&self) -> Arc<Observer> {
        Arc::new(Observer(self.workspace.witness()))
    }

    /// For work whose writes cannot be seen, such as an MCP server's. It lasts until this is dropped.
    pub(crate) fn unseen_writer(&self) -> Witness {
        let witness = self.workspace.witness();
        witness.lose_track();
        witness
    }

    /// For a call that waits for a command which is running already.
    pub(crate) fn watch_call(&self) -> WatchedCall {
        self.command_watch.0.lock().waiting_calls += 1;
        WatchedCall(self.command_watch.clone())
    }

    /// Makes sure that whatever a command does to the files can be taken back. If it cannot, none may start.
    pub(crate) async fn before_command(self: &Arc<Self>) -> Result<WatchedCall, String> {
        let (call, session, scope) = (self.watch_call(), self.clone(), self.watched_files());
        let mut watch = self.command_watch.0.lock().follower.clone();
        if watch.is_none() {
            let stop = watch.insert(CancellationToken::new()).clone();
            self.command_watch.0.lock().follower = watch;
            tokio::spawn(follow_tasks(Arc::downgrade(&self.top()), stop));
        }
        // A look that was dropped half way would lose what it had found.
        let look = tokio::spawn(async move {
            let found = session.workspace.before_command(scope, &session.ledger(IntentKind::Command)).await;
            let unrecorded = found.unrecorded.as_ref().map(ToString::to_string);
            session.tell_of_commands(found).await;
            unrecorded
        });
        match look
            .await
            .unwrap_or_else(|_| Some("The look at them crashed, which is a bug in Pillion.".to_owned()))
        {
            Some(why) => {
                Err(format!("Not run, since the files that it might change could not be kept. {why}"))
            }
            None => Ok(call),
        }
    }

    /// Returns what commands have changed since the last look. `is_attended` is false if the user may have
    /// been working on meanwhile, with only background tasks running.
    pub(crate) async fn after_command(self: &Arc<Self>, is_attended: bool) -> Vec<Diff> {
        if self.command_watch.0.lock().scope.is_none() {
            return Vec::new();
        }
        let session = self.clone();
        let look = tokio::spawn(async move {
            let found =
                session.workspace.after_command(is_attended, &session.ledger(IntentKind::Command)).await;
            session.tell_of_commands(found).await
        });
        look.await.unwrap_or_default()
    }

    pub(super) async fn stop_watching_commands(self: &Arc<Self>) {
        self.after_command(false).await;
        if self.command_watch.0.lock().scope.is_none() || !self.workspace.stop_watching().await {
            return;
        }
        if let Err(error) = self.records.end_watch().await {
            self.warn_once(error.to_string());
        }
    }

    fn watched_files(&self) -> Scope {
        let settings = self.settings();
        let roots = self.paths().roots().to_vec();
        let mut state = self.command_watch.0.lock();
        let is_current =
            |(old, scope): &&(Arc<Config>, Scope)| Arc::ptr_eq(old, &settings) && scope.roots == roots;
        if let Some((_, scope)) = state.scope.as_ref().filter(is_current) {
            return scope.clone();
        }
        let paths = self.paths();
        let is_hidden = move |path: &Path| paths.is_never_kept(path);
        let most_bytes = (u64::from(settings.rewind.max_mb.get()) << 20) / 2;
        state.scope.insert((settings, Scope { roots, is_hidden: Arc::new(is_hidden), most_bytes })).1.clone()
    }

    async fn tell_of_commands(self: &Arc<Self>, found: CommandChanges) -> Vec<Diff> {
        let CommandChanges { diffs, unsure, not_kept, switched, is_too_large, unrecorded } = found;
        let workspace = &self.workspace;
        is_too_large.then(|| self.warn_once(TOO_LARGE.to_owned()));
        unrecorded.into_iter().for_each(|why| self.warn_once(why.to_string()));
        let [changed, unsure_paths] =
            [&diffs, &unsure].map(|diffs| Vec::from_iter(diffs.iter().map(|diff| diff.path.clone())));
        let by_command = [&changed[..], &not_kept, &switched].concat();
        if by_command.is_empty() && unsure.is_empty() {
            return Vec::new();
        }
        if !by_command.is_empty() {
            self.note(format!("Your commands changed {}.", listed_files(workspace, &by_command)));
        }
        if !unsure.is_empty() {
            let names = listed_files(workspace, &unsure_paths);
            self.note(format!("These changed while your command ran, by it or by the user: {names}."));
        }
        if !not_kept.is_empty() {
            let names = listed_files(workspace, &not_kept);
            self.emit(Event::Notice(format!(
                "A command changed {names}, which Pillion did not keep and cannot take back."
            )));
        }
        if !switched.is_empty() {
            let names = listed_files(workspace, &switched);
            self.emit(Event::Notice(format!(
                "A command checked out another commit, which changed {names}. Git has those texts, so they are \
                 not in the review, and a rewind leaves them."
            )));
        }
        let paths = [by_command, unsure_paths].concat();
        self.history.lock().known.changed_by(&paths, "A command");
        let top = self.top();
        top.refresh_review(Some(&paths)).await;
        top.announce_review();
        [diffs, unsure].concat()
    }
}

/// Looks at what background tasks write, while no call waits for them.
async fn follow_tasks(session: Weak<Session>, stop: CancellationToken) {
    while let Some(stirred) = session.upgrade().map(|session| session.workspace.commands_stirred()) {
        let settled = async {
            stirred.await;
            tokio::time::sleep(SETTLING_TIME).await;
        };
        let is_stopped = stop.run_until_cancelled(settled).await.is_none();
        let Some(session) = session.upgrade() else { return };
        let (has_waiting_calls, is_followed) = {
            let state = session.command_watch.0.lock();
            (state.waiting_calls > 0, state.follower.is_some())
        };
        if is_stopped {
            if !is_followed {
                session.stop_watching_commands().await;
            }
            return;
        } else if !has_waiting_calls {
            session.after_command(session.is_busy()).await;
        }
    }
}
