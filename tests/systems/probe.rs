//! The program that the tests' commands run. It is this test binary, started so that it runs only `main` below.

use std::fs::File;
use std::io::{BufRead, IsTerminal, Read};
use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::time::Duration;

use pillion_testkit::{Scratch, eventually, system};
use serde_json::{Value, json};

/// The test harness takes the words after these for the names of more tests, and finds none.
pub const ARGUMENTS: [&str; 5] = ["-q", "--ignored", "--nocapture", "--exact", "probe::main"];

/// The binary's name. `project` puts its folder on PATH.
pub fn name() -> String {
    std::env::current_exe().unwrap().file_stem().unwrap().to_str().unwrap().to_owned()
}

/// The line with which any shell runs the probe.
pub fn line(words: &str) -> String {
    format!("{} {} {words}", name(), ARGUMENTS.join(" "))
}

/// Waits until the probe that has this name runs.
#[track_caller]
pub fn until_running(scratch: &Scratch, name: &str) {
    eventually(|| {
        scratch.path(&format!("{name}.up")).metadata().map_err(|_| format!("{name} has not begun"))
    });
}

/// A probe that runs holds a lock, which can be seen from outside any sandbox.
pub fn is_running(scratch: &Scratch, name: &str) -> bool {
    File::open(scratch.path(&format!("{name}.lock"))).unwrap().try_lock().is_err()
}

#[track_caller]
pub fn until_gone(scratch: &Scratch, name: &str) {
    eventually(|| if is_running(scratch, name) { Err(format!("{name} still runs")) } else { Ok(()) });
}

#[test]
#[ignore = "this is a program that the other tests start"]
fn main() {
    let arguments = Vec::from_iter(std::env::args().skip(1 + ARGUMENTS.len()));
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        [] => return,
        ["fail", code] => {
            println!("to stdout: é");
            eprintln!("to stderr");
            std::process::exit(code.parse().unwrap());
        }
        ["write", path, text] => std::fs::write(path, format!("{text}\r\n")).unwrap(),
        ["count", lines] => (1..=lines.parse().unwrap()).for_each(|line: u32| println!("line {line}")),
        ["variable", name] => println!("[{}]", std::env::var(name).unwrap_or_default()),
        ["greet"] => {
            #[cfg(windows)]
            system::open_console_streams_under_wine();
            println!("terminal={}", std::io::stdin().is_terminal());
            let name = std::io::stdin().lines().next().unwrap().unwrap();
            println!("hello,{name}!");
        }
        ["measure"] => println!("{} bytes", std::io::stdin().read_to_end(&mut Vec::new()).unwrap()),
        ["stay", name] => stay(name),
        ["serve", name] => {
            let _listener = TcpListener::bind("127.0.0.1:0").unwrap();
            stay(name);
        }
        ["leave", child] => start_child(child),
        ["stay-with", name, child] => {
            start_child(child);
            stay(name);
        }
        ["interrupt", process] => system::interrupt(process.parse().unwrap()),
        ["mcp", name] => {
            start_child(name);
            serve_mcp();
        }
        ref other => panic!("the probe does not know {other:?}"),
    }
    std::process::exit(0);
}

fn stay(name: &str) {
    let lock = File::create(format!("{name}.lock")).unwrap();
    lock.lock().unwrap();
    File::create(format!("{name}.up")).unwrap();
    std::thread::sleep(Duration::from_secs(300));
}

/// The child keeps this process's stderr, as a server that was started with `&` does.
#[allow(clippy::zombie_processes, reason = "it is meant to be left behind")]
fn start_child(name: &str) {
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.args(ARGUMENTS).args(["stay", name]).stdin(Stdio::null()).stdout(Stdio::null()).spawn().unwrap();
    eventually(|| std::fs::metadata(format!("{name}.up")).map_err(|error| error.to_string()));
}

/// An MCP server with one tool, `ping`.
fn serve_mcp() {
    for line in std::io::stdin().lock().lines() {
        let request: Value = serde_json::from_str(&line.unwrap()).unwrap();
        let mut answer = match request["method"].as_str().unwrap_or_default() {
            "initialize" => json!({ "result": {
                "protocolVersion": request["params"]["protocolVersion"],
                "capabilities": { "tools": {} },
                "serverInfo": { "name": "probe", "version": "1" },
            } }),
            "tools/list" => {
                json!({ "result": { "tools": [{ "name": "ping", "inputSchema": { "type": "object" } }] } })
            }
            "tools/call" => json!({ "result": { "content": [{ "type": "text", "text": "pong" }] } }),
            _ => json!({ "error": { "code": -32601, "message": "unknown" } }),
        };
        answer["jsonrpc"] = "2.0".into();
        answer["id"] = request["id"].clone();
        if !request["id"].is_null() {
            println!("{answer}");
        }
    }
}
