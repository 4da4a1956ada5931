//! What reading a streamed answer has in common for every API.

use serde_json::Value;

use crate::adapters::StreamFormat;
use crate::answer::{Answer, Decode};
use crate::error::excerpt;
use crate::framing::Events;
use crate::think_tags::split_at_lone_closing_tag;
use crate::{Api, Completion, Error, Progress, Stop, Usage};

/// Reads one answer from the bytes of its body.
pub struct Stream {
    format: StreamFormat,
    events: Events,
    decoder: Box<dyn Decode>,
    answer: Answer,
}

impl Stream {
    pub fn new(api: Api) -> Self {
        let format = api.adapter().stream_format();
        Self {
            format,
            events: Events::new(format.is_json_lines),
            decoder: api.adapter().decoder(),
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
                answer.stop =
                    answer.stop.take().or(self.format.may_lack_stop_reason.then_some(Stop::Finished));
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
        let may_lack_a_parser = self.format.may_leave_reasoning_in_text && reply.reasoning.is_empty();
        if let Some(parts) = split_at_lone_closing_tag(&reply.text).filter(|_| may_lack_a_parser) {
            reply.reasoning = parts.reasoning;
            reply.text = parts.answer;
        }
        if !matches!(stop, Stop::Finished | Stop::Paused) {
            reply.calls = Vec::new();
            reply.replay = None;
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
