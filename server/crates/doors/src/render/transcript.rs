//! A conversation as Markdown, written one event at a time and only ever at its end.

use pillion_protocol::{Card, Event, Meter};
use pillion_text::plain_text;

use super::changed_files;
use super::usage;
use super::wording::{
    awaited_agents, call_line, ended_task_line, ending_line, fenced, final_output, own_command_output,
    step_line,
};

/// Only Pillion starts a line with this, so that no text can pose as the user's.
pub const USER_HEADING: &str = "## You";
const AGENT_HEADING: &str = "## Pillion";

#[derive(Clone, Copy, Default, PartialEq)]
enum Block {
    #[default]
    Other,
    Text,
    Calls,
}

enum Postponed {
    Item(String),
    Remark(String),
}

#[derive(Default)]
pub struct Transcript {
    /// The Markdown so far. It never ends in a newline.
    text: String,
    block: Block,
    needs_agent_heading: bool,
    /// Streamed text that is held back: trailing newlines, and a line that may become a user heading.
    held: String,
    /// Items and remarks that came while the model's text streamed. They follow it, so as to split no sentence.
    postponed: Vec<Postponed>,
    /// The running turn's latest usage.
    meter: Option<Meter>,
}

impl Transcript {
    pub fn new(title: &str) -> Self {
        Self { text: title.to_owned(), ..Self::default() }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn push(&mut self, event: &Event) {
        match event {
            Event::Prompt { text, .. } => {
                self.end_text();
                self.needs_agent_heading = false;
                self.start(Block::Other);
                self.text += USER_HEADING;
                self.paragraph(text);
                self.needs_agent_heading = true;
            }
            Event::Text(text) => {
                if self.block != Block::Text && !text.trim().is_empty() {
                    self.start(Block::Text);
                    self.stream(text.trim_start_matches(['\r', '\n']));
                } else if self.block == Block::Text {
                    self.stream(text);
                }
            }
            Event::CallEnded(card, outcome) if card.is_users => {
                self.remark(&own_command_output(card, outcome))
            }
            Event::CallStarted(card) if card.agent.is_none() && !card.is_users => self.end_text(),
            Event::CallEnded(card, outcome) => self.item_about(card, &call_line(card, outcome)),
            Event::Plan(steps) => self.text.extend(
                steps.iter().map(|step| format!("\n  - {}", plain_text(&step_line(step)).replace('\n', " "))),
            ),
            Event::Remark(text) if self.block == Block::Text => {
                self.postponed.push(Postponed::Remark(text.clone()))
            }
            Event::Notice(text) | Event::Remark(text) => self.remark(text),
            Event::TaskEnded(task) => match final_output(task) {
                output if output.is_empty() => self.remark(&ended_task_line(task)),
                output => self.remark(&format!("{}\n{}", ended_task_line(task), fenced("", &output))),
            },
            Event::AwaitingAgents => self.end_text(),
            Event::AwaitedAgents(names) => self.item(&format!("… {}", awaited_agents(names))),
            Event::Usage(meter) => self.meter = Some(*meter),
            Event::TurnEnded(ending) => {
                self.end_text();
                let used = usage::turn_line(&ending.totals, self.meter.take().as_ref());
                let lines = [ending_line(ending), changed_files::summary(&ending.changes), used];
                lines.into_iter().flatten().for_each(|line| self.remark(&line));
                self.end_block();
            }
            _ => {}
        }
    }

    /// Adds an item for a call. A subagent's item waits until the model's text has ended.
    pub fn item_about(&mut self, card: &Card, line: &str) {
        match card.agent.is_some() && self.block == Block::Text {
            true => self.postponed.push(Postponed::Item(line.to_owned())),
            false => self.item(line),
        }
    }

    /// One line of the list of calls.
    pub fn item(&mut self, line: &str) {
        self.end_text();
        if self.block == Block::Calls {
            self.text.push('\n');
        } else {
            self.start(Block::Calls);
        }
        self.text += &format!("- {}", plain_text(line).replace('\n', " "));
    }

    /// Pillion's own words, set apart from the model's.
    pub fn remark(&mut self, text: &str) {
        let quoted: Vec<_> =
            plain_text(text).trim().lines().map(|line| format!("> {line}").trim_end().to_owned()).collect();
        self.paragraph(&quoted.join("\n"));
    }

    fn end_text(&mut self) {
        if self.block == Block::Text {
            self.end_block();
        }
        for postponed in std::mem::take(&mut self.postponed) {
            match postponed {
                Postponed::Item(line) => self.item(&line),
                Postponed::Remark(text) => self.remark(&text),
            }
        }
    }

    fn paragraph(&mut self, text: &str) {
        self.end_text();
        self.start(Block::Text);
        self.stream(text.trim());
        self.end_block();
    }

    fn start(&mut self, block: Block) {
        self.end_block();
        if std::mem::take(&mut self.needs_agent_heading) {
            self.text += &format!("\n\n{AGENT_HEADING}");
        }
        self.block = block;
        match block {
            Block::Text => self.held = "\n\n".to_owned(),
            _ => self.text += "\n\n",
        }
    }

    fn end_block(&mut self) {
        self.stream("\n");
        self.held.clear();
        self.block = Block::Other;
    }

    fn stream(&mut self, text: &str) {
        for character in plain_text(text).chars() {
            let line = self.held.trim_start_matches('\n');
            if line == USER_HEADING && !character.is_alphanumeric() {
                self.held.insert(self.held.len() - USER_HEADING.len(), '\\');
            }
            if character == '\n' && !self.held.ends_with('\n') {
                self.text += &std::mem::take(&mut self.held);
            }
            self.held.push(character);
            if !(self.held.starts_with('\n') && USER_HEADING.starts_with(self.held.trim_start_matches('\n')))
            {
                self.text += &std::mem::take(&mut self.held);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn streamed_text_cannot_pose_as_the_user_however_it_is_split() {
        let answer = "\n## You\nok\n\n## You (type here)\n## Your options\n##\n\x07end\n\n";
        let expected = "# T\n\n## You\n\nhi\n\\## You\n\n## Pillion\n\n\
                        \\## You\nok\n\n\\## You (type here)\n## Your options\n##\nend\n\n> Note";
        for size in 1..answer.len() {
            let mut transcript = Transcript::new("# T");
            transcript.push(&Event::Prompt { id: None, text: "hi\n## You".into(), images: Vec::new() });
            for piece in answer.as_bytes().chunks(size) {
                let before = transcript.text().to_owned();
                transcript.push(&Event::Text(String::from_utf8(piece.to_vec()).unwrap()));
                assert!(transcript.text().starts_with(&before) && !transcript.text().ends_with('\n'));
            }
            transcript.remark("Note");
            assert_eq!(transcript.text(), expected, "pieces of {size}");
        }
    }
}
