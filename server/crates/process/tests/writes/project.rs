//! A folder in which traced commands run, and an observer that keeps what it hears.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use pillion_process::{
    Bounds, Confinement, Input, Sandbox, SandboxKind, Spec, Task, TemporaryFolder, WriteObserver,
    start_sandbox,
};
use tokio::runtime::Runtime;
use tokio::sync::watch;

const PATIENCE: Duration = Duration::from_secs(20);

/// Keeps lines such as `before a: old` and `after a: new`, with what the file held at that moment.
struct Recorder {
    root: PathBuf,
    heard: watch::Sender<Vec<String>>,
}

impl Recorder {
    fn record(&self, moment: &str, path: &Path) {
        let content = match path.symlink_metadata() {
            Err(_) => "missing".to_owned(),
            Ok(file) if file.is_symlink() => "link".to_owned(),
            Ok(file) if file.is_dir() => "folder".to_owned(),
            Ok(file) if !file.is_file() => "node".to_owned(),
            Ok(_) => String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).trim().to_owned(),
        };
        let name = path.strip_prefix(&self.root).unwrap().display();
        self.heard.send_modify(|heard| heard.push(format!("{moment} {name}: {content}")));
    }
}

impl WriteObserver for Recorder {
    fn before_write(&self, path: &Path) -> bool {
        assert!(!path.ends_with("panic"), "this observer panics on purpose");
        assert!(path.is_absolute() && !path.starts_with("/dev") && !path.starts_with("/proc"), "{path:?}");
        let is_wanted = path
            .strip_prefix(&self.root)
            .is_ok_and(|name| !name.starts_with("build") && !name.starts_with(".git"));
        if is_wanted {
            self.record("before", path);
        }
        is_wanted
    }

    fn after_write(&self, path: &Path) {
        self.record("after", path);
    }

    fn lost_track(&self) {
        self.heard.send_modify(|heard| heard.push("lost track".to_owned()));
    }
}

pub struct Project {
    pub root: PathBuf,
    pub backend: SandboxKind,
    sandbox: Arc<dyn Sandbox>,
    recorder: Arc<Recorder>,
    runtime: Runtime,
}

impl Project {
    pub fn new(backend: SandboxKind, folder: &Path) -> Self {
        let root = pillion_process::real_path(folder).unwrap();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let temporary = Arc::new(TemporaryFolder::new_in(&std::env::temp_dir()).unwrap());
        let sandbox = runtime.block_on(start_sandbox(backend, temporary));
        let recorder = Arc::new(Recorder { root: root.clone(), heard: watch::Sender::default() });
        Self { root, backend, sandbox: sandbox.unwrap(), recorder, runtime }
    }

    pub fn write(&self, name: &str, text: &str) {
        let path = self.root.join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    pub fn spec(&self, command: &str) -> Spec {
        let environment = pillion_process::Environment::of_process();
        let bounds = Bounds {
            writable: vec![self.root.clone()],
            environment: environment.clone(),
            ..Bounds::default()
        };
        Spec {
            command: command.to_owned(),
            folder: self.root.clone(),
            input: Input::Pipe,
            lifetime: PATIENCE,
            inherited: environment,
            confinement: Confinement::Sandbox(self.sandbox.clone(), bounds),
            observer: Some(self.recorder.clone()),
            ..Spec::default()
        }
    }

    pub fn start(&self, spec: Spec) -> Arc<Task> {
        let _runtime = self.runtime.enter();
        Task::start(String::new(), spec).unwrap()
    }

    #[track_caller]
    pub fn wait<T>(&self, event: impl Future<Output = T>) -> T {
        let outcome = self.runtime.block_on(async { tokio::time::timeout(PATIENCE, event).await });
        outcome.unwrap_or_else(|_| panic!("waited in vain, and heard {:?}", *self.recorder.heard.borrow()))
    }

    /// Waits for a command to succeed, and takes what has been heard by then.
    #[track_caller]
    pub fn finish(&self, task: &Task) -> Vec<String> {
        self.wait(task.ended());
        let heard = self.take_heard();
        assert_eq!(task.status().exit_code, Some(0), "{}", task.recent(2000).text);
        heard
    }

    #[track_caller]
    pub fn run(&self, command: &str) -> Vec<String> {
        self.finish(&self.start(self.spec(command)))
    }

    pub fn take_heard(&self) -> Vec<String> {
        self.recorder.heard.send_replace(Vec::new())
    }

    #[track_caller]
    pub fn wait_to_hear(&self, line: &str) {
        self.wait_for_count(line, 1);
    }

    #[track_caller]
    pub fn wait_for_count(&self, line: &str, count: usize) {
        let mut heard = self.recorder.heard.subscribe();
        let is_reached = |heard: &Vec<String>| heard.iter().filter(|one| *one == line).count() >= count;
        self.wait(async { heard.wait_for(is_reached).await.is_ok() });
    }

    #[track_caller]
    pub fn wait_for_output(&self, task: &Task, text: &str) {
        let mut changes = task.watch();
        self.wait(async { changes.wait_for(|_| task.recent(2000).text.contains(text)).await.is_ok() });
    }

    /// For a file that is written where this observer does not hear of it.
    #[track_caller]
    pub fn wait_for_file(&self, name: &str) {
        self.wait(async {
            while !self.root.join(name).exists() {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        });
    }

    /// Lets a command that waits in `read` go on.
    pub fn press_enter(&self, task: &Task) {
        self.wait(task.write(b"\n")).unwrap();
    }
}

/// Each path's first and last content, as `a: old -> new`. Every `before` must have had its `after`.
#[track_caller]
pub fn outcomes(heard: &[String]) -> Vec<String> {
    assert!(!heard.contains(&"lost track".to_owned()), "{heard:?}");
    let names: BTreeSet<_> = heard.iter().map(|line| line.split([' ', ':']).nth(1).unwrap()).collect();
    let mut outcomes = Vec::new();
    for name in names {
        let contents = |moment: &str| -> Vec<&str> {
            heard.iter().filter_map(|line| line.strip_prefix(&format!("{moment} {name}: "))).collect()
        };
        let before = contents("before");
        let after = contents("after");
        assert_eq!(before.len(), after.len(), "{name} in {heard:?}");
        outcomes.push(format!("{name}: {} -> {}", before[0], after[after.len() - 1]));
    }
    outcomes
}
