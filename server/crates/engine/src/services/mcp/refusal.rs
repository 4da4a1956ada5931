//! Finds the MCP tools for whose schemas a provider has refused a request.

use pillion_model::Error;

use pillion_policy::mcp_names::PREFIX;

/// What stands before a tool's index, in lower case. Gemini's one `tools` entry holds all the declarations, so
/// those come first.
const INDEX_LEADS: [&str; 6] =
    ["function_declarations[", "functiondeclarations[", "tools[", "tools.", "tools/", "'tools', "];

/// `tools` are the names of the request's tools, in its order. A refusal of a schema that does not say whose it is
/// blames all MCP tools.
pub(crate) fn blamed_tools<'a>(error: &Error, tools: &[&'a str]) -> Vec<&'a str> {
    let is_of_a_schema = |message: &str| message.to_lowercase().contains("schema");
    let message = match error {
        Error::Refused { status: 400 | 422, message } => message,
        // A tool with a name such as `get_image` makes its refusal look like one of these.
        Error::Image(message) | Error::Replay(message) if is_of_a_schema(message) => message,
        _ => return Vec::new(),
    };
    let words: Vec<&str> = message.split(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c)).collect();
    let mut blamed = tools.to_vec();
    blamed.retain(|tool| tool.starts_with(PREFIX) && words.contains(tool));
    if blamed.is_empty() {
        blamed = match indexes(&message.to_lowercase()) {
            Some(indexes) => indexes.into_iter().filter_map(|index| tools.get(index).copied()).collect(),
            None if is_of_a_schema(message) => tools.to_vec(),
            None => Vec::new(),
        };
    }
    blamed.retain(|tool| tool.starts_with(PREFIX));
    blamed.dedup();
    blamed
}

fn indexes(message: &str) -> Option<Vec<usize>> {
    let number = |rest: &str| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
    let after = |lead: &str| message.split(lead).skip(1).filter_map(number).collect::<Vec<usize>>();
    INDEX_LEADS.into_iter().map(after).find(|indexes| !indexes.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_blames_by_name_by_index_or_all() {
        let tools = ["read", "mcp__a__get", "mcp__a__get_all"];
        for (message, expected) in [
            ("Invalid schema for function 'mcp__a__get_all': array schema missing items", &tools[2..]),
            ("tools.1.custom.input_schema: JSON schema is invalid", &tools[1..2]),
            ("tools[0].function_declarations[2].parameters.properties[a].items: missing field", &tools[2..]),
            ("Invalid 'tools[1].function.description': string too long", &tools[1..2]),
            ("JSON schema conversion failed: Pattern must start with '^'", &tools[1..]),
            ("tools.0.custom.input_schema: JSON schema is invalid", &[]),
            ("tools[9] is wrong", &[]),
            ("Unsupported parameter: temperature", &[]),
        ] {
            let error = Error::Refused { status: 400, message: message.to_owned() };
            assert_eq!(blamed_tools(&error, &tools), expected, "{message}");
        }
    }
}
