//! The tools that a role's file names, by Pillion's names or by those of Claude Code.

use pillion_config::{ToolNames, ToolPattern};
use pillion_policy::mcp_names::PREFIX;
use pillion_text::suggestion;

use crate::services::library::error::ToolProblem;

/// Claude Code's tools that are not simply one of Pillion's with a capital letter. Some have no counterpart.
const OTHER_NAMES: [(&str, &[&str]); 14] = [
    ("Glob LS", &["list"]),
    ("NotebookRead", &["read"]),
    ("MultiEdit NotebookEdit", &["edit"]),
    ("Bash", &["shell", "task"]),
    ("BashOutput KillBash KillShell TaskOutput TaskStop", &["task"]),
    ("WebFetch", &["fetch"]),
    ("WebSearch", &["web_search"]),
    ("TodoWrite TaskCreate TaskUpdate", &["todo"]),
    ("Task", &["agent"]),
    ("LSP", &["symbols", "diagnostics"]),
    ("AskUserQuestion", &["ask"]),
    ("ExitPlanMode", &["plan"]),
    ("ListMcpResourcesTool ReadMcpResourceTool", &[]),
    ("EnterPlanMode SlashCommand TodoRead TaskGet TaskList ToolSearch", &[]),
];

/// The names in a list, which commas or spaces part. What stands in parentheses stays with its name.
pub(super) fn split(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0_usize;
    let parts_names = move |c: char| {
        depth = (depth + usize::from(c == '(')).saturating_sub(usize::from(c == ')'));
        depth == 0 && (c == ',' || c.is_whitespace())
    };
    list.split(parts_names).filter(|name| !name.is_empty())
}

/// The patterns of Pillion's tools that one name stands for.
pub(super) fn translate(name: &str, tools: &ToolNames) -> Result<Vec<String>, ToolProblem> {
    if name.contains('(') {
        return Err(ToolProblem::HasArguments(name.to_owned()));
    }
    if let Some((_, own)) =
        OTHER_NAMES.iter().find(|(others, _)| others.split(' ').any(|other| other == name))
    {
        return Ok(own.iter().map(|name| (*name).to_owned()).collect());
    }
    let own = match name.strip_prefix(PREFIX) {
        Some(server) if !server.contains("__") && !server.ends_with('*') => format!("{name}__*"),
        Some(_) => name.to_owned(),
        None => name.to_lowercase(),
    };
    match ToolPattern::parse(&own, tools) {
        Ok(_) => Ok(vec![own]),
        Err(_) if own == "bash" => translate("Bash", tools),
        Err(_) => Err(ToolProblem::Unknown {
            name: name.to_owned(),
            suggestion: suggestion(name, tools.0.iter().copied()),
        }),
    }
}
