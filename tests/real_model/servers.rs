//! Starts the real servers, each on a port of its own.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use pillion_testkit::{Run, Scratch};
use rustix::process::{Pid, Signal};

pub struct Server {
    process: Child,
    pub address: String,
}

fn weights() -> String {
    std::env::var("PILLION_TEST_GGUF").expect("run this through tests/run")
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

impl Server {
    /// `template` names a chat template in this folder.
    pub fn llama(scratch: &Scratch, template: &str) -> Self {
        let (port, mut command) = (free_port(), scratch.command("llama-server"));
        let template = &format!("{}/tests/real_model/{template}", env!("CARGO_MANIFEST_DIR"));
        command.args([
            "--model",
            &weights(),
            "--host",
            "127.0.0.1",
            "--port",
            &port.to_string(),
            "--offline",
        ]);
        command.args(["--jinja", "--chat-template-file", template, "--ctx-size", "8192", "--parallel", "1"]);
        command.args(["--temp", "0"]);
        Self::start(command, port, "server is listening")
    }

    /// With the model under this name.
    pub fn ollama(scratch: &Scratch, name: &str) -> Self {
        let port = free_port();
        let ollama = |arguments: &[&str]| {
            let mut command = scratch.command("ollama");
            command
                .args(arguments)
                .env("OLLAMA_HOST", format!("127.0.0.1:{port}"))
                .env("OLLAMA_NO_CLOUD", "1");
            command
        };
        let server = Self::start(ollama(&["serve"]), port, "Listening on");
        scratch.write(
            "Modelfile",
            format!("FROM {}\nPARAMETER temperature 0\nPARAMETER num_predict 64\n", weights()),
        );
        Run::of(ollama(&["create", name]).spawn().unwrap()).exits(0);
        server
    }

    fn start(mut command: Command, port: u16, ready: &str) -> Self {
        // Ollama runs the model in another process, which must end with it.
        let process = command.stdout(Stdio::null()).process_group(0).spawn().unwrap();
        let mut server = Self { process, address: format!("127.0.0.1:{port}") };
        let mut log =
            BufReader::new(server.process.stderr.take().unwrap()).split(b'\n').map_while(Result::ok);
        let mut seen = String::new();
        while !seen.contains(ready) {
            let line = log.next().unwrap_or_else(|| panic!("{command:?} did not start:\n{seen}"));
            seen += &(String::from_utf8_lossy(&line) + "\n");
        }
        std::thread::spawn(move || log.count());
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = rustix::process::kill_process_group(Pid::from_child(&self.process), Signal::KILL);
        let _ = self.process.wait();
    }
}
