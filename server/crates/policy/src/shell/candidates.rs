//! Finds everything that a command line might run, for deny and ask rules to be matched against.

use pillion_protocol::ShellKind;
use tree_sitter::{Node, Parser, Tree};

use super::plain;
use super::windows::built_ins::{as_unix, program_name, program_path, spellings};
use super::windows::nested::{Nested, nested};
use super::windows::{self, Step};

/// Programs that run their arguments as a command.
pub(crate) const WRAPPERS: &str =
    "builtin command coproc doas env exec nice nohup setsid stdbuf sudo time timeout watch xargs";
/// The commands of cmd that run some of their arguments as a command.
const WRAPPERS_IN_CMD: &str = "call for if start";
pub(crate) const SHELLS: &str = "bash dash ksh sh zsh";
pub(crate) const MOST_NESTING: u8 = 3;
/// Each wrapper and each substitution repeats what is inside it, so nesting multiplies the text.
const MOST_BYTES: usize = 2 << 20;
pub(crate) const DEEPEST_SYNTAX: usize = 200;

#[derive(Debug, Default)]
pub struct Candidates {
    /// The command line as it was given.
    pub line: String,
    pub shell: ShellKind,
    /// The words of each simple command: as written, under the program's bare name, behind a wrapper, or
    /// in a substitution or script. Expansions stay as they were written. A file command of PowerShell or cmd is also
    /// listed as Unix spells it.
    pub commands: Vec<Vec<String>>,
    /// The own commands of PowerShell and cmd, in which case means nothing: in lower case, and under each of their names.
    pub caseless: Vec<Vec<String>>,
    /// The files that output is sent to.
    pub redirects: Vec<String>,
    /// The line may run something that `commands` does not list.
    pub is_incomplete: bool,
    /// How much text has been read so far, to be held under `MOST_BYTES`.
    bytes: usize,
}

pub(crate) fn is_one_of(names: &str, program: &str) -> bool {
    names.split(' ').any(|name| name == program)
}

/// Whether the shell could turn this word into another.
pub(crate) fn expands(word: &str) -> bool {
    word.contains(['$', '`', '{'])
}

impl Candidates {
    /// What a line of bash might run.
    pub fn of(line: &str) -> Self {
        Self::in_shell(ShellKind::Bash, line)
    }

    pub fn in_shell(shell: ShellKind, line: &str) -> Self {
        let mut candidates = Self { line: line.to_owned(), shell, ..Self::default() };
        candidates.read_in(shell, line, 0);
        candidates
    }

    fn read(&mut self, line: &str, depth: u8) {
        self.read_in(ShellKind::Bash, line, depth);
    }

    fn read_in(&mut self, shell: ShellKind, line: &str, depth: u8) {
        if depth > MOST_NESTING || !self.count_bytes(line.len()) {
            self.is_incomplete = true;
            return;
        }
        let Some(found) = windows::steps(shell, line) else {
            let commands = plain::commands(line).unwrap_or_else(|| self.parse(line));
            return commands.into_iter().for_each(|words| self.add(shell, words, depth));
        };
        self.is_incomplete |= found.is_incomplete;
        for step in found.steps {
            match step {
                Step::Command(words) => self.add(shell, words, depth),
                Step::Redirect { file, .. } => self.redirects.push(file),
            }
        }
    }

    fn read_nested(&mut self, Nested { shell, words, is_unclear }: Nested<'_>, depth: u8) {
        self.is_incomplete |= is_unclear;
        self.read_in(shell, &words.join(" "), depth);
        // The quotes around a program's path are gone, so its spaces would split it.
        if words.len() > 1 && words[0].contains(' ') && depth <= MOST_NESTING {
            self.add(shell, words.into_iter().map(str::to_owned).collect(), depth);
        }
    }

    /// Counts these bytes as read, and returns whether the total is still within the limit.
    fn count_bytes(&mut self, bytes: usize) -> bool {
        self.bytes += bytes;
        self.is_incomplete |= self.bytes > MOST_BYTES;
        self.bytes <= MOST_BYTES
    }

    fn parse(&mut self, line: &str) -> Vec<Vec<String>> {
        let tree = syntax_of(line);
        let mut nodes: Vec<_> = tree.iter().map(|tree| (tree.root_node(), 0)).collect();
        self.is_incomplete |= nodes.iter().all(|(root, _)| root.has_error()) || splits_otherwise(line);
        let mut commands = Vec::new();
        while let Some((node, depth)) = nodes.pop() {
            match node.kind() {
                _ if depth > DEEPEST_SYNTAX => {
                    self.is_incomplete = true;
                    continue;
                }
                "command" if self.count_bytes(node.byte_range().len()) => commands.push(words(node, line)),
                "file_redirect" if line[node.byte_range()].contains('>') => self
                    .redirects
                    .extend(node.child_by_field_name("destination").map(|file| unquoted(file, line))),
                "heredoc_body" => {
                    self.is_incomplete |=
                        line[node.byte_range()].contains('`') && !is_quoted_heredoc(node, line)
                }
                _ => {}
            }
            nodes.extend(children(node).into_iter().map(|child| (child, depth + 1)));
        }
        commands
    }

    fn add(&mut self, shell: ShellKind, words: Vec<String>, depth: u8) {
        let Some(first) = words.first() else { return };
        self.is_incomplete |= expands(first) || (first != "[" && first.contains(['*', '?', '[']));
        let action = words.iter().position(|word| is_one_of("-exec -execdir -ok -okdir", word));
        let first_name = program_name(first);
        let may_start = |at: &usize| match (*at, first_name.as_str()) {
            (0, _) => true,
            (_, "command") => !is_one_of("-v -V", &words[1]),
            (_, "find") => action.is_some_and(|action| action < *at),
            (_, first) => {
                is_one_of(WRAPPERS, first) || shell == ShellKind::Cmd && is_one_of(WRAPPERS_IN_CMD, first)
            }
        };
        let starts: Vec<_> = (0..words.len()).filter(may_start).collect();
        let bytes = words.iter().map(|word| word.len() + 1).sum();
        for start in starts {
            if start > 0 && !self.count_bytes(bytes) {
                break;
            }
            let program = program_name(&words[start]);
            let arguments = &words[start + 1..];
            let has_flag =
                |word: &String, flag| word.starts_with('-') && !word.starts_with("--") && word.contains(flag);
            let reads_input = |word: &String| word.starts_with("/dev/") || word.starts_with("<(");
            match program.as_str() {
                "git" => self
                    .commands
                    .push([std::slice::from_ref(&program), after_git_options(arguments)].concat()),
                "eval" => self.read(&arguments.join(" "), depth + 1),
                "trap" => arguments.iter().for_each(|script| self.read(script, depth + 1)),
                "env" => self.is_incomplete |= arguments.iter().take(2).any(|word| has_flag(word, 'S')),
                "source" | "." if start == 0 => self.is_incomplete |= arguments.iter().any(reads_input),
                shell if is_one_of(SHELLS, shell) => {
                    match arguments.iter().position(|word| has_flag(word, 'c')) {
                        Some(flag) => {
                            arguments[flag + 1..].iter().for_each(|script| self.read(script, depth + 1))
                        }
                        // Without a file, a shell runs whatever is piped into it.
                        None => {
                            let mut rest = arguments
                                .iter()
                                .skip_while(|word| is_one_of("-e -u -x -n -v -eu -ex -eux", word));
                            let is_no_file = |word: &String| {
                                word.starts_with('-') && word != "--version" || reads_input(word)
                            };
                            self.is_incomplete |= rest.next().is_none_or(is_no_file)
                        }
                    }
                }
                // Behind a wrapper, any word is tried as a program, such as the last of `time go test ./cmd`.
                _ if let Some(script) = nested(&program, arguments, shell)
                    && (start == 0 || program != "cmd" || !script.words.is_empty()) =>
                {
                    self.read_nested(script, depth + 1);
                }
                _ => {}
            }
            if shell != ShellKind::Bash {
                self.commands.extend(as_unix(&words[start..], shell));
                self.caseless.extend(spellings(&words[start..]));
            }
            let file_name = words[start].rsplit(['/', '\\']).next().unwrap_or_default().to_lowercase();
            self.commands.extend(program_path(&words[start]).map(|path| [&[path], arguments].concat()));
            if file_name != program {
                self.commands.push([&[file_name], arguments].concat());
            }
            self.commands.push([&[program], arguments].concat());
        }
        self.commands.push(words);
    }
}

pub(crate) fn syntax_of(line: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("the grammar fits the library");
    parser.parse(line, None)
}

/// Git's arguments from the subcommand on, such as `push` in `git -C sub --no-pager push`.
fn after_git_options(mut arguments: &[String]) -> &[String] {
    while let Some(option) = arguments.first().filter(|word| word.starts_with('-')) {
        let has_value = is_one_of("-C -c --git-dir --work-tree --namespace", option);
        arguments = arguments.get(1 + usize::from(has_value)..).unwrap_or_default();
    }
    arguments
}

/// The places where the grammar is known to split words or lines otherwise than bash does.
fn splits_otherwise(line: &str) -> bool {
    let joins_words = line.match_indices("\\\n").any(|(at, _)| !line[..at].ends_with([' ', '\t']));
    let swallows_newline =
        line.lines().any(|line| line.trim_end().ends_with("==") || line.trim_end().ends_with("=~"));
    let odd = ["\n\\", "\\ #", "\\\t"].iter().any(|text| line.contains(text));
    joins_words
        || swallows_newline
        || odd
        || line.contains(|c: char| c.is_control() && c != '\n' && c != '\t')
}

fn is_quoted_heredoc(body: Node<'_>, line: &str) -> bool {
    let parts = body.parent().map(children).unwrap_or_default();
    parts.iter().any(|part| part.kind() == "heredoc_start" && line[part.byte_range()].contains(['\'', '"']))
}

pub(crate) fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).collect()
}

pub(crate) fn words(command: Node<'_>, line: &str) -> Vec<String> {
    let mut parts = children(command);
    parts.retain(|node| node.kind() != "variable_assignment" && !node.kind().ends_with("redirect"));
    // The grammar hands the arguments that follow a redirect to the redirect.
    let redirects = command.parent().filter(|parent| parent.kind() == "redirected_statement").map(children);
    for redirect in redirects.unwrap_or_default() {
        parts.extend(redirect.children_by_field_name("destination", &mut redirect.walk()).skip(1));
    }
    parts.into_iter().map(|node| unquoted(node, line)).collect()
}

pub(crate) fn unquoted(node: Node<'_>, line: &str) -> String {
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
