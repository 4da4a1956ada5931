//! What reading a streamed answer has in common for every API.

use std::borrow::Cow;

use serde_json::Value;

use crate::error::excerpt;
use crate::framing::Events;
use crate::think_tags::{Parts, ThinkTags, split_at_lone_closing_tag};
use crate::{Api, Completion, Error, Progress, Reply, Stop, Usage};

const MOST_SOURCES: usize = 20;

/// One API's events. Servers differ in small ways, so every field is optional and every enum open.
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
    searches: u64,
    sources: Vec<(String, String)>,
    unreported: Vec<Progress>,
    think_tags: ThinkTags,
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

    fn add_parts(&mut self, parts: Parts) {
        self.think(&parts.reasoning);
        self.add_text(&parts.answer);
    }

    fn add_text(&mut self, text: &str) {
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
    fn list_sources(&mut self) {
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

/// Reads one answer from the bytes of its body.
pub struct Stream {
    api: Api,
    events: Events,
    decoder: Box<dyn Decode>,
    answer: Answer,
}

impl Stream {
    pub fn new(api: Api) -> Self {
        Self {
            api,
            events: Events::new(api == Api::Ollama),
            decoder: api.decoder(),
            answer: Answer::default(),
        }
    }

    /// Reports all the text in `bytes` at once, so that a burst costs one message and a lone token
    /// waits for nothing. It is not generic, so that it is compiled here, for speed.
    pub fn feed(&mut self, bytes: &[u8], on_progress: &mut dyn FnMut(Progress)) -> Result<(), Error> {
        let answer = &mut self.answer;
        let outcome = self.events.feed(bytes, |data| {
            if data == "[DONE]" {
                answer.is_done = true;
                // Some Chat Completions servers give no reason for stopping.
                answer.stop = answer.stop.take().or((self.api == Api::Chat).then_some(Stop::Finished));
            }
            if answer.is_done || data.is_empty() {
                return Ok(());
            }
            if let Some(text) = self.decoder.only_text(data) {
                answer.say(&text);
                return Ok(());
            }
            let event: Value = serde_json::from_str(data).map_err(|_| Error::Malformed(excerpt(data)))?;
            Error::in_stream(&event).map_or_else(|| self.decoder.take(&event, answer), Err)
        });
        self.answer.unreported.drain(..).for_each(&mut *on_progress);
        // A count from a stream's start says nothing of its output.
        if let Some(usage) = self.answer.usage.filter(|usage| outcome.is_err() && usage.output > 1) {
            on_progress(Progress::Lost(usage));
        }
        outcome
    }

    pub fn is_done(&self) -> bool {
        self.answer.is_done
    }

    pub fn has_ended(&self) -> bool {
        self.answer.stop.is_some()
    }

    pub fn finish(mut self, on_progress: &mut impl FnMut(Progress)) -> Result<Completion, Error> {
        // A last event may lack its line ending. One that was cut short is simply not read.
        match self.feed(b"\n\n", on_progress) {
            Ok(()) | Err(Error::Malformed(_)) => {}
            Err(error) => return Err(error),
        }
        let Some(stop) = self.answer.stop.clone() else {
            let cut = || Error::Cut("the connection closed before its end".to_owned());
            return Err(self.events.complaint().unwrap_or_else(cut));
        };
        let mut answer = self.answer;
        self.decoder.finish(&mut answer);
        let held_back = answer.think_tags.finish();
        answer.add_parts(held_back);
        answer.list_sources();
        answer.unreported.drain(..).for_each(on_progress);
        let Answer { mut reply, usage, searches, .. } = answer;
        let may_lack_a_parser = matches!(self.api, Api::Chat | Api::Ollama) && reply.reasoning.is_empty();
        if let Some(parts) = split_at_lone_closing_tag(&reply.text).filter(|_| may_lack_a_parser) {
            reply.reasoning = parts.reasoning;
            reply.text = parts.answer;
        }
        if !matches!(stop, Stop::Finished | Stop::Paused) {
            (reply.calls, reply.replay) = (Vec::new(), None);
        }
        let counted = |usage: Usage| if usage.searches == 0 { Usage { searches, ..usage } } else { usage };
        // Some servers send zeros in place of no count.
        Ok(Completion { reply, stop, usage: usage.filter(|usage| usage.input > 0).map(counted) })
    }
}

#[cfg(test)]
pub(crate) mod testing {
    use super::*;

    /// A server-sent event.
    pub fn event(data: Value) -> String {
        format!("data: {data}\n\n")
    }

    fn decode_in(api: Api, pieces: &[&[u8]]) -> (Result<Completion, Error>, Vec<Progress>) {
        let (mut stream, mut shown) = (Stream::new(api), Answer::default());
        let mut show = |progress| match progress {
            Progress::Text(text) => shown.add_text(&text),
            Progress::Reasoning(text) => shown.think(&text),
            other => shown.unreported.push(other),
        };
        let fed = pieces.iter().try_for_each(|piece| stream.feed(piece, &mut show));
        let outcome = fed.and_then(|()| stream.finish(&mut show));
        if let Ok(Completion { reply, .. }) = &outcome {
            assert_eq!((&shown.reply.text, &shown.reply.reasoning), (&reply.text, &reply.reasoning));
        }
        (outcome, shown.unreported)
    }

    /// Also holds that the outcome and the events are the same however the bytes are split, and that a
    /// stream cut anywhere gives no call that the whole one does not.
    pub fn decode(api: Api, events: &[String]) -> Result<Completion, Error> {
        let body = events.concat().into_bytes();
        let whole = decode_in(api, &[&body]);
        assert_eq!(decode_in(api, &body.chunks(1).collect::<Vec<_>>()), whole, "byte by byte");
        for seed in 0..100 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut cuts: Vec<_> = (0..random.usize(1..30)).map(|_| random.usize(..=body.len())).collect();
            let end = cuts[0];
            cuts.extend([0, body.len()]);
            cuts.sort_unstable();
            let pieces: Vec<_> = cuts.windows(2).map(|cut| &body[cut[0]..cut[1]]).collect();
            assert_eq!(decode_in(api, &pieces), whole, "seed {seed}");
            if let (Ok(part), Ok(all)) = (decode_in(api, &[&body[..end]]).0, &whole.0) {
                assert_eq!(part.reply.calls, all.reply.calls, "cut at {end}");
            }
        }
        whole.0
    }
}
