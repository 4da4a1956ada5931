//! Reads the streamed answer: lines of JSON, in which a call comes whole.

use serde_json::{Value, json};

use crate::answer::{Answer, Decode};
use crate::json::{arguments, count, items, text};
use crate::{Error, Stop, ToolCall, Usage};

#[derive(Default)]
pub(crate) struct Decoder {
    calls: Vec<ToolCall>,
}

impl Decode for Decoder {
    fn take(&mut self, line: &Value, answer: &mut Answer) -> Result<(), Error> {
        let message = &line["message"];
        answer.think(text(&message["thinking"]));
        answer.say(text(&message["content"]));
        self.calls.extend(items(&message["tool_calls"]).map(|call| ToolCall {
            id: text(&call["id"]).to_owned(),
            name: text(&call["function"]["name"]).to_owned(),
            arguments: arguments(&call["function"]["arguments"]).into_owned(),
        }));
        if line["done"] == true {
            let input = count(&line["prompt_eval_count"]);
            let output = count(&line["eval_count"]);
            answer.usage = Some(Usage { input, output, ..Usage::default() });
            answer.stop =
                Some(if line["done_reason"] == "length" { Stop::OutputLimit } else { Stop::Finished });
            answer.is_done = true;
        }
        Ok(())
    }

    fn finish(self: Box<Self>, answer: &mut Answer) {
        let reply = &mut answer.reply;
        reply.replay = (!reply.reasoning.is_empty()).then(|| json!({ "thinking": reply.reasoning }));
        reply.calls = self.calls;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Api;
    use crate::stream::testing::decode;

    fn line(message: Value) -> String {
        format!("{}\n", json!({ "message": message, "done": false }))
    }

    #[test]
    fn thinking_text_and_calls_without_ids() {
        let call = |path| json!({ "tool_calls": [{ "function": { "name": "read", "arguments": { "path": path } } }] });
        let end = json!({ "done": true, "done_reason": "stop", "prompt_eval_count": 9, "eval_count": 3 });
        let lines = [
            line(json!({ "thinking": "Hm" })),
            line(json!({ "content": "hé😀" })),
            line(call("a")),
            line(call("b")),
            end.to_string(),
        ];
        let completion = decode(Api::Ollama, &lines).unwrap();
        assert_eq!(
            (&*completion.reply.text, completion.reply.replay),
            ("hé😀", Some(json!({ "thinking": "Hm" })))
        );
        assert_eq!(completion.reply.calls[1].arguments, r#"{"path":"b"}"#);
        assert_eq!(completion.usage, Some(Usage { input: 9, output: 3, ..Usage::default() }));
        assert!(matches!(decode(Api::Ollama, &lines[..4]), Err(Error::Cut(_))));
        assert!(
            decode(Api::Ollama, &[lines[0].clone(), json!({ "error": "runner died" }).to_string()])
                .unwrap_err()
                .is_temporary()
        );
    }
}
