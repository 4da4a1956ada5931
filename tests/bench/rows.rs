//! Pillion beside each other agent that is installed, doing the same work.

use std::panic::AssertUnwindSafe;
use std::thread::sleep;
use std::time::Duration;

use pillion_scripted_model::Reply;
use pillion_testkit::Scratch;

use crate::agent::Agent;
use crate::peers::Peer;
use crate::{median, milliseconds};

const ROUNDS: usize = 5;
const FILES: usize = 50;
const PACE: Duration = Duration::from_millis(10);

fn tokens(count: usize, pace: Option<Duration>) -> Reply {
    let add = |reply: Reply, token| pace.into_iter().fold(reply.text(&format!("w{token} ")), Reply::pause);
    (0..count).fold(Reply::default(), add)
}

fn round(peer: Peer, scratch: &Scratch) -> Vec<(&'static str, f64)> {
    // The system may have dropped the program from its cache while the others ran.
    Agent::start(peer, scratch).turn([Reply::say("Finished.")]);
    let (mut agent, done) = (Agent::start(peer, scratch), || Reply::say("Finished."));
    sleep(Duration::from_secs(2));
    let mut rows = vec![
        ("spawn to `initialize`, ms", milliseconds(agent.spawned, agent.initialized)),
        ("spawn to a session, ms", milliseconds(agent.spawned, agent.opened)),
        ("idle memory, MB", agent.megabytes()),
    ];

    let prompt = |_| {
        let turn = agent.turn([done()]);
        sleep(PACE * 10);
        (milliseconds(turn.started, turn.steps[0].arrived), turn.steps[0].bytes)
    };
    let (mut delays, sizes): (Vec<_>, Vec<_>) = (0..8).map(prompt).unzip();
    rows.push(("first request, KB", sizes[0] as f64 / 1000.0));
    rows.push(("first prompt to its request, ms", delays.remove(0)));
    rows.push(("a later prompt to its request, ms", median(delays)));

    let turn = agent.turn([tokens(100, Some(PACE))]);
    let shown = turn.text().flat_map(|(at, text)| text.matches('w').map(move |_| at));
    rows.push((
        "one token to the editor, ms",
        median(shown.zip(&turn.steps[0].sent).map(|(at, sent)| milliseconds(*sent, at)).collect()),
    ));

    let reads = (0..FILES).map(|file| peer.read(&scratch.path(&format!("{file}.txt"))));
    rows.push(("a step that reads, ms", median(agent.turn(reads.chain([done()])).gaps())));
    // Each differs, or some agents would take them for a loop.
    let commands = (0..20).map(|number| peer.shell(&format!("true {number}")));
    rows.push(("a step that runs a command, ms", median(agent.turn(commands.chain([done()])).gaps())));

    rows.push(("cancel, ms", agent.cancel_after(tokens(100, Some(PACE)).stall(), "w20")));
    sleep(Duration::from_secs(1));

    let turn = agent.turn([tokens(20_000, None)]);
    assert_eq!(turn.text().map(|(_, text)| text.matches('w').count()).sum::<usize>(), 20_000);
    rows.push(("20,000 tokens in a burst, ms", milliseconds(turn.steps[0].sent[0], turn.ended)));
    sleep(PACE * 20);
    rows.push(("memory after all that, MB", agent.megabytes()));
    rows
}

pub fn run() {
    let project = |peer| {
        let scratch = Scratch::with(&[]);
        let text = |file| {
            String::from_iter((0..30).map(|line| format!("This is line {line} of the file {file}.\n")))
        };
        (0..FILES).for_each(|file| scratch.write(&format!("{file}.txt"), text(file)));
        (peer, scratch.in_git(), Vec::new())
    };
    let mut peers = Vec::from_iter(Peer::installed().into_iter().map(project));
    // In turns, so that a noisy moment falls on all.
    for _ in 0..ROUNDS {
        peers.retain_mut(|(peer, scratch, rounds)| {
            let rows = std::panic::catch_unwind(AssertUnwindSafe(|| rounds.push(round(*peer, scratch))));
            assert!(rows.is_ok() || *peer != Peer::Pillion);
            rows.inspect_err(|_| println!("{peer:?} did not get through a round, and is left out.\n")).is_ok()
        });
    }
    let names = String::from_iter(peers.iter().map(|(peer, ..)| format!(" {peer:?} |")));
    println!("| |{names} Pillion to the best other |\n|{}", "---|".repeat(peers.len() + 2));
    for (row, (name, _)) in peers[0].2[0].iter().enumerate() {
        let figures = Vec::from_iter(
            peers.iter().map(|(.., rounds)| median(rounds.iter().map(|round| round[row].1).collect())),
        );
        let best = figures[1..].iter().copied().reduce(f64::min);
        let cell = |figure: &f64| {
            format!(" {figure:.*} |", (2 - figure.log10().floor() as i32).clamp(0, 2) as usize)
        };
        let ratio = best.map(|best| format!("{:.2}", figures[0] / best)).unwrap_or_default();
        println!("| {name} |{} {ratio} |", String::from_iter(figures.iter().map(cell)));
    }
}
