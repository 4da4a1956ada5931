//! The client against real processes and sockets. This file runs the tests, and is their supervisor too.

mod http;
mod login;
mod stdio;

use std::future::Future;
use std::process::ExitCode;
use std::time::Duration;

use pillion_mcp::{Health, Server};
use serde_json::json;

/// A timeout that no test should reach.
const PATIENCE: Duration = Duration::from_secs(60);

type Test = (&'static str, fn());

macro_rules! tests {
    ($($name:ident),* $(,)?) => {
        pub const TESTS: &[crate::Test] =
            &[$((concat!(module_path!(), "::", stringify!($name)), || crate::block_on($name()))),*];
    };
}
use tests;

fn main() -> ExitCode {
    if let Some(exit) = pillion_process::run_helper() {
        return exit;
    }
    let words: Vec<_> = std::env::args().skip(1).collect();
    let has = |flag: &str| words.iter().any(|word| word == flag);
    if has(stdio::HOST) {
        block_on(stdio::host());
    }
    let filters: Vec<_> =
        words.iter().filter(|word| !word.starts_with('-') && word.parse::<u32>().is_err()).collect();
    let is_chosen = |name: &str| filters.is_empty() || filters.iter().any(|filter| name.contains(*filter));
    let all = [http::TESTS, login::TESTS, stdio::TESTS].concat();
    let chosen = all.into_iter().filter(|(name, _)| is_chosen(name) && !has("--ignored"));
    if has("--list") {
        chosen.for_each(|(name, _)| println!("{name}: test"));
        return ExitCode::SUCCESS;
    }
    // Most of their time is the client's own pauses, so they all run at once.
    let spawn =
        |(name, test): Test| (name, std::thread::Builder::new().name(name.into()).spawn(test).unwrap());
    let (mut passed, mut failed) = (0, 0);
    for (name, thread) in chosen.map(spawn).collect::<Vec<_>>() {
        let is_ok = thread.join().is_ok();
        println!("test {name} ... {}", if is_ok { "ok" } else { "FAILED" });
        *if is_ok { &mut passed } else { &mut failed } += 1;
    }
    println!("\ntest result: {passed} passed; {failed} failed\n");
    if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn block_on(test: impl Future<Output = ()>) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async { tokio::time::timeout(PATIENCE * 2, test).await.expect("the test hangs") });
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work).await.unwrap()
}

async fn until(server: &Server, is_so: impl Fn(&Server) -> bool) {
    let mut changes = server.watch();
    while !is_so(server) {
        changes.changed().await.unwrap();
    }
}

async fn settled(server: &Server) -> Health {
    server.settled().await;
    server.health()
}

async fn cause(server: &Server) -> String {
    match settled(server).await {
        Health::Failed(cause) => cause,
        health => panic!("it is {health:?}"),
    }
}

/// What a tool answers to this `text`.
async fn say(server: &Server, tool: &str, text: &str) -> Result<String, String> {
    let reply = server.call(tool, json!({ "text": text })).await;
    reply.map(|reply| reply.text).map_err(|error| error.to_string())
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in: {text}");
}
