//! Reads the streamed answer, in which each event is a whole response with new parts.

use serde_json::Value;

use crate::answer::{Answer, Decode};
use crate::json::{append, arguments, count, items, text};
use crate::{Error, Stop, ToolCall, Usage};

#[derive(Default)]
pub(crate) struct Decoder {
    parts: Vec<Value>,
    queries: Vec<String>,
}

impl Decode for Decoder {
    fn take(&mut self, event: &Value, answer: &mut Answer) -> Result<(), Error> {
        let candidate = &event["candidates"][0];
        items(&candidate["content"]["parts"]).for_each(|part| self.take_part(part, answer));
        let grounding = &candidate["groundingMetadata"];
        for query in items(&grounding["webSearchQueries"]).map(text) {
            if self.queries.iter().all(|known| known != query) {
                self.queries.push(query.to_owned());
                answer.searched(query);
            }
        }
        for page in items(&grounding["groundingChunks"]).map(|chunk| &chunk["web"]) {
            answer.cite(text(&page["title"]), text(&page["uri"]));
        }
        let usage = &event["usageMetadata"];
        if usage["promptTokenCount"].is_u64() {
            let reasoning = count(&usage["thoughtsTokenCount"]);
            answer.usage = Some(Usage {
                input: count(&usage["promptTokenCount"]),
                cached: count(&usage["cachedContentTokenCount"]),
                output: count(&usage["candidatesTokenCount"]).saturating_add(reasoning),
                reasoning,
                ..Usage::default()
            });
        }
        answer.stop = match (text(&candidate["finishReason"]), text(&event["promptFeedback"]["blockReason"]))
        {
            ("" | "FINISH_REASON_UNSPECIFIED", "") => answer.stop.take(),
            ("STOP", _) => Some(Stop::Finished),
            ("MAX_TOKENS" | "CONTINUATION", _) => Some(Stop::OutputLimit),
            ("MISSING_THOUGHT_SIGNATURE", _) => {
                return Err(Error::Replay("a signature is missing".to_owned()));
            }
            // Sampling again usually cures these.
            (
                reason
                @ ("MALFORMED_FUNCTION_CALL" | "MALFORMED_RESPONSE" | "UNEXPECTED_TOOL_CALL" | "OTHER"),
                _,
            ) => {
                return Err(Error::Cut(format!("the provider ended it with {reason}")));
            }
            ("", reason) | (reason, _) => Some(Stop::Refused(reason.to_owned())),
        };
        Ok(())
    }

    fn finish(self: Box<Self>, answer: &mut Answer) {
        let calls = self.parts.iter().filter_map(|part| part.get("functionCall")).map(|call| ToolCall {
            id: text(&call["id"]).to_owned(),
            name: text(&call["name"]).to_owned(),
            arguments: arguments(&call["args"]).into_owned(),
        });
        answer.reply.calls = calls.collect();
        answer.reply.replay = (!self.parts.is_empty()).then_some(self.parts.into());
    }
}

impl Decoder {
    /// Plain text joins the part before it. A part with a signature, or anything else, stays as it is.
    fn take_part(&mut self, part: &Value, answer: &mut Answer) {
        let said = text(&part["text"]);
        if part["thought"] == true {
            answer.think(said)
        } else {
            answer.say(said)
        }
        let is_plain = |part: &Value| {
            part.as_object()
                .is_some_and(|fields| fields.keys().all(|field| field == "text" || field == "thought"))
        };
        match self.parts.last_mut() {
            _ if is_plain(part) && said.is_empty() => {}
            Some(last) if is_plain(part) && is_plain(last) && last["thought"] == part["thought"] => {
                append(last, "text", said)
            }
            _ => self.parts.push(part.clone()),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Api;
    use crate::stream::testing::{decode, event};

    fn parts(parts: Value) -> String {
        event(json!({ "candidates": [{ "content": { "role": "model", "parts": parts } }] }))
            .replace('\n', "\r\n")
    }

    fn end(reason: &str) -> String {
        let usage = json!({ "promptTokenCount": 50, "cachedContentTokenCount": 20, "candidatesTokenCount": 5, "thoughtsTokenCount": 7 });
        event(json!({ "candidates": [{ "finishReason": reason }], "usageMetadata": usage }))
    }

    #[test]
    fn a_signature_stays_on_its_own_part() {
        let signed = json!({ "text": "", "thoughtSignature": "c2ln" });
        let calls = [
            json!({ "functionCall": { "name": "list" }, "thoughtSignature": "Y2FsbA==" }),
            json!({ "functionCall": { "name": "read", "args": { "path": "x" } } }),
        ];
        let completion = decode(
            Api::Gemini,
            &[
                parts(json!([{ "text": "Hm", "thought": true }])),
                parts(json!([{ "text": "hé" }])),
                parts(json!([{ "text": "😀" }, signed, { "text": "" }])),
                parts(json!(calls)),
                end("STOP"),
            ],
        )
        .unwrap();
        let expected =
            json!([{ "text": "Hm", "thought": true }, { "text": "hé😀" }, signed, calls[0], calls[1]]);
        assert_eq!(completion.reply.replay, Some(expected));
        assert_eq!(
            (&*completion.reply.reasoning, &*completion.reply.calls[1].arguments),
            ("Hm", r#"{"path":"x"}"#)
        );
        assert_eq!(
            completion.usage,
            Some(Usage { input: 50, cached: 20, output: 12, reasoning: 7, ..Usage::default() })
        );
    }

    #[test]
    fn every_way_to_end_badly() {
        let stop = |last: String| {
            decode(Api::Gemini, &[parts(json!([{ "text": "a" }])), last]).map(|completion| completion.stop)
        };
        assert_eq!(stop(end("MAX_TOKENS")), Ok(Stop::OutputLimit));
        assert_eq!(stop(end("SAFETY")), Ok(Stop::Refused("SAFETY".into())));
        assert_eq!(
            stop(event(json!({ "promptFeedback": { "blockReason": "BLOCKLIST" } }))),
            Ok(Stop::Refused("BLOCKLIST".into()))
        );
        assert!(stop(end("MALFORMED_FUNCTION_CALL")).unwrap_err().is_temporary());
        let bare = "{\n \"error\": {\n \"code\": 503, \"message\": \"Overloaded\" }\n}\n";
        assert!(matches!(stop(bare.into()), Err(Error::Busy { status: 503, .. })));
    }
}
