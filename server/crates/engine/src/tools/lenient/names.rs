//! The names that models know tools by from their training.

use pillion_policy::mcp_names::PREFIX;

use crate::tools::registry::{TOOLS, tool_names};

/// What some APIs put before a tool's name, and models then repeat.
const NAMESPACES: [&str; 6] = ["functions", "function", "tools", "tool", "default_api", "repo_browser"];

/// Names that could mean two of the tools, such as `search`, are left out.
const ALIASES: [(&str, &str); 12] = [
    ("read", "read_file view_file open_file"),
    ("list", "ls glob list_dir list_directory list_files find_files"),
    ("grep", "rg ripgrep grep_search search_file_content"),
    ("edit", "edit_file multi_edit str_replace replace search_replace"),
    ("write", "write_file write_to_file create_file"),
    ("apply_patch", "patch"),
    (
        "shell",
        "bash sh terminal run_command run_shell_command shell_command execute_command execute_bash exec_command run_terminal_cmd container.exec",
    ),
    ("todo", "todos todo_write write_todos"),
    ("repl", "python"),
    ("fetch", "web_fetch fetch_url"),
    ("web_search", "search_web"),
    ("ask", "ask_user"),
];

/// A name without its case and punctuation, in which `filePath` and `file_path` are the same.
pub(super) fn spelling(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// `server_tools` gives the full name of each MCP tool.
pub(super) fn resolve(given: &str, server_tools: impl FnOnce() -> Vec<String>) -> Option<String> {
    // gpt-oss lets the next token of its notation run into the name.
    let given = given.split("<|").next().unwrap_or_default().trim();
    let without = |namespace: &&str| given.strip_prefix(namespace)?.strip_prefix(['.', ':', '/']);
    let name = NAMESPACES.iter().find_map(without).unwrap_or(given);
    if tool_names().check(name).is_ok() {
        return Some(name.to_owned());
    }
    let wanted = spelling(name);
    let is_wanted = |name: &str| spelling(name) == wanted;
    let respelt = TOOLS.iter().map(|entry| entry.name).find(|name| is_wanted(name));
    let aliased =
        ALIASES.iter().find(|(_, aliases)| aliases.split(' ').any(is_wanted)).map(|(name, _)| *name);
    let mut meanings = server_tools();
    meanings.retain(|full| {
        let with_server = full.strip_prefix(PREFIX).unwrap_or(full);
        let alone = with_server.split_once("__").map_or(with_server, |(_, tool)| tool);
        [full, with_server, alone].into_iter().any(is_wanted)
    });
    meanings.extend(respelt.or(aliased).map(str::to_owned));
    meanings.pop().filter(|_| meanings.is_empty() && !wanted.is_empty())
}
