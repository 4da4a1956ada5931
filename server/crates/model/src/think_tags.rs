//! Tells reasoning from the answer where a server sends both as text, as in `<think>Two and two.</think>Four.`

const TAGS: [(&str, &str); 2] = [("<think>", "</think>"), ("[THINK]", "[/THINK]")];

/// Only a tag at the very start of a reply opens reasoning, since an answer may well speak of such tags.
#[derive(Default)]
pub(crate) struct ThinkTags {
    place: Place,
    /// The end of the text so far, while it could be the start of a tag.
    held: String,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Place {
    #[default]
    Start,
    Reasoning {
        closing_tag: &'static str,
    },
    /// In the blank lines between the closing tag and the answer.
    AfterReasoning,
    Answer,
}

#[derive(Default)]
pub(crate) struct Parts {
    pub reasoning: String,
    pub answer: String,
}

impl ThinkTags {
    pub fn is_in_answer(&self) -> bool {
        self.place == Place::Answer
    }

    /// Returns what is now known to be reasoning or answer. The reasoning comes first.
    pub fn push(&mut self, text: &str) -> Parts {
        self.held.push_str(text);
        let mut parts = Parts::default();
        if self.place == Place::Start {
            let start = self.held.trim_start();
            if let Some((opening_tag, closing_tag)) = TAGS.into_iter().find(|(tag, _)| start.starts_with(tag))
            {
                self.held = start[opening_tag.len()..].to_owned();
                self.place = Place::Reasoning { closing_tag };
            } else if !TAGS.iter().any(|(tag, _)| tag.starts_with(start)) {
                self.place = Place::Answer;
            }
        }
        if let Place::Reasoning { closing_tag } = self.place {
            if let Some((reasoning, rest)) = self.held.split_once(closing_tag) {
                parts.reasoning = reasoning.to_owned();
                self.held = rest.to_owned();
                self.place = Place::AfterReasoning;
            } else {
                let begun =
                    (1..closing_tag.len()).rfind(|length| self.held.ends_with(&closing_tag[..*length]));
                parts.reasoning = self.held.drain(..self.held.len() - begun.unwrap_or(0)).collect();
            }
        }
        if self.place == Place::AfterReasoning {
            self.held = self.held.trim_start_matches(['\n', '\r']).to_owned();
            self.place = if self.held.is_empty() { self.place } else { Place::Answer };
        }
        if self.place == Place::Answer {
            parts.answer = std::mem::take(&mut self.held);
        }
        parts
    }

    /// Returns what was held back. Reasoning that was never closed is still no answer.
    pub fn finish(&mut self) -> Parts {
        let held = std::mem::take(&mut self.held);
        match std::mem::replace(&mut self.place, Place::Answer) {
            Place::Reasoning { .. } => Parts { reasoning: held, ..Parts::default() },
            _ => Parts { answer: held, ..Parts::default() },
        }
    }
}

/// Splits a whole reply whose opening tag was part of the chat template, so that only `</think>` came. Models write
/// it right below their last thought, with a blank line after it.
pub(crate) fn split_at_lone_closing_tag(text: &str) -> Option<Parts> {
    let (reasoning, answer) = text.split_once("\n</think>\n\n")?;
    let is_quoted = reasoning.ends_with(['\n', ':'])
        || ["<think>", "<function=", "<parameter", "<tool_call>"]
            .iter()
            .any(|markup| reasoning.contains(markup))
        || reasoning.matches("```").count() % 2 == 1;
    (!is_quoted).then(|| Parts { reasoning: reasoning.to_owned(), answer: answer.trim_start().to_owned() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_are_the_same_however_the_text_is_split() {
        let cases = [
            ("\n<think>2 < 3 é</think>\n\nFour.", "2 < 3 é", "Four."),
            ("[THINK]Hm[/THINK]Four.", "Hm", "Four."),
            ("<think>Never closed </thi", "Never closed </thi", ""),
            ("Use <think>this</think>.", "", "Use <think>this</think>."),
            (" <thin", "", " <thin"),
        ];
        for (text, reasoning, answer) in cases {
            let characters: Vec<char> = text.chars().collect();
            for size in 1..=characters.len() {
                let mut tags = ThinkTags::default();
                let mut parts: Vec<_> =
                    characters.chunks(size).map(|piece| tags.push(&String::from_iter(piece))).collect();
                parts.push(tags.finish());
                assert_eq!(String::from_iter(parts.iter().map(|part| &*part.reasoning)), reasoning);
                assert_eq!(String::from_iter(parts.iter().map(|part| &*part.answer)), answer);
            }
        }
    }

    #[test]
    fn a_lone_closing_tag_counts_unless_it_is_quoted() {
        assert_eq!(split_at_lone_closing_tag("Hm\n</think>\n\nFour.").unwrap().answer, "Four.");
        for before in
            ["It ends so.\n```\nHm", "The closing tag is\n", "<function=write>\n<parameter=content>\nHm"]
        {
            assert!(split_at_lone_closing_tag(&format!("{before}\n</think>\n\nMore")).is_none(), "{before}");
        }
    }
}
