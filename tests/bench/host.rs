//! What the host costs: the time of the extra hop, and the memory of all processes.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout};
use std::time::Instant;

use pillion_scripted_model::Reply;
use pillion_testkit::{Editor, Scratch};

use crate::{median, milliseconds};

const ROUND_TRIPS: usize = 2000;
const ROUNDS: usize = 7;

/// `pillion lsp` with no thread between it and the clock.
struct Server {
    child: Child,
    output: BufReader<ChildStdout>,
    scratch: Scratch,
}

impl Server {
    fn start(has_host: bool) -> Self {
        let scratch = Scratch::with(&[]);
        if !has_host {
            // With a file in the place of this folder, `pillion lsp` runs the engine itself.
            std::fs::write(scratch.home.join("hosts"), "").unwrap();
        }
        let mut child = scratch.pillion(&["lsp"]).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let mut server = Self { child, output, scratch };
        server.round_trip(r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"capabilities":{}}}"#);
        assert_eq!(pillion_testkit::hosts::running(&server.scratch.home).len(), usize::from(has_host));
        server
    }

    fn round_trip(&mut self, request: &str) -> f64 {
        let frame = format!("Content-Length: {}\r\n\r\n{request}", request.len());
        let mut header = String::new();
        let sent = Instant::now();
        self.child.stdin.as_mut().unwrap().write_all(frame.as_bytes()).unwrap();
        self.output.read_line(&mut header).unwrap();
        let length: usize = header.trim().trim_start_matches("Content-Length: ").parse().unwrap();
        self.output.read_exact(&mut vec![0; length + 2]).unwrap();
        milliseconds(sent, Instant::now())
    }

    fn usual_round_trip(&mut self) -> f64 {
        let lenses = r#"{"jsonrpc":"2.0","id":1,"method":"textDocument/codeLens","params":{"textDocument":{"uri":"file:///a"}}}"#;
        median((0..ROUND_TRIPS).map(|_| self.round_trip(lenses)).collect())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.child.wait().unwrap();
    }
}

/// The sum of a line of `smaps_rollup` over the host and every `pillion lsp`, in MB.
fn megabytes(scratch: &Scratch, field: &str) -> f64 {
    let of_process = |(pid, _): &(u32, String)| {
        let sums = std::fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).ok()?;
        sums.split_once(&format!("\n{field}:"))?.1.split_whitespace().next()?.parse::<f64>().ok()
    };
    scratch.processes().iter().filter_map(of_process).sum::<f64>() * 1024.0 / 1e6
}

pub fn run() {
    let mut servers = [false, true].map(Server::start);
    let rounds = Vec::from_iter((0..ROUNDS).map(|_| servers.each_mut().map(Server::usual_round_trip)));
    let [direct, hosted] = [0, 1].map(|index| median(rounds.iter().map(|round| round[index]).collect()));
    println!(
        "| A request and its answer, with no host | Through the host | The hop, for each message |\n|---|---|---|"
    );
    println!("| {direct:.3} ms | {hosted:.3} ms | {:.3} ms |", (hosted - direct) / 2.0);

    println!("\n| Editors | Resident | Proportional | Private to the processes |\n|---|---|---|---|");
    let scratch = Scratch::with(&[("a", "text\n")]);
    let mut editors = Vec::new();
    for count in 1..=3 {
        let mut editor = Editor::start(&scratch, "suggest");
        editor.open("a");
        scratch.model.script([Reply::say("Finished.")]);
        editor.prompt("go");
        editor.hear("Done.");
        editors.push(editor);
        let [resident, proportional, private] =
            ["Rss", "Pss", "Anonymous"].map(|field| megabytes(&scratch, field));
        println!("| {count} | {resident:.1} MB | {proportional:.1} MB | {private:.1} MB |");
    }
}
