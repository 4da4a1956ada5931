//! The state of the watch over what commands do to the files.

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use pillion_config::Config;
use pillion_policy::PathRules;
use pillion_process::WriteObserver;
use pillion_workspace::{Scope, Witness};
use tokio_util::sync::CancellationToken;

#[derive(Default)]
pub(crate) struct CommandWatch(Mutex<State>);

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
    /// Whether any command has been watched yet.
    pub fn has_begun(&self) -> bool {
        self.0.lock().scope.is_some()
    }

    /// The files to watch under this `Config`.
    pub fn scope(&self, config: &Arc<Config>, paths: PathRules) -> Scope {
        let roots = paths.roots().to_vec();
        let mut state = self.0.lock();
        if let Some((old, scope)) = &state.scope
            && Arc::ptr_eq(old, config)
            && scope.roots == roots
        {
            return scope.clone();
        }
        let is_hidden = Arc::new(move |path: &Path| paths.is_never_kept(path));
        let most_bytes = (u64::from(config.rewind.max_mb.get()) << 20) / 2;
        let scope = Scope { roots, is_hidden, most_bytes };
        state.scope = Some((config.clone(), scope.clone()));
        scope
    }

    /// Counts a call as waiting for a command.
    pub fn watch_call(self: &Arc<Self>) -> WatchedCall {
        self.0.lock().waiting_calls += 1;
        WatchedCall(self.clone())
    }

    pub fn has_waiting_calls(&self) -> bool {
        self.0.lock().waiting_calls > 0
    }

    pub fn has_follower(&self) -> bool {
        self.0.lock().follower.is_some()
    }

    /// Returns the token that stops a new job to look after background tasks, or `None` if there is one already.
    pub fn add_follower(&self) -> Option<CancellationToken> {
        let follower = &mut self.0.lock().follower;
        follower.is_none().then(|| follower.insert(CancellationToken::new()).clone())
    }

    /// Lets go of what is known of the files, until the next command.
    pub fn suspend(&self) {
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
