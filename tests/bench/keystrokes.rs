//! What a keystroke costs the server while 100 hunks wait, in a short file and in a long one.
//!
//! The cost is the CPU time of all threads of `pillion lsp` and its host, from Linux's scheduler. Each keystroke is
//! answered before the next is sent, so that none shares its work with another.

use pillion_scripted_model::Reply;
use pillion_testkit::{Editor, Scratch};
use serde_json::{Value, json};

const HUNKS: usize = 100;
const SIZES: [usize; 2] = [1000, 100_000];
const KEYSTROKES: usize = 1000;
const ROUNDS: usize = 7;

#[derive(Clone, Copy, PartialEq)]
enum Key {
    Letter,
    LetterInHunk,
    Newline,
}

struct Bench {
    editor: Editor,
    lines: usize,
    version: i64,
    scratch: Scratch,
}

impl Bench {
    fn start(lines: usize) -> Self {
        let word = |line| if line % (lines / HUNKS) == 5 { "old" } else { "value" };
        let text: String = (0..lines)
            .map(|line| format!("    let {}_{line} = compute(\"é\", {line});\n", word(line)))
            .collect();
        let scratch = Scratch::with(&[("a", &text)]);
        let change = Reply::tool("read", json!({ "path": "a", "limit": 1 })).call(
            "edit",
            json!({ "path": "a", "old_string": "let old_", "new_string": "let new_", "replace_all": true }),
        );
        scratch.model.script([change, Reply::say("Finished.")]);
        let mut editor = Editor::start(&scratch, "suggest");
        editor.open("a");
        editor.prompt("go");
        editor.hear(&format!("{HUNKS} hunks to review"));
        Self { editor, lines, version: 1, scratch }
    }

    fn cpu_nanoseconds(&self) -> u64 {
        crate::server_processes(&self.scratch, &self.editor.wire)
            .into_iter()
            .map(crate::cpu_nanoseconds)
            .sum()
    }

    fn wait_for(&mut self, is_it: impl Fn(&Value) -> bool) {
        while !self.editor.wire.receive().is_some_and(|message| is_it(&message)) {}
        self.editor.wire.received.clear();
    }

    /// Microseconds a keystroke. Every other one takes back the one before it.
    fn measure(&mut self, key: Key) -> f64 {
        let before = self.cpu_nanoseconds();
        for stroke in 0..KEYSTROKES {
            // All over the file, but for a newline, which goes above every hunk and so moves them all.
            let line = match key {
                Key::Newline => 0,
                _ => stroke / 2 % HUNKS * (self.lines / HUNKS) + if key == Key::LetterInHunk { 5 } else { 2 },
            };
            let at = |line, character| json!({ "line": line, "character": character });
            let (end, text) = match (key, stroke % 2) {
                (Key::Newline, 0) => (at(line, 8), "\n"),
                (Key::Newline, _) => (at(line + 1, 0), ""),
                (_, 0) => (at(line, 8), "x"),
                _ => (at(line, 9), ""),
            };
            self.version += 1;
            let document = json!({ "uri": self.editor.uri("a"), "version": self.version });
            let change = json!({ "range": { "start": at(line, 8), "end": end }, "text": text });
            self.editor.wire.notify(
                "textDocument/didChange",
                json!({ "textDocument": document, "contentChanges": [change] }),
            );
            if key == Key::Letter {
                // Nothing is published for it, so a request that does no work marks its end.
                let id = self.editor.wire.request("$/mark", json!({}));
                self.wait_for(|message| message["id"] == id);
            } else {
                self.wait_for(|message| {
                    message["params"]["diagnostics"].as_array().is_some_and(|all| all.len() == HUNKS)
                });
            }
        }
        (self.cpu_nanoseconds() - before) as f64 / 1000.0 / KEYSTROKES as f64
    }
}

pub fn run() {
    let mut benches = SIZES.map(Bench::start);
    println!(
        "Server CPU for one keystroke with {HUNKS} hunks pending, median of {ROUNDS} rounds of {KEYSTROKES}\n"
    );
    println!("| Keystroke | {} lines | {} lines | Ratio |\n|---|---|---|---|", SIZES[0], SIZES[1]);
    let keys = [
        (Key::Letter, "a letter between hunks"),
        (Key::LetterInHunk, "a letter in a hunk, or its removal"),
        (Key::Newline, "a newline that moves every hunk"),
    ];
    for (key, name) in keys {
        // In turns, so that a noisy moment falls on both.
        let rounds: Vec<[f64; 2]> =
            (0..ROUNDS).map(|_| benches.each_mut().map(|bench| bench.measure(key))).collect();
        let [short, long] =
            [0, 1].map(|size| crate::median(rounds.iter().map(|round| round[size]).collect()));
        println!("| {name} | {short:.0} µs | {long:.0} µs | {:.2} |", long / short);
    }
}
