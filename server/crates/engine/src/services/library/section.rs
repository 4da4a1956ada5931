//! A part of the system prompt.

use pillion_text::one_line;

/// A part of the system prompt that may change during a session.
pub(crate) struct Section {
    pub topic: String,
    pub text: String,
}

impl Section {
    pub fn new(topic: &str, text: String) -> Self {
        Self { topic: topic.to_owned(), text }
    }

    pub fn in_prompt(&self) -> String {
        format!("{}{}\n\n", if self.text.starts_with('#') { "\n" } else { "" }, self.text)
    }
}

/// A Markdown list of names with their descriptions. If those are longer than `room` in all, each gets a share of it.
pub(super) fn described_list(items: &[(&str, &str)], room: usize) -> String {
    let is_long = items.iter().map(|(_, description)| description.len()).sum::<usize>() > room;
    let width = if is_long { (room / items.len()).max(60) } else { room };
    items.iter().map(|(name, description)| format!("\n- {name}: {}", one_line(description, width))).collect()
}
