//! Turns the result of a tool, a resource or a prompt into text and images.

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use serde_json::Value;

const MOST_IMAGES: usize = 16;
const IMAGE_TYPES: [&str; 5] = ["image/png", "image/jpeg", "image/jpg", "image/gif", "image/webp"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reply {
    pub text: String,
    /// The images, each as the bytes of its file.
    pub images: Vec<Vec<u8>>,
    /// The tool ran, and says that it failed.
    pub is_error: bool,
}

impl Reply {
    pub(crate) fn of_call(result: &Value) -> Self {
        let mut reply = Self { is_error: result["isError"] == true, ..Self::default() };
        items(&result["content"]).for_each(|block| reply.add_block(block));
        let structured = &result["structuredContent"];
        // Servers are meant to repeat it as text, and some give only a summary there.
        let repeats = |block: &Value| {
            let text = string(block, "text");
            let is_wrapped = structured.as_object().is_some_and(|fields| fields.values().eq([text]));
            is_wrapped || serde_json::from_str::<Value>(text).is_ok_and(|parsed| parsed == *structured)
        };
        if !structured.is_null() && !items(&result["content"]).any(repeats) {
            reply.add_line(&structured.to_string());
        }
        reply
    }

    pub(crate) fn of_resource(result: &Value) -> Self {
        let mut reply = Self::default();
        let are_several = items(&result["contents"]).count() > 1;
        items(&result["contents"]).for_each(|contents| reply.add_contents(contents, are_several));
        reply
    }

    /// Roles are named only where the prompt is more than the user's own words.
    pub(crate) fn of_prompt(result: &Value) -> Self {
        let mut reply = Self::default();
        let is_dialogue = items(&result["messages"]).any(|message| message["role"] == "assistant");
        for message in items(&result["messages"]) {
            if is_dialogue {
                reply.add_line(&format!("[{}]", string(message, "role")));
            }
            items(&message["content"]).for_each(|block| reply.add_block(block));
        }
        reply
    }

    fn add_block(&mut self, block: &Value) {
        match string(block, "type") {
            "text" => self.add_line(string(block, "text")),
            kind @ ("image" | "audio") => {
                self.add_binary(kind, string(block, "mimeType"), string(block, "data"))
            }
            "resource" => self.add_contents(&block["resource"], true),
            "resource_link" => {
                let [uri, name, description] = ["uri", "name", "description"].map(|key| string(block, key));
                self.add_line(format!("[resource {uri}: {name}] {description}").trim_end());
            }
            kind => self.add_line(&format!("[content of the unknown type `{kind}`, not included]")),
        }
    }

    fn add_contents(&mut self, contents: &Value, is_named: bool) {
        let name = format!("resource {}", string(contents, "uri"));
        let Some(text) = contents["text"].as_str() else {
            return self.add_binary(&name, string(contents, "mimeType"), string(contents, "blob"));
        };
        if is_named {
            self.add_line(&format!("[{name}]"));
        }
        self.add_line(text);
    }

    fn add_binary(&mut self, name: &str, media_type: &str, encoded: &str) {
        let digits: Vec<u8> =
            encoded.bytes().filter(|byte| !byte.is_ascii_whitespace() && *byte != b'=').collect();
        let Ok(bytes) = BASE64_STANDARD_NO_PAD.decode(digits) else {
            return self.add_line(&format!("[{name}: not valid base64, not included]"));
        };
        if IMAGE_TYPES.contains(&media_type) && self.images.len() < MOST_IMAGES {
            return self.images.push(bytes);
        }
        match std::str::from_utf8(&bytes) {
            Ok(text) if media_type.starts_with("text/") => self.add_line(&format!("[{name}]\n{text}")),
            _ => {
                let media_type = if media_type.is_empty() { "binary" } else { media_type };
                self.add_line(&format!("[{name}: {media_type}, {} bytes, not included]", bytes.len()));
            }
        }
    }

    fn add_line(&mut self, line: &str) {
        if !self.text.is_empty() && !self.text.ends_with('\n') {
            self.text.push('\n');
        }
        self.text.push_str(line);
    }
}

/// A lone object counts as a list of one.
fn items(value: &Value) -> std::slice::Iter<'_, Value> {
    match value {
        Value::Array(items) => items.iter(),
        Value::Object(_) => std::slice::from_ref(value).iter(),
        _ => [].iter(),
    }
}

fn string<'a>(value: &'a Value, key: &str) -> &'a str {
    value[key].as_str().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_kind_of_content_is_given_or_named() {
        let reply = Reply::of_call(&json!({ "content": [
            { "type": "text", "text": "hi" },
            { "type": "image", "mimeType": "image/png", "data": "AQI=" },
            { "type": "image", "mimeType": "image/png", "data": "!" },
            { "type": "audio", "mimeType": "audio/wav", "data": "AQID" },
            { "type": "resource", "resource": { "uri": "a:1", "text": "one" } },
            { "type": "resource", "resource": { "uri": "a:2", "blob": "AQ==" } },
            { "type": "resource_link", "uri": "a:3", "name": "three" },
            { "type": "smell" },
        ]}));
        let expected = "hi\n[image: not valid base64, not included]\n[audio: audio/wav, 3 bytes, not included]\n\
            [resource a:1]\none\n[resource a:2: binary, 1 bytes, not included]\n[resource a:3: three]\n\
            [content of the unknown type `smell`, not included]";
        assert_eq!((reply.text.as_str(), reply.images), (expected, vec![vec![1, 2]]));
    }

    #[test]
    fn structured_content_is_given_once() {
        let check = |text: &str, structured: Value, expected: &str| {
            let result =
                json!({ "content": [{ "type": "text", "text": text }], "structuredContent": structured });
            assert_eq!(Reply::of_call(&result).text, expected);
        };
        check("{ \"n\": 1 }", json!({ "n": 1 }), "{ \"n\": 1 }");
        check("done", json!({ "result": "done" }), "done");
        check("done", json!({ "n": 1 }), "done\n{\"n\":1}");
    }

    #[test]
    fn a_dialogue_names_its_roles() {
        let message = |role, text| json!({ "role": role, "content": { "type": "text", "text": text } });
        let result = json!({ "messages": [message("user", "a"), message("assistant", "b")] });
        assert_eq!(Reply::of_prompt(&result).text, "[user]\na\n[assistant]\nb");
    }
}
