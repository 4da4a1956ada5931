//! JavaScript writes half an emoji as a lone surrogate escape, which is not valid text.

/// The JSON with each lone surrogate as U+FFFD, which is as long in UTF-16, so positions still hold.
pub fn replaced(json: &[u8]) -> Vec<u8> {
    let unit = |at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut repaired = json.to_vec();
    let mut at = 0;
    while at < json.len() {
        at += match (json[at], unit(at), unit(at + 6)) {
            (_, Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => 12,
            (_, Some(0xD800..0xE000), _) => {
                repaired[at..at + 6].copy_from_slice(b"\\uFFFD");
                6
            }
            (b'\\', ..) => 2,
            _ => 1,
        };
    }
    repaired
}
