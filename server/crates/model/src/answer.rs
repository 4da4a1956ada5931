//! The answer that an adapter's decoder builds up from a stream's events.

use std::borrow::Cow;

use serde_json::Value;

use crate::think_tags::{Parts, ThinkTags};
use crate::{Error, Progress, Reply, Stop, Usage};

const MOST_SOURCES: usize = 20;

/// Reads one API's events. Servers differ in small ways, so every field is optional and every enum open.
pub(crate) trait Decode: Send {
    fn take(&mut self, event: &Value, answer: &mut Answer) -> Result<(), Error>;
    /// The event's text, if it holds nothing else. A fast local server sends little but these.
    fn only_text<'a>(&self, _event: &'a str) -> Option<Cow<'a, str>> {
        None
    }
    /// Adds the calls and what must be replayed.
    fn finish(self: Box<Self>, answer: &mut Answer);
}

#[derive(Default)]
pub(crate) struct Answer {
    pub reply: Reply,
    pub usage: Option<Usage>,
    /// Set once the reply is whole, though its usage may still come.
    pub stop: Option<Stop>,
    /// Nothing more will come.
    pub is_done: bool,
    pub searches: u64,
    sources: Vec<(String, String)>,
    pub unreported: Vec<Progress>,
    pub think_tags: ThinkTags,
    /// Some text has come, though all of it may have been reasoning in tags.
    pub has_had_text: bool,
}

impl Answer {
    pub fn say(&mut self, text: &str) {
        self.has_had_text |= !text.is_empty();
        if self.think_tags.is_in_answer() {
            return self.add_text(text);
        }
        let parts = self.think_tags.push(text);
        self.add_parts(parts);
    }

    pub fn add_parts(&mut self, parts: Parts) {
        self.think(&parts.reasoning);
        self.add_text(&parts.answer);
    }

    pub fn add_text(&mut self, text: &str) {
        self.reply.text.push_str(text);
        match self.unreported.last_mut() {
            _ if text.is_empty() => {}
            Some(Progress::Text(last)) => last.push_str(text),
            _ => self.unreported.push(Progress::Text(text.to_owned())),
        }
    }

    pub fn think(&mut self, text: &str) {
        self.reply.reasoning.push_str(text);
        match self.unreported.last_mut() {
            _ if text.is_empty() => {}
            Some(Progress::Reasoning(last)) => last.push_str(text),
            _ => self.unreported.push(Progress::Reasoning(text.to_owned())),
        }
    }

    pub fn calling(&mut self, arguments: &str) {
        self.unreported.push(Progress::Calling(arguments.len()));
    }

    /// Sets a new block of text apart from the last.
    pub fn end_paragraph(&mut self) {
        if !self.reply.text.is_empty() && !self.reply.text.ends_with("\n\n") {
            self.say("\n\n");
        }
    }

    pub fn end_thought(&mut self) {
        if !self.reply.reasoning.is_empty() && !self.reply.reasoning.ends_with("\n\n") {
            self.think("\n\n");
        }
    }

    pub fn searched(&mut self, query: &str) {
        self.searches += 1;
        self.unreported.push(Progress::Searched(query.to_owned()));
    }

    pub fn cite(&mut self, title: &str, url: &str) {
        let is_new = self.sources.iter().all(|(_, known)| known != url);
        if is_new && url.starts_with("http") && self.sources.len() < MOST_SOURCES {
            self.sources.push((title.to_owned(), url.to_owned()));
        }
    }

    /// Providers ask that their sources be shown. A page chooses its own title, which must stay text.
    pub fn list_sources(&mut self) {
        for (at, (title, url)) in std::mem::take(&mut self.sources).into_iter().enumerate() {
            if at == 0 {
                self.end_paragraph();
                self.say("Sources:");
            }
            let plain = |c: char| if c.is_control() || "[]<>`\\*_".contains(c) { ' ' } else { c };
            let title: String = title.chars().take(120).map(plain).collect();
            let url: String = url.chars().filter(|c| !c.is_control() && !"<> ".contains(*c)).collect();
            self.say(&format!("\n- {} <{url}>", title.trim()));
        }
    }
}

/// What a gateway says that it charged. With the user's own key, the model's provider charges apart.
pub(crate) fn charged(usage: &Value) -> Option<f64> {
    let apart = if usage["is_byok"] == true {
        usage["cost_details"]["upstream_inference_cost"].as_f64()?
    } else {
        0.0
    };
    Some(usage["cost"].as_f64()? + apart)
}
