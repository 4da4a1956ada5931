//! A turn in which two subagents each ask to run a command, in the middle of the main answer's sentence.

use pillion_scripted_model::{Gate, Model, Reply};
use pillion_testkit::Scratch;
use serde_json::json;

use crate::terminal::Terminal;

pub const SENTENCE: &str = "Meanwhile I finish my sentence.";

pub struct Subagents {
    /// For the first one's command, the second one's, and the rest of the sentence.
    gates: [Gate; 3],
    _models: [Model; 2],
}

impl Subagents {
    /// They are `a` and `b`, and make the files `from-a` and `from-b`. Their reports are answered with "One reported." and "All reported."
    pub fn script(scratch: &Scratch) -> Self {
        let (gates, models) = (<[Gate; 3]>::default(), [Model::start(), Model::start()]);
        let (mut settings, mut start) = (String::new(), Reply::default());
        for ((name, model), gate) in ["a", "b"].into_iter().zip(&models).zip(&gates) {
            settings += &format!("providers.{name}.base_url = '{}'\n", model.base_url());
            let command = Reply::tool("shell", json!({ "command": format!("touch from-{name}") }));
            model.script([command.held_by(gate), Reply::say("Over.")]);
            let task =
                json!({ "name": name, "model": format!("{name}/one"), "task": "Go", "background": true });
            start = start.call("agent", task);
        }
        scratch.configure(&settings);
        let (first, rest) = SENTENCE.split_at("Meanwhile I".len());
        scratch.model.script([
            start,
            Reply::say(first).hold(&gates[2]).text(rest),
            Reply::say("One reported."),
            Reply::say("All reported."),
        ]);
        Self { gates, _models: models }
    }

    /// Plays it until both wait and the sentence is whole. `signs` are what the editor shows as each one asks.
    #[track_caller]
    pub fn interrupt(&self, terminal: &Terminal<'_>, signs: [&str; 2]) {
        for (sign, gate) in ["Meanwhile I", signs[0], signs[1]].into_iter().zip(&self.gates) {
            terminal.wait_for(sign);
            gate.open();
        }
        terminal.wait_for(SENTENCE);
    }
}
