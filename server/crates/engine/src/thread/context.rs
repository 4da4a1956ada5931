//! The messages that the model is sent, and how much of its window they fill.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use pillion_model::{Image, Message, Reply, ToolSpec};
use pillion_store::record;
use pillion_text::one_line;

/// Code and JSON have a little more than this, so a count of tokens from it errs on the large side.
pub(crate) const BYTES_PER_TOKEN: usize = 3;
/// No tokenizer packs more into a token than this, whatever a server reports.
const MOST_BYTES_PER_TOKEN: usize = 5;
const IMAGE_BYTES: usize = 1600 * BYTES_PER_TOKEN;
/// How much of a cleared result's first line stays.
const CLEARED_LINE: usize = 120;
const LONGEST_CALL_ID: usize = 40;

/// What every request starts with. Within an epoch, each request extends the last.
pub(crate) struct Epoch {
    pub model: String,
    pub wire: String,
    pub system: String,
    pub tools: Vec<ToolSpec>,
    pub bytes: usize,
}

#[derive(Default)]
pub(crate) struct Context {
    pub epoch: Option<Arc<Epoch>>,
    pub messages: Arc<Vec<Message>>,
    /// Where each prompt and each reply stands. Only there can the conversation be cut.
    pub starts: Vec<usize>,
    /// The provider's count of tokens, and how many messages it covered.
    reported: Option<(u64, usize)>,
    /// The summary of the last compaction, which is in the first message.
    pub summary: Option<String>,
}

impl Context {
    pub fn push(&mut self, message: Message) {
        Arc::make_mut(&mut self.messages).push(message);
    }

    pub fn start(&mut self, message: Message, tokens: Option<u64>) {
        self.starts.push(self.messages.len());
        self.push(message);
        self.reported = tokens.map(|tokens| (tokens, self.messages.len())).or(self.reported);
    }

    /// Starts an epoch. Of the messages so far only what any model takes is left, and of the images only the
    /// newest `images`, if that is given.
    pub fn begin_epoch(&mut self, epoch: Epoch, images: Option<usize>) {
        let mut surplus = images.map_or(0, |kept| self.images().saturating_sub(kept));
        let mut renamed = HashMap::new();
        for message in Arc::make_mut(&mut self.messages) {
            let (text, images) = match message {
                Message::Assistant(reply) => {
                    // Reasoning is bound to the model and the prefix that it was written under.
                    reply.replay = None;
                    for call in reply.calls.iter_mut().filter(|call| !is_portable(&call.id)) {
                        let id = portable_id(&call.id);
                        renamed.insert(std::mem::replace(&mut call.id, id.clone()), id);
                    }
                    // A history of format 1 may hold any name.
                    reply.calls.iter_mut().for_each(|call| call.name = portable_name(&call.name));
                    continue;
                }
                Message::ToolResult { call_id, content, images, .. } => {
                    *call_id = renamed.remove(call_id).unwrap_or(std::mem::take(call_id));
                    (content, images)
                }
                Message::User { text, images } => (text, images),
            };
            for _ in images.drain(..surplus.min(images.len())) {
                *text += "\n[An image was here. You can no longer see it.]";
                surplus -= 1;
            }
        }
        self.epoch = Some(epoch.into());
        self.reported = None;
    }

    /// Leaves only the first line of the results of these calls.
    pub fn clear_results(&mut self, call_ids: &HashSet<String>) {
        for message in Arc::make_mut(&mut self.messages) {
            if let Message::ToolResult { call_id, content, .. } = message
                && call_ids.contains(call_id)
            {
                let first_line = one_line(content.lines().next().unwrap_or_default(), CLEARED_LINE);
                *content = format!("{first_line}\n[The rest of this old result was cleared.]");
            }
        }
    }

    /// Puts one message in place of all but the last `kept` starts.
    pub fn compact(&mut self, preface: &str, summary: String, kept: usize) {
        let from = self.tail_start(kept);
        let first = Message::user(format!("{preface}\n\n<summary>\n{summary}\n</summary>"));
        Arc::make_mut(&mut self.messages).splice(..from, [first]);
        self.starts = self.starts.iter().filter(|at| **at >= from).map(|at| at - from + 1).collect();
        self.summary = Some(summary);
        self.reported = None;
    }

    pub fn tail_start(&self, kept: usize) -> usize {
        self.starts.get(self.starts.len().saturating_sub(kept)).copied().unwrap_or(self.messages.len())
    }

    pub fn images(&self) -> usize {
        self.messages.iter().map(|message| message.images().len()).sum()
    }

    /// How many images the model has yet to see.
    pub fn new_images(&self) -> usize {
        let new = self.messages.iter().rev().take_while(|message| !matches!(message, Message::Assistant(_)));
        new.map(|message| message.images().len()).sum()
    }

    pub fn has_replay(&self) -> bool {
        self.messages
            .iter()
            .any(|message| matches!(message, Message::Assistant(Reply { replay: Some(_), .. })))
    }

    /// Whether a request would end in a reply, which providers allow only for a paused one that is sent as it came.
    pub fn ends_in_a_plain_reply(&self) -> bool {
        matches!(self.messages.last(), Some(Message::Assistant(Reply { replay: None, .. })))
    }

    pub fn bytes(&self) -> usize {
        self.epoch.as_ref().map_or(0, |epoch| epoch.bytes) + bytes_of(&self.messages)
    }

    /// The tokens of the last request and its reply, which a provider's cache holds.
    pub fn reported(&self) -> u64 {
        self.reported.map_or(0, |(tokens, _)| tokens)
    }

    /// The tokens that the next request will have.
    pub fn used(&self) -> u64 {
        match self.reported {
            None => (self.bytes() / BYTES_PER_TOKEN) as u64,
            Some((tokens, covered)) => {
                let added = bytes_of(&self.messages[covered..]) / BYTES_PER_TOKEN;
                tokens.saturating_add(added as u64).max((self.bytes() / MOST_BYTES_PER_TOKEN) as u64)
            }
        }
    }

    /// The bytes of conversation that a window of this many tokens holds.
    pub fn room(&self, window: u64) -> usize {
        let base = self.epoch.as_ref().map_or(0, |epoch| epoch.bytes);
        (window as usize).saturating_mul(BYTES_PER_TOKEN).saturating_sub(base).max(1500)
    }
}

pub(crate) fn bytes_of(messages: &[Message]) -> usize {
    let size = |message: &Message| match message {
        Message::User { text, images } | Message::ToolResult { content: text, images, .. } => {
            text.len() + images.len() * IMAGE_BYTES
        }
        Message::Assistant(reply) => {
            reply.text.len()
                + reply.calls.iter().map(|call| call.name.len() + call.arguments.len() + 30).sum::<usize>()
        }
    };
    // Roles and markers take a few tokens for each.
    messages.iter().map(|message| size(message) + 15).sum()
}

pub(crate) fn as_sent(images: Vec<record::Image>) -> Vec<Image> {
    images.into_iter().map(|record::Image { media_type, base64 }| Image { media_type, base64 }).collect()
}

fn is_plain(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-".contains(character)
}

/// The id that a call has from the next epoch on.
pub(super) fn portable_id(id: &str) -> String {
    if is_portable(id) { id.to_owned() } else { format!("call_{}", pillion_text::stable_hash(id.as_bytes())) }
}

fn is_portable(id: &str) -> bool {
    id.len() <= LONGEST_CALL_ID && id.chars().all(is_plain)
}

/// One model may call a tool by a name that another's API refuses.
pub(crate) fn portable_name(name: &str) -> String {
    let name: String = name.chars().take(64).map(|c| if is_plain(c) { c } else { '_' }).collect();
    if name.is_empty() { "unnamed".to_owned() } else { name }
}
