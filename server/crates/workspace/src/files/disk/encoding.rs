//! Decodes a file so that encoding it again gives the same bytes.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, SHIFT_JIS, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use crate::error::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    encoding: &'static Encoding,
    pub byte_order_mark: bool,
}

impl Default for Format {
    fn default() -> Self {
        Self { encoding: UTF_8, byte_order_mark: false }
    }
}

/// The text of bytes in whatever encoding they have.
pub fn decode(bytes: &[u8]) -> Result<String, Error> {
    Ok(Format::decode(bytes)?.0)
}

/// Source code is mostly ASCII, so in UTF-16 most of its high bytes are zero.
fn unmarked_utf16(bytes: &[u8]) -> Option<&'static Encoding> {
    let mostly_zero =
        |at: usize| bytes.iter().skip(at).step_by(2).filter(|byte| **byte == 0).count() * 4 > bytes.len();
    [(1, UTF_16LE), (0, UTF_16BE)]
        .into_iter()
        .find(|(at, _)| bytes.len() >= 8 && mostly_zero(*at))
        .map(|(_, encoding)| encoding)
}

impl Format {
    /// An unknown name gives UTF-8.
    pub fn named(encoding: &str, byte_order_mark: bool) -> Self {
        Self {
            encoding: Encoding::for_label_no_replacement(encoding.as_bytes()).unwrap_or(UTF_8),
            byte_order_mark,
        }
    }

    /// `None` for a label that the WHATWG Encoding Standard lacks.
    pub(crate) fn for_label(label: &str) -> Option<Self> {
        let encoding = Encoding::for_label_no_replacement(label.as_bytes())?;
        Some(Self { encoding, byte_order_mark: [UTF_16LE, UTF_16BE].contains(&encoding) })
    }

    /// The text of bytes that are declared to be in this encoding, if writing it gives them back. A byte
    /// order mark outranks the declaration, and so does the lack of any zero byte in UTF-16.
    pub(crate) fn decode_exactly(self, bytes: &[u8]) -> Option<(String, Self)> {
        if bytes.is_empty() {
            return Some((String::new(), Self { byte_order_mark: self.is_utf16(), ..self }));
        }
        if Encoding::for_bom(bytes).is_some() || bytes.contains(&0) != self.is_utf16() {
            return None;
        }
        let text = self.encoding.decode_without_bom_handling_and_without_replacement(bytes)?.into_owned();
        let format = Self { byte_order_mark: false, ..self };
        (!text.contains('\0') && format.encode(&text).ok()? == bytes).then_some((text, format))
    }

    fn is_utf16(self) -> bool {
        [UTF_16LE, UTF_16BE].contains(&self.encoding)
    }

    /// Whether it is none of Unicode's own encodings, so that the bytes alone cannot tell it.
    pub(crate) fn is_legacy(self) -> bool {
        !self.is_utf8() && !self.is_utf16()
    }

    pub fn name(self) -> &'static str {
        self.encoding.name()
    }

    pub fn decode(bytes: &[u8]) -> Result<(String, Self), Error> {
        let exact = |encoding: &'static Encoding, bytes| {
            encoding.decode_without_bom_handling_and_without_replacement(bytes).map(|text| text.into_owned())
        };
        if let Some((encoding, length)) = Encoding::for_bom(bytes)
            && let Some(text) = exact(encoding, &bytes[length..]).filter(|text| !text.contains('\0'))
        {
            return Ok((text, Self { encoding, byte_order_mark: true }));
        }
        if bytes.contains(&0) {
            let is_text = |text: &String| !text.contains(|c: char| c.is_control() && !c.is_whitespace());
            let decoded = unmarked_utf16(bytes).and_then(|encoding| {
                Some((exact(encoding, bytes).filter(is_text)?, Self { encoding, byte_order_mark: false }))
            });
            return decoded.ok_or(Error::Binary);
        }
        if let Some(text) = exact(UTF_8, bytes) {
            return Ok((text, Self::default()));
        }
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(bytes, true);
        let guess = detector.guess(None, Utf8Detection::Deny);
        // The detector is made for web pages, and takes one short Japanese comment for Cyrillic.
        let has_kana =
            |text: String| text.split(|c| !('ぁ'..='ヶ').contains(&c)).any(|run| run.chars().count() > 1);
        let guess = if guess.is_single_byte() && exact(SHIFT_JIS, bytes).is_some_and(has_kana) {
            SHIFT_JIS
        } else {
            guess
        };
        // Windows-1252 maps every byte, so it round-trips whatever the guess does not.
        [guess, WINDOWS_1252]
            .into_iter()
            .filter_map(|encoding| Some((exact(encoding, bytes)?, Self { encoding, byte_order_mark: false })))
            .find(|(text, format)| format.encode(text).is_ok_and(|again| again == bytes))
            .ok_or(Error::Binary)
    }

    pub fn encode(self, text: &str) -> Result<Vec<u8>, Error> {
        let marked;
        let text = if self.byte_order_mark {
            marked = format!("\u{feff}{text}");
            &marked
        } else {
            text
        };
        // encoding_rs decodes UTF-16 but never writes it.
        if self.encoding == UTF_16LE {
            return Ok(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
        }
        if self.encoding == UTF_16BE {
            return Ok(text.encode_utf16().flat_map(u16::to_be_bytes).collect());
        }
        match self.encoding.encode(text) {
            // Shift-JIS would quietly write a backslash for a yen sign, so it must read back the same.
            (bytes, _, false)
                if self.is_utf8() || self.encoding.decode_without_bom_handling(&bytes).0 == text =>
            {
                Ok(bytes.into_owned())
            }
            _ => Err(Error::Unencodable(self.name())),
        }
    }

    pub fn is_utf8(self) -> bool {
        self.encoding == UTF_8
    }
}
