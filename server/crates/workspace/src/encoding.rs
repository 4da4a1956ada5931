//! Decodes a file so that encoding it again gives the same bytes.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use crate::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Format {
    encoding: &'static Encoding,
    byte_order_mark: bool,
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

impl Format {
    pub fn decode(bytes: &[u8]) -> Result<(String, Self), Error> {
        let exact = |encoding: &'static Encoding, bytes| {
            encoding.decode_without_bom_handling_and_without_replacement(bytes).map(|text| text.into_owned())
        };
        if let Some((encoding, length)) = Encoding::for_bom(bytes)
            && let Some(text) = exact(encoding, &bytes[length..])
        {
            return Ok((text, Self { encoding, byte_order_mark: true }));
        }
        if bytes.contains(&0) {
            return Err(Error::Binary);
        }
        if let Some(text) = exact(UTF_8, bytes) {
            return Ok((text, Self::default()));
        }
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(bytes, true);
        // Windows-1252 maps every byte, so it round-trips whatever the guess does not.
        [detector.guess(None, Utf8Detection::Deny), WINDOWS_1252]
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
            (bytes, _, false) => Ok(bytes.into_owned()),
            (_, _, true) => Err(Error::Unencodable(self.encoding.name())),
        }
    }

    pub fn is_utf8(self) -> bool {
        self.encoding == UTF_8
    }
}
