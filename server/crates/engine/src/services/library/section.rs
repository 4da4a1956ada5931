//! A part of the system prompt.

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
