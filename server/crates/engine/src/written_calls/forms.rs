//! Reads calls in the notations that open models are trained to write them in.

use serde_json::{Map, Value};

const FUNCTION: &str = "<function=";
const INVOKE: &str = "<invoke name=";
const HARMONY: &str = "<|channel|>commentary to=";
/// Tags that stand before a call, or before several.
const OPENING_TAGS: [&str; 18] = [
    "<tool_call>",
    "<tool_calls>",
    "<function_call>",
    "<function_calls>",
    "<seed:tool_call>",
    "<minimax:tool_call>",
    "<TOOLCALL>",
    "[TOOL_CALLS]",
    "[TOOL_REQUEST]",
    "<|python_tag|>",
    "<|python_start|>",
    "<|tool_call|>",
    "<|tool_call_start|>",
    "<|tool_calls_section_begin|>",
    "<|tool_call_begin|>",
    "<｜tool▁calls▁begin｜>",
    "<｜tool▁call▁begin｜>",
    "<|start|>assistant",
];
/// Qwen2.5-Coder puts calls in this tag, which ordinary XML may have too.
const TOOLS_TAG: &str = "<tools>";
const CLOSING_TAGS: [&str; 20] = [
    "</tool_call>",
    "</tool_calls>",
    "</function_call>",
    "</function_calls>",
    "</seed:tool_call>",
    "</minimax:tool_call>",
    "</TOOLCALL>",
    "</tools>",
    "[END_TOOL_REQUEST]",
    "<|python_end|>",
    "<|tool_call_end|>",
    "<|tool_calls_section_end|>",
    "<｜tool▁call▁end｜>",
    "<｜tool▁calls▁end｜>",
    "<|call|>",
    "<|eom_id|>",
    "<|eot_id|>",
    "<|im_end|>",
    "<｜end▁of▁sentence｜>",
    "</s>",
];
/// What stands between a name and its JSON arguments.
const SEPARATORS: [&str; 3] = ["[ARGS]", "<|tool_call_argument_begin|>", "<｜tool▁sep｜>"];
const NAME_KEYS: [&str; 4] = ["name", "tool", "tool_name", "function"];
const ARGUMENT_KEYS: [&str; 4] = ["arguments", "parameters", "args", "input"];
/// A call in JSON may have these too.
const ENVELOPE_KEYS: [&str; 3] = ["type", "id", "tool_calls"];

#[derive(Debug, PartialEq)]
pub struct WrittenCall<'a> {
    pub name: String,
    /// In the XML notations, every value is a string.
    pub arguments: Value,
    /// The call as it was written, without the tags around it.
    pub source: &'a str,
}

/// One or more calls with nothing but space between them.
pub struct Run<'a> {
    pub calls: Vec<WrittenCall<'a>>,
    pub length: usize,
}

/// Why a call cannot be read, as a clause for the model.
pub struct Broken(pub String);

fn broken<T>(why: &str) -> Result<T, Broken> {
    Err(Broken(why.to_owned()))
}

/// Whether a text starts as a call does.
#[derive(PartialEq)]
pub enum Start {
    Tagged,
    Untagged,
    /// The text ends too soon to tell whether it is a call.
    Undecided,
    No,
}

pub fn start_of(text: &str) -> Start {
    let tags = || OPENING_TAGS.into_iter().chain([FUNCTION, INVOKE, HARMONY]);
    if tags().any(|tag| text.starts_with(tag)) {
        return Start::Tagged;
    } else if text.starts_with(TOOLS_TAG) {
        return Start::Untagged;
    } else if tags().chain([TOOLS_TAG]).any(|tag| tag.starts_with(text)) {
        return Start::Undecided;
    }
    let mut cursor = Cursor(text);
    let is_list = cursor.take("[");
    let fits = if cursor.take("{") {
        let is_quoted = cursor.take("\"") || cursor.take("'");
        let key = cursor.name();
        is_quoted && [&NAME_KEYS[..], &ARGUMENT_KEYS, &ENVELOPE_KEYS].concat().contains(&key)
    } else {
        is_list && cursor.starts_python_call()
    };
    match fits {
        _ if cursor.0.trim_start().is_empty() => Start::Undecided,
        true => Start::Untagged,
        false => Start::No,
    }
}

/// As in `read[ARGS]{"path": "a"}`: Mistral's notation, after a server has dropped its first token.
pub fn starts_with_bare_name(text: &str) -> bool {
    let mut cursor = Cursor(text);
    !cursor.name().is_empty() && (cursor.0.starts_with("[ARGS]") || cursor.0.starts_with("{\""))
}

/// As in "<tool_call> is the tag that Qwen uses.".
pub fn only_mentions_tag(text: &str) -> bool {
    let mut cursor = Cursor(text);
    if cursor.take(FUNCTION) {
        cursor.name();
        cursor.take(">");
    } else {
        cursor.take_any(&OPENING_TAGS);
    }
    let next_word = cursor.0.strip_prefix([' ', ',', '.']).map(str::trim_start);
    next_word.is_some_and(|rest| rest.chars().next().is_none_or(char::is_alphabetic))
        && !ends_with_closing_tag(text)
}

pub fn ends_with_closing_tag(text: &str) -> bool {
    let before = ["</tool_call>", "</function>", "</invoke>"].map(|tag| text.trim_end().strip_suffix(tag));
    before.into_iter().flatten().any(|before| before.ends_with(['\n', '}', '>']))
}

/// The name in a call that has no tag and cannot be read, if it starts with a name and then arguments.
pub fn untagged_name(text: &str) -> Option<&str> {
    let mut cursor = Cursor(text);
    cursor.take(TOOLS_TAG);
    cursor.take("[");
    if !cursor.take("{") {
        return Some(cursor.name());
    }
    let mut words = cursor.0.split(|c| !is_name_character(c)).filter(|word| !word.is_empty()).take(8);
    let name = words.by_ref().find(|word| !NAME_KEYS.contains(word) && *word != "type")?;
    words.next().filter(|key| ARGUMENT_KEYS.contains(key)).map(|_| name)
}

/// Reads the calls that `text` starts with.
pub fn read(text: &str) -> Result<Run<'_>, Broken> {
    let mut cursor = Cursor(text);
    let mut calls = Vec::new();
    loop {
        let mut is_tagged = false;
        while cursor.take_any(&OPENING_TAGS) || cursor.take(TOOLS_TAG) {
            is_tagged = true;
        }
        let written = cursor.0.trim_start();
        let found = cursor.calls(is_tagged)?;
        let source = &written[..written.len() - cursor.0.len()];
        calls.extend(found.into_iter().map(|Call { name, arguments }| WrittenCall {
            name,
            arguments,
            source,
        }));
        while cursor.take_any(&CLOSING_TAGS) {}
        let length = text.len() - cursor.0.len();
        cursor.take_any(&[";", ","]);
        if !matches!(start_of(cursor.0.trim_start()), Start::Tagged | Start::Untagged) {
            return Ok(Run { calls, length });
        }
    }
}

struct Call {
    name: String,
    arguments: Value,
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-.".contains(character)
}

/// The text that is still to be read. Its methods pass over space before what they take.
#[derive(Clone, Copy)]
struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    fn sees(&self, token: &str) -> bool {
        self.0.trim_start().starts_with(token)
    }

    fn take(&mut self, token: &str) -> bool {
        self.0.trim_start().strip_prefix(token).map(|rest| self.0 = rest).is_some()
    }

    fn take_any(&mut self, tokens: &[&str]) -> bool {
        tokens.iter().any(|token| self.take(token))
    }

    fn expect(&mut self, token: &str) -> Result<(), Broken> {
        if self.take(token) { Ok(()) } else { broken(&format!("`{token}` is missing")) }
    }

    /// The text before the next `token`, which is taken too.
    fn until(&mut self, token: &str) -> Result<&'a str, Broken> {
        let (before, rest) =
            self.0.split_once(token).ok_or_else(|| Broken(format!("`{token}` is missing")))?;
        self.0 = rest;
        Ok(before)
    }

    fn name(&mut self) -> &'a str {
        let text = self.0.trim_start();
        self.0 = text.trim_start_matches(is_name_character);
        &text[..text.len() - self.0.len()]
    }

    /// The name that ends a tag such as `<function=read>` or `<invoke name="read">`.
    fn name_in_tag(&mut self) -> Result<String, Broken> {
        self.take_any(&["\"", "'"]);
        let name = self.name();
        self.take_any(&["\"", "'"]);
        self.expect(">")?;
        Ok(name.to_owned())
    }

    fn json(&mut self) -> Result<Value, Broken> {
        let mut values = serde_json::Deserializer::from_str(self.0).into_iter::<Value>();
        match values.next() {
            Some(Ok(value)) => {
                self.0 = &self.0[values.byte_offset()..];
                Ok(value)
            }
            Some(Err(error)) => broken(&format!("its JSON is not valid: {error}")),
            None => broken("its arguments are missing"),
        }
    }

    fn calls(&mut self, is_tagged: bool) -> Result<Vec<Call>, Broken> {
        let mut ahead = *self;
        let call = if self.take(FUNCTION) {
            self.element("<parameter=", "</function>")?
        } else if self.take(INVOKE) {
            self.element("<parameter name=", "</invoke>")?
        } else if self.take(HARMONY) {
            let name = self.name().to_owned();
            self.until("<|message|>")?;
            Call { name, arguments: self.json()? }
        } else if ahead.take("[") && ahead.starts_python_call() {
            return self.python_list();
        } else if self.sees("{") || self.sees("[") {
            return calls_in_json(self.json()?, is_tagged);
        } else {
            self.named_call()?
        };
        Ok(vec![call])
    }

    /// The rest of `<function=read><parameter=path>a</parameter></function>`, or of its `<invoke>` twin.
    fn element(&mut self, parameter_tag: &str, closing_tag: &str) -> Result<Call, Broken> {
        let name = self.name_in_tag()?;
        if self.sees("{") {
            let arguments = self.json()?;
            self.take(closing_tag);
            return Ok(Call { name, arguments });
        }
        let mut fields = Map::new();
        while self.take(parameter_tag) {
            let key = self.name_in_tag()?;
            let mut value = self.until("</parameter>")?;
            if value.contains(parameter_tag) {
                return broken(&format!("it is not clear where `{key}` ends"));
            }
            // `<function=…>` puts each value on lines of its own, and `<invoke>` sometimes does.
            if closing_tag == "</function>" || value.starts_with('\n') {
                value = value.strip_prefix('\n').unwrap_or(value);
                value = value.strip_suffix('\n').unwrap_or(value);
            }
            add_field(&mut fields, &key, value.into())?;
        }
        if !self.sees("</tool_call>") {
            self.expect(closing_tag)?;
        }
        Ok(Call { name, arguments: fields.into() })
    }

    /// A name and then its arguments, as Mistral, Kimi, DeepSeek and GLM write them.
    fn named_call(&mut self) -> Result<Call, Broken> {
        self.take("function<｜tool▁sep｜>");
        let name = self.name().to_owned();
        if name.is_empty() {
            return broken("it names no tool");
        } else if self.sees("<arg_key>") || self.sees("</tool_call>") {
            return Ok(Call { name, arguments: self.keys_and_values()? });
        }
        if self.take_any(&[":", "[CALL_ID]"]) {
            self.name();
        }
        self.take_any(&SEPARATORS);
        let is_fenced = self.take("```json");
        if !self.sees("{") {
            return broken("its arguments are no JSON object");
        }
        let arguments = self.json()?;
        if is_fenced {
            self.expect("```")?;
        }
        Ok(Call { name, arguments })
    }

    /// GLM's `<arg_key>path</arg_key><arg_value>a</arg_value>`.
    fn keys_and_values(&mut self) -> Result<Value, Broken> {
        let mut fields = Map::new();
        while self.take("<arg_key>") {
            let key = self.name();
            self.expect("</arg_key>")?;
            self.expect("<arg_value>")?;
            let value = self.until("</arg_value>")?;
            if value.contains("<arg_key>") {
                return broken(&format!("it is not clear where `{key}` ends"));
            }
            add_field(&mut fields, key, value.into())?;
        }
        // Without it, further arguments may have been lost.
        self.expect("</tool_call>")?;
        Ok(fields.into())
    }

    /// Takes as much as it needs of `read(path=` or `list()`.
    fn starts_python_call(&mut self) -> bool {
        !self.name().is_empty()
            && self.take("(")
            && (self.take(")") || !self.name().is_empty() && self.take("="))
    }

    /// Llama's `[read(path="a"), list()]`.
    fn python_list(&mut self) -> Result<Vec<Call>, Broken> {
        self.expect("[")?;
        let mut calls = Vec::new();
        while !self.take("]") {
            let name = self.name().to_owned();
            self.expect("(")?;
            let mut fields = Map::new();
            while !self.take(")") {
                let key = self.name();
                self.expect("=")?;
                add_field(&mut fields, key, self.python_value()?)?;
                self.take(",");
            }
            self.take(",");
            calls.push(Call { name, arguments: fields.into() });
        }
        Ok(calls)
    }

    fn python_value(&mut self) -> Result<Value, Broken> {
        if self.take("'") {
            let text = self.until("'")?;
            return if text.contains('\\') {
                broken("a string with escapes needs double quotes")
            } else {
                Ok(text.into())
            };
        } else if ["\"", "[", "{"].iter().any(|start| self.sees(start)) {
            return self.json();
        }
        match self.name() {
            "True" => Ok(true.into()),
            "False" => Ok(false.into()),
            "None" => Ok(Value::Null),
            word => Cursor(word).json(),
        }
    }
}

fn add_field(fields: &mut Map<String, Value>, key: &str, value: Value) -> Result<(), Broken> {
    match fields.insert(key.to_owned(), value) {
        None => Ok(()),
        Some(_) => broken(&format!("`{key}` is given twice")),
    }
}

/// The calls in `{"name": …, "arguments": …}`, in a list of those, or in the Chat Completions envelope.
fn calls_in_json(value: Value, is_tagged: bool) -> Result<Vec<Call>, Broken> {
    const SHAPE: &str = "it must have a `name` and `arguments`, and nothing else";
    let mut fields = match value {
        Value::Object(fields) => fields,
        Value::Array(items) if !items.is_empty() => {
            let calls = items.into_iter().map(|item| calls_in_json(item, is_tagged));
            return Ok(calls.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect());
        }
        _ => return broken(SHAPE),
    };
    fields.remove("type");
    fields.remove("id");
    let name = NAME_KEYS.iter().chain(&["tool_calls"]).find_map(|key| fields.remove(*key));
    let arguments = ARGUMENT_KEYS.iter().find_map(|key| fields.remove(*key));
    match (name, arguments) {
        _ if !fields.is_empty() => broken(SHAPE),
        (Some(inner @ (Value::Object(_) | Value::Array(_))), None) => calls_in_json(inner, is_tagged),
        (Some(Value::String(name)), None) if is_tagged => {
            Ok(vec![Call { name, arguments: Map::new().into() }])
        }
        (Some(Value::String(name)), Some(arguments)) if are_arguments(&arguments) => {
            Ok(vec![Call { name, arguments }])
        }
        _ => broken(SHAPE),
    }
}

/// A tool's definition has a name and `parameters` too, but those are a schema.
fn are_arguments(value: &Value) -> bool {
    let is_schema = value["type"] == "object" && value["properties"].is_object();
    value.is_object() && !is_schema || value.as_str().is_some_and(|text| text.starts_with('{'))
}
