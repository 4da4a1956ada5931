//! Finds programs that only the user's login or interactive shell puts on PATH, as nvm, pyenv and rustup do.
//!
//! An editor that was started from the desktop lacks those folders. The shell can take seconds to start, so it is asked
//! only once a program is missing. Its folders go after all others, so a program that was found before stays the same.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use pillion_protocol::TaskState;
use pillion_text::PathStyle;

use crate::environment::Environment;
use crate::missing_program::{interpreter, named_as_missing};
use crate::spec::Spec;
use crate::task::{Owned, Task};

const TIME_LIMIT: Duration = Duration::from_secs(5);
/// The shell is asked again for a program that is still missing after this long, since the user may have installed it.
const ASKED_AGAIN_AFTER: Duration = Duration::from_secs(60);
const MOST_PRINTED_BYTES: usize = 32 << 10;
/// The variables that the shell starts with. None of them holds a secret.
const PASSED_ON: &str =
    "SHELL HOME USER LOGNAME PATH LANG ZDOTDIR XDG_CONFIG_HOME XDG_DATA_HOME XDG_RUNTIME_DIR";
const START_FILES: &str = ".profile .bash_profile .bash_login .bashrc .bash_aliases .zshenv .zprofile .zshrc .zlogin \
    .config/fish/config.fish";

const MARK: &str = "PILLION_PATH=";
/// Every shell reads this line alike, whatever its own syntax for variables.
const PRINT_PATH: &str = r#"/bin/sh -c 'echo; echo "PILLION_PATH=$PATH"'"#;
/// An interactive shell may fail with no terminal. Bash reads `.bashrc` only when it is not a login shell.
const SCRIPT: &str = r#""$SHELL" -l -i -c "$PILLION_PRINT" || "$SHELL" -l -c "$PILLION_PRINT"
case "$SHELL" in */bash) "$SHELL" -i -c "$PILLION_PRINT" ;; esac"#;

/// What the shells have answered, by the variables that they got and the project.
static ANSWERS: LazyLock<Mutex<HashMap<(Environment, PathBuf), Answer>>> = LazyLock::new(Mutex::default);
/// The folders that the commands of any session in this process may write.
static WRITABLE: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
/// Held while a shell is asked, so that commands which start together share one answer.
static ASKING: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());

#[derive(Clone)]
struct Answer {
    /// The folders that PATH lacks.
    folders: Vec<PathBuf>,
    /// The shell has given its PATH and ended in time.
    is_whole: bool,
    asked_at: Instant,
}

/// Why a command did not find a program, and the cure.
pub enum PathHint {
    Added { program: String },
    NoAnswer { program: String },
}

impl std::fmt::Display for PathHint {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Added { program } => write!(
                out,
                "`{program}` was only on the login shell's PATH. It is found from now on, so try again."
            ),
            Self::NoAnswer { program } => write!(
                out,
                "`{program}` is not on the editor's PATH, and Pillion could not get the login shell's. If it is \
                 installed, give its whole path, or start the editor from a terminal."
            ),
        }
    }
}

/// The shell that one client's `SHELL` names. With no such variable, nothing is ever asked or added.
#[derive(Clone)]
pub struct LoginShell {
    environment: Environment,
    project: PathBuf,
}

impl LoginShell {
    pub fn new(environment: &Environment, project: &Path) -> Self {
        Self { environment: environment.clone(), project: project.to_owned() }
    }

    /// From now on, no shell runs a start file from these folders, or adds one of them to PATH.
    pub fn note_writable(folders: impl IntoIterator<Item = PathBuf>) {
        WRITABLE.lock().extend(folders);
    }

    /// PATH with the shell's folders, if it is known to have more. This never waits.
    pub fn longer_path(&self) -> Option<String> {
        let added = Some(self.answer()?.folders).filter(|folders| !folders.is_empty())?;
        std::env::join_paths([self.environment.paths("PATH"), added].concat()).ok()?.into_string().ok()
    }

    /// The client's variables, with the longer PATH if there is one.
    pub fn environment(&self) -> Environment {
        self.longer_path()
            .map_or_else(|| self.environment.clone(), |path| self.environment.with("PATH", &path))
    }

    /// Asks the shell if a program that is about to start in `folder` could not, for lack of itself or its interpreter.
    pub async fn look_for(&self, program: &str, folder: &Path) {
        if self.is_named() && self.lacks(program, folder).await {
            self.ask().await;
        }
    }

    /// Asks the shell if the output of a command that has failed says that a program is missing.
    /// `None` if the shell lacks that program too.
    pub async fn hint_after(&self, output: &str) -> Option<PathHint> {
        let program = named_as_missing(output).filter(|_| self.is_named())?.to_owned();
        if !self.lacks(&program, &self.project).await {
            return None;
        }
        self.ask().await;
        if !self.lacks(&program, &self.project).await {
            return Some(PathHint::Added { program });
        }
        (!self.answer()?.is_whole).then_some(PathHint::NoAnswer { program })
    }

    /// Windows has no login shell, though Git Bash sets `SHELL` there.
    fn is_named(&self) -> bool {
        PathStyle::NATIVE == PathStyle::Unix && self.environment.text("SHELL").is_some()
    }

    async fn lacks(&self, program: &str, folder: &Path) -> bool {
        let environment = self.environment();
        let program = program.to_owned();
        let folder = folder.to_owned();
        let look = move || {
            let find = |name: &str| which::which_in(name, environment.get("PATH"), &folder).ok();
            let Some(file) = find(&program) else { return !program.contains('/') };
            let mut start = Vec::new();
            let _ = File::open(file).and_then(|file| file.take(256).read_to_end(&mut start));
            interpreter(&String::from_utf8_lossy(&start)).is_some_and(|name| find(name).is_none())
        };
        tokio::task::spawn_blocking(look).await.unwrap_or(false)
    }

    fn key(&self) -> (Environment, PathBuf) {
        let passed_on = PASSED_ON.split(' ').filter_map(|name| Some((name, self.environment.get(name)?)));
        (passed_on.collect(), self.project.clone())
    }

    fn answer(&self) -> Option<Answer> {
        let answers = ANSWERS.lock();
        if answers.is_empty() { None } else { answers.get(&self.key()).cloned() }
    }

    async fn ask(&self) {
        let _asking = ASKING.lock().await;
        let earlier = self.answer();
        if earlier.as_ref().is_none_or(|answer| answer.asked_at.elapsed() > ASKED_AGAIN_AFTER) {
            let (mut folders, is_whole) = self.run().await.unwrap_or_default();
            if !is_whole && let Some(earlier) = earlier.filter(|earlier| !earlier.folders.is_empty()) {
                folders = earlier.folders;
            }
            ANSWERS.lock().insert(self.key(), Answer { folders, is_whole, asked_at: Instant::now() });
        }
    }

    /// Runs the shell. Returns the folders that its PATH has besides the client's, and whether it ended in time.
    async fn run(&self) -> Option<(Vec<PathBuf>, bool)> {
        let shell = self.clone();
        let spec = tokio::task::spawn_blocking(move || shell.spec()).await.ok()??;
        let Owned(task) = &Owned(Task::start(String::new(), spec).ok()?);
        task.ended().await;
        let printed = task.recent(MOST_PRINTED_BYTES).text;
        let shell = self.clone();
        let folders = tokio::task::spawn_blocking(move || shell.added_folders(&printed)).await.ok()??;
        Some((folders, task.status().state == TaskState::Exited))
    }

    /// `None` if a sandboxed command could have changed the shell or its start files, since the shell
    /// runs outside the sandbox.
    fn spec(&self) -> Option<Spec> {
        let mut homes = [self.environment.paths("HOME"), self.environment.paths("ZDOTDIR")].concat();
        let start_files = homes.iter().flat_map(|home| START_FILES.split(' ').map(|name| home.join(name)));
        homes.extend(Vec::from_iter(start_files.chain(self.environment.paths("SHELL"))));
        if !homes.iter().all(|path| self.is_beyond_commands(path)) {
            return None;
        }
        let outside =
            self.environment.paths("PATH").into_iter().filter(|folder| self.is_beyond_commands(folder));
        Some(Spec {
            command: SCRIPT.to_owned(),
            folder: "/".into(),
            lifetime: TIME_LIMIT,
            inherited: self.key().0.with("PATH", std::env::join_paths(outside).ok()?),
            // Many start files end early in a dumb terminal.
            variables: vec![("PILLION_PRINT".into(), PRINT_PATH.into()), ("TERM".into(), "xterm".into())],
            ..Spec::default()
        })
    }

    fn added_folders(&self, printed: &str) -> Option<Vec<PathBuf>> {
        let mut paths = printed.lines().filter_map(|line| line.strip_prefix(MARK)).peekable();
        paths.peek()?;
        let own = self.environment.paths("PATH");
        let mut added = Vec::new();
        for folder in paths.flat_map(std::env::split_paths) {
            if !own.contains(&folder) && !added.contains(&folder) && self.is_beyond_commands(&folder) {
                added.push(folder);
            }
        }
        Some(added)
    }

    fn is_beyond_commands(&self, path: &Path) -> bool {
        let is_writable = |path: &Path| {
            WRITABLE.lock().iter().chain([&self.project]).any(|folder| path.starts_with(folder))
        };
        path.is_absolute()
            && !is_writable(path)
            && !crate::real_path(path).is_ok_and(|real| is_writable(&real))
    }
}
