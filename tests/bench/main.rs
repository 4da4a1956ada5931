//! The figures in docs/performance.md. `PILLION_BENCH_PARTS` names the parts to run, if not all.

mod agent;
mod commands;
mod echoing_editor;
mod host;
mod idle;
mod keystrokes;
mod peers;
mod rename;
mod review;
mod rows;
mod scale;
mod trials;
mod watching;

use std::time::Instant;

use pillion_testkit::{Scratch, Wire, hosts};

const PARTS: [(&str, fn()); 12] = [
    ("peers", rows::run),
    ("search", scale::search),
    ("history", scale::history),
    ("session", scale::long_session),
    ("keystrokes", keystrokes::run),
    ("commands", commands::run),
    ("trials", trials::run),
    ("review", review::run),
    ("watching", watching::run),
    ("idle", idle::run),
    ("host", host::run),
    ("rename", rename::run),
];

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn milliseconds(from: Instant, to: Instant) -> f64 {
    to.duration_since(from).as_secs_f64() * 1000.0
}

/// Of all the threads of a process, from Linux's scheduler.
fn cpu_nanoseconds(pid: u32) -> u64 {
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
    let stats = threads.flat_map(|thread| std::fs::read_to_string(thread.path().join("schedstat")));
    stats.map(|stat| stat.split(' ').next().unwrap().parse::<u64>().unwrap()).sum()
}

/// An LSP editor's server: its own `pillion lsp`, and the host if there is one.
fn server_processes(scratch: &Scratch, wire: &Wire) -> Vec<u32> {
    [vec![wire.child.id()], hosts::running(&scratch.home)].concat()
}

fn main() {
    let wanted = std::env::var("PILLION_BENCH_PARTS").unwrap_or_default();
    let wanted = Vec::from_iter(wanted.split_whitespace());
    let names = PARTS.map(|(name, _)| name);
    assert!(wanted.iter().all(|name| names.contains(name)), "the parts are {names:?}");
    for (name, run) in PARTS {
        if wanted.is_empty() || wanted.contains(&name) {
            println!("\n## {name}\n");
            run();
        }
    }
}
