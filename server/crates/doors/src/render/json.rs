//! JSON that is safe to print.

/// One line of JSON. It escapes more characters than JSON requires: a terminal acts on the C1 controls, and some
/// readers end a line at U+2028 and U+2029.
pub fn json_line(value: &impl serde::Serialize) -> String {
    let json = serde_json::to_string(value).expect("no output has a map whose keys are not strings");
    let mut line = String::new();
    for character in json.chars() {
        match character {
            '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' => {
                line += &format!("\\u{:04x}", u32::from(character))
            }
            _ => line.push(character),
        }
    }
    line + "\n"
}
