//! A scratch home, a scratch project and a scripted model.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use pillion_scripted_model::{Api, Model};
use serde_json::Value;
use tempfile::TempDir;

use crate::{eventually, hosts, system};

pub struct Scratch {
    pub model: Model,
    /// Holds the other two.
    pub top: PathBuf,
    pub home: PathBuf,
    pub project: PathBuf,
    /// They follow that of `pillion` on the PATH of each `command`.
    pub program_folders: Vec<PathBuf>,
    _folder: TempDir,
}

#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self
    }

    /// Stderr up to the line of tokens and cost, with which a run that went well ends.
    #[track_caller]
    pub fn progress(&self) -> &str {
        let last = self.stderr.trim_end().rfind('\n').map_or(0, |at| at + 1);
        assert!(self.stderr[last..].contains("; context "), "{self:#?}");
        &self.stderr[..last]
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("{self:#?}"))
    }
}

impl Scratch {
    pub fn with(files: &[(&str, &str)]) -> Self {
        Self::within(&std::env::temp_dir(), files)
    }

    pub fn within(parent: &Path, files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir_in(parent).unwrap();
        let top = pillion_process::real_path(folder.path()).unwrap();
        // A space and an accent, so that every test covers them.
        let (home, project) = (top.join("home"), top.join("my projét"));
        [&home, &project].into_iter().for_each(|folder| std::fs::create_dir(folder).unwrap());
        let scratch =
            Self { model: Model::start(), top, home, project, program_folders: Vec::new(), _folder: folder };
        scratch.configure("");
        files.iter().for_each(|(name, text)| scratch.write(name, text));
        scratch
    }

    /// With a copy of `tests/sample`.
    pub fn sample() -> Self {
        let scratch = Self::with(&[]);
        for file in Path::new(env!("CARGO_MANIFEST_DIR")).join("../sample").read_dir().unwrap().flatten() {
            std::fs::copy(file.path(), scratch.project.join(file.file_name())).unwrap();
        }
        scratch
    }

    /// Writes the settings: the scripted model as `script/one`, then `more`.
    pub fn configure(&self, more: &str) {
        let url = self.model.base_url();
        let settings = format!("model = \"script/one\"\nproviders.script.base_url = \"{url}\"\n{more}\n");
        std::fs::write(self.settings_file(), settings).unwrap();
    }

    /// The same, over this API.
    pub fn speak(&self, api: Api, more: &str) {
        self.configure(&format!("providers.script.api = \"{}\"\n{more}", api.name()));
    }

    /// Writes the settings: the scripted model as `chatgpt/one`, which needs a sign-in, then `more`.
    pub fn use_chatgpt(&self, more: &str) {
        let provider = format!("{{ preset = \"chatgpt\", base_url = \"{}\" }}", self.model.base_url());
        let settings = format!("model = \"chatgpt/one\"\nproviders.chatgpt = {provider}\n{more}\n");
        std::fs::write(self.settings_file(), settings).unwrap();
    }

    pub fn settings_file(&self) -> PathBuf {
        self.home.join("config.toml")
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.project.join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// Every file and folder of the project but git's, each with its mode and its bytes or its target.
    pub fn snapshot(&self) -> BTreeMap<String, String> {
        let (mut found, mut folders) = (BTreeMap::new(), vec![self.project.clone()]);
        while let Some(folder) = folders.pop() {
            for entry in folder.read_dir().unwrap().flatten().filter(|entry| entry.file_name() != ".git") {
                let (path, facts) = (entry.path(), entry.metadata().unwrap());
                let content = if facts.is_dir() {
                    folders.push(path.clone());
                    "folder".to_owned()
                } else if facts.is_symlink() {
                    format!("link to {}", path.read_link().unwrap().display())
                } else {
                    format!("{:o} {}", system::mode(&facts), std::fs::read(&path).unwrap().escape_ascii())
                };
                found.insert(path.strip_prefix(&self.project).unwrap().display().to_string(), content);
            }
        }
        found
    }

    /// Waits for a command to write its process id to this file.
    pub fn pid(&self, name: &str) -> u32 {
        eventually(|| {
            std::fs::read_to_string(self.path(name))
                .unwrap_or_default()
                .trim()
                .parse()
                .map_err(|_| name.to_owned())
        })
    }

    /// A program in the project, with none of the user's environment but PATH, which finds `pillion`.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let binary = std::env::var_os("CARGO_BIN_EXE_pillion").expect("run this through `cargo test`");
        let mut folders = vec![std::path::absolute(binary).unwrap().parent().unwrap().to_owned()];
        folders.extend(self.program_folders.iter().cloned());
        folders.extend(std::env::split_paths(&std::env::var_os("PATH").unwrap()));
        let path = std::env::join_paths(folders).unwrap();
        let mut command = Command::new(program);
        command.env_clear().envs([("PILLION_OFFLINE", "1"), ("LANG", "C.UTF-8"), ("TERM", "xterm-256color")]);
        command
            .env("PATH", path)
            .envs(system::variables(&self.top))
            .env("PILLION_HOME", &self.home)
            .current_dir(&self.project);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs git in the project, and returns what it printed.
    #[track_caller]
    pub fn git(&self, arguments: &str) -> String {
        let mut git = self.command("git");
        git.args([
            "-c",
            "user.name=Test",
            "-c",
            "user.email=test@example.invalid",
            "-c",
            "protocol.file.allow=always",
        ]);
        Run::of(git.args(arguments.split(' ')).spawn().unwrap()).exits(0).stdout
    }

    /// Makes the project a repository, with all of its files committed.
    pub fn in_git(self) -> Self {
        ["init -q -b main", "add .", "commit -qm first"]
            .into_iter()
            .for_each(|command| drop(self.git(command)));
        self
    }

    pub fn pillion(&self, arguments: &[&str]) -> Command {
        let mut command = self.command("pillion");
        command.args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        self.run_with_input(arguments, b"")
    }

    pub fn run_with_variables(&self, arguments: &[&str], variables: &[(&str, &str)]) -> Run {
        Run::of(self.pillion(arguments).envs(variables.iter().copied()).spawn().unwrap())
    }

    pub fn run_with_input(&self, arguments: &[&str], input: &[u8]) -> Run {
        let mut child = self.pillion(arguments).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        Run::of(child)
    }

    /// The id of the newest session.
    pub fn session_id(&self) -> String {
        self.run(&["sessions", "list", "--json"]).json()[0]["id"]
            .as_str()
            .expect("a session is stored")
            .to_owned()
    }

    /// The newest session's stored entries of this type.
    pub fn entries(&self, kind: &str) -> Vec<Value> {
        let session = self.run(&["sessions", "show", "--json", &self.session_id()]).json();
        session["entries"].as_array().unwrap().iter().filter(|entry| entry["type"] == kind).cloned().collect()
    }

    /// Waits until the newest session's stored transcript has this in it, and returns the transcript.
    #[track_caller]
    pub fn wait_for_history(&self, part: &str) -> String {
        let id = self.session_id();
        eventually(|| match self.run(&["sessions", "show", &id]).stdout {
            shown if shown.contains(part) => Ok(shown),
            shown => Err(format!("no {part:?} in\n{shown}")),
        })
    }

    /// The processes that Pillion and its commands are in this scratch home, each with the id that it knows
    /// itself by. In a sandbox that is another than it has out here.
    pub fn processes(&self) -> Vec<(u32, String)> {
        let mark = format!("PILLION_HOME={}\0", self.home.display());
        let process = |entry: std::fs::DirEntry| {
            let read = |name| {
                Some(String::from_utf8_lossy(&std::fs::read(entry.path().join(name)).ok()?).into_owned())
            };
            read("environ").filter(|variables| variables.contains(&mark))?;
            let pid = read("status")?
                .lines()
                .find(|line| line.starts_with("NSpid"))?
                .split_whitespace()
                .last()?
                .parse();
            Some((pid.ok()?, read("cmdline")?.replace('\0', " ")))
        };
        std::fs::read_dir("/proc").unwrap().flatten().filter_map(process).collect()
    }

    /// The process id of the one host.
    #[track_caller]
    pub fn host(&self) -> u32 {
        eventually(|| match hosts::running(&self.home)[..] {
            [only] => Ok(only),
            ref all => Err(format!("the hosts are {all:?}")),
        })
    }

    pub fn is_running(&self, pid: u32) -> bool {
        self.processes().iter().any(|(running, _)| *running == pid)
    }

    /// Waits until the process is gone.
    pub fn wait_for_exit(&self, pid: u32) {
        eventually(|| if self.is_running(pid) { Err(format!("process {pid} still runs")) } else { Ok(()) });
    }

    /// Waits until no more than this many are left.
    #[track_caller]
    pub fn wait_for_processes(&self, most: usize) {
        eventually(|| match self.processes() {
            left if left.len() > most => Err(format!("these still run: {left:?}")),
            _ => Ok(()),
        });
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        hosts::running(&self.home).into_iter().for_each(hosts::kill);
    }
}

/// Sends Ctrl-C's signal to a process that the test started.
pub fn interrupt(child: &Child) {
    system::interrupt(child.id());
}
