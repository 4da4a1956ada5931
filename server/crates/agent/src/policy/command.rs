//! Finds the simple commands in a shell command line, so that rules match what would really run.

use tree_sitter::{Node, Parser};

/// Programs that run their arguments as a command.
const WRAPPERS: [&str; 14] = [
    "builtin", "command", "doas", "env", "exec", "find", "nice", "nohup", "setsid", "stdbuf", "sudo", "time",
    "timeout", "xargs",
];
/// Programs that run their arguments as a script.
const SHELLS: [&str; 5] = ["bash", "dash", "eval", "sh", "zsh"];
/// Syntax that runs nothing and writes nothing by itself.
const PLAIN: [&str; 13] = [
    "program",
    "list",
    "pipeline",
    "command",
    "command_name",
    "word",
    "number",
    "string",
    "string_content",
    "raw_string",
    "concatenation",
    "comment",
    "redirected_statement",
];
const HARMLESS_REDIRECTS: [&str; 6] = ["2>&1", "1>&2", ">&2", ">/dev/null", "2>/dev/null", "&>/dev/null"];
const MOST_NESTING: u8 = 3;
const MOST_WRAPPED_WORDS: usize = 32;

#[derive(Debug, Default)]
pub(super) struct Parsed {
    /// The words of every simple command, substitutions included.
    pub commands: Vec<Vec<String>>,
    /// What those might run in turn: without a program's folder, behind a wrapper, or in a script.
    pub unwrapped: Vec<Vec<String>>,
    /// The line does nothing but run `commands`: no redirect, variable, substitution or loop.
    pub plain: bool,
    /// It may run something that is not listed.
    pub obscure: bool,
}

impl Parsed {
    pub fn new(line: &str) -> Self {
        Self::nested(line, 0)
    }

    fn nested(line: &str, depth: u8) -> Self {
        let mut parser = Parser::new();
        let ready = parser.set_language(&tree_sitter_bash::LANGUAGE.into()).is_ok() && depth <= MOST_NESTING;
        let Some(tree) = ready.then(|| parser.parse(line, None)).flatten() else {
            return Self { obscure: true, ..Self::default() };
        };
        // The grammar takes a carriage return or an escaped newline for a space, and bash does not.
        let obscure = tree.root_node().has_error() || line.contains('\r') || joins_words(line);
        let mut parsed = Self { plain: true, obscure, ..Self::default() };
        let mut nodes = vec![tree.root_node()];
        while let Some(node) = nodes.pop() {
            let text = &line[node.byte_range()];
            if node.kind() == "file_redirect" && HARMLESS_REDIRECTS.contains(&&*text.replace("> ", ">")) {
                continue;
            }
            parsed.plain &= PLAIN.contains(&node.kind());
            if node.kind() == "command" {
                parsed.add(node, line, depth);
            }
            nodes.extend(children(node).into_iter().rev());
        }
        parsed.plain &= !parsed.obscure && !parsed.commands.is_empty();
        parsed
    }

    fn add(&mut self, command: Node<'_>, line: &str, depth: u8) {
        let is_word =
            |node: &Node<'_>| node.kind() != "variable_assignment" && !node.kind().ends_with("redirect");
        let words: Vec<String> =
            children(command).iter().filter(|node| is_word(node)).map(|node| unquoted(*node, line)).collect();
        let Some(first) = words.first() else { return };
        let program = |word: &str| word.rsplit('/').next().unwrap_or(word).to_owned();
        self.obscure |= first != "[" && first.contains(['$', '`', '*', '?', '[', '{']);
        let starts =
            if WRAPPERS.contains(&&*program(first)) { words.len().min(MOST_WRAPPED_WORDS) } else { 1 };
        for start in 0..starts {
            let (program, arguments) = (program(&words[start]), &words[start + 1..]);
            if SHELLS.contains(&&*program) {
                let script: Vec<&str> =
                    arguments.iter().map(String::as_str).skip_while(|word| word.starts_with('-')).collect();
                // With no script, a shell runs whatever is piped into it.
                self.obscure |= script.is_empty();
                let inner = Self::nested(&script.join(" "), depth + 1);
                self.obscure |= inner.obscure;
                self.unwrapped.extend(inner.commands.into_iter().chain(inner.unwrapped));
            }
            self.unwrapped.push([&[program], arguments].concat());
        }
        self.commands.push(words);
    }
}

fn joins_words(line: &str) -> bool {
    line.match_indices("\\\n").any(|(at, _)| !line[..at].ends_with([' ', '\t']))
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).collect()
}

/// A word without its quotes. Expansions stay as they were written.
fn unquoted(node: Node<'_>, line: &str) -> String {
    let text = &line[node.byte_range()];
    match node.kind() {
        "command_name" | "concatenation" => {
            node.children(&mut node.walk()).map(|part| unquoted(part, line)).collect()
        }
        "string" | "raw_string" => text.get(1..text.len().saturating_sub(1)).unwrap_or(text).to_owned(),
        "word" => text.replace("\\\\", "\0").replace('\\', "").replace('\0', "\\"),
        _ => text.to_owned(),
    }
}
