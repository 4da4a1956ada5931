//! Sign in with ChatGPT, against a stand-in for OpenAI's sign-in server.

mod acp;
mod renewal;
mod secrecy;
mod terminal;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command};

use pillion_chatgpt_issuer::{Issuer, VARIABLE};
use pillion_mcp_server::browse;
use pillion_testkit::{Run, Scratch};

/// A user whose model is on the plan.
struct Scene {
    scratch: Scratch,
    issuer: Issuer,
}

/// A process that waits for the browser.
struct Waiting {
    child: Child,
    page: String,
}

impl Waiting {
    fn for_page(mut child: Child) -> Self {
        // With a buffer of one byte, nothing after the address is taken from the pipe.
        let lines = BufReader::with_capacity(1, child.stdout.as_mut().unwrap()).lines();
        match lines.map(Result::unwrap).find(|line| line.starts_with("http")) {
            Some(page) => Self { child, page },
            None => panic!("no page was printed: {:#?}", Run::of(child)),
        }
    }
}

impl Scene {
    fn new() -> Self {
        let scratch = Scratch::with(&[("a", "text\n")]);
        scratch.use_chatgpt("");
        Self { scratch, issuer: Issuer::start() }
    }

    fn signed_in() -> Self {
        let scene = Self::new();
        scene.sign_in().exits(0);
        scene
    }

    fn pillion(&self, arguments: &[&str]) -> Command {
        let mut command = self.scratch.pillion(arguments);
        command.env(VARIABLE, self.issuer.url()).env("PILLION_LOG", "trace");
        command
    }

    fn run(&self, arguments: &[&str]) -> Run {
        Run::of(self.pillion(arguments).spawn().unwrap())
    }

    fn begin(&self) -> Waiting {
        Waiting::for_page(self.pillion(&["login", "chatgpt"]).spawn().unwrap())
    }

    /// With stdin closed, as under a script.
    fn sign_in(&self) -> Run {
        let mut waiting = self.begin();
        drop(waiting.child.stdin.take());
        let status = browse(&waiting.page);
        let run = Run::of(waiting.child);
        assert_eq!(status == 200, run.code == Some(0), "the browser was answered {status}: {run:#?}");
        run
    }

    /// The token of each request that the model has had.
    fn tokens_sent(&self) -> Vec<String> {
        let requests = self.scratch.model.requests();
        let headers = requests.iter().map(|request| request.header("authorization").unwrap_or_default());
        headers.map(|header| header.trim_start_matches("Bearer ").to_owned()).collect()
    }

    /// The names of the files in the scratch home and project that hold this text.
    fn files_with(&self, text: &str) -> Vec<String> {
        let grep = self.scratch.command("grep").args(["-rlF", text]).arg(&self.scratch.top).spawn();
        Run::of(grep.unwrap())
            .stdout
            .lines()
            .map(|path| path.rsplit('/').next().unwrap().to_owned())
            .collect()
    }
}
