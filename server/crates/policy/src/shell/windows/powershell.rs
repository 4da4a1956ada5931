//! Finds as much as it can of what a line of PowerShell runs.

use super::steps::{Pending, Step, Steps, next};

/// Stands for the value of a bracket or a block in the command around it.
const VALUE: &str = "$()";
const DEEPEST_BRACKETS: usize = 200;
/// The keywords that a pipeline may follow directly.
const BEFORE_PIPELINES: [&str; 3] = ["return", "throw", "exit"];

#[derive(Default)]
struct Statement {
    command: Pending,
    /// The statement starts with `&` or `.`, so its first word names a program even if it is a string or a variable.
    is_call: bool,
    /// The positions of the words that start with a quote.
    strings: Vec<usize>,
}

#[derive(Default)]
struct Reader {
    found: Steps,
    current: Statement,
    /// The statements whose brackets are open.
    outer: Vec<Statement>,
    has_several_lines: bool,
}

pub(crate) fn read(line: &str) -> Steps {
    let line: String = line.chars().map(as_ascii).collect();
    let mut reader = Reader { has_several_lines: line.trim().contains(['\r', '\n']), ..Reader::default() };
    // A block comment, a table and the sign to stop parsing each change how the text after them is split.
    reader.found.is_incomplete = ["<#", "@{", "--%"].iter().any(|sign| line.contains(sign))
        || line.contains(|c: char| c.is_control() && !c.is_ascii_whitespace());
    let mut rest = line.as_str();
    while let Some(character) = next(&mut rest) {
        reader.take(character, &mut rest);
    }
    reader.found.is_incomplete |= !reader.outer.is_empty();
    while !reader.outer.is_empty() {
        reader.close_bracket(')');
    }
    reader.end_statement();
    reader.found
}

/// PowerShell takes typographic quotes and dashes for the plain ones.
fn as_ascii(character: char) -> char {
    match character {
        '\u{2018}'..='\u{201B}' => '\'',
        '\u{201C}'..='\u{201E}' => '"',
        '\u{2013}'..='\u{2015}' => '-',
        other => other,
    }
}

impl Reader {
    fn take(&mut self, character: char, rest: &mut &str) {
        let command = &mut self.current.command;
        let starts_word = command.word.is_none();
        let starts_value =
            command.word.as_ref().is_none_or(|word| word.starts_with('$') && word.ends_with('='));
        match character {
            '`' => self.read_escape(rest, false),
            '\'' | '"' => self.read_string(character, rest),
            '@' if starts_value && rest.starts_with(['\'', '"']) => self.read_here_string(rest),
            // `@name` spreads a variable over several arguments.
            '@' if starts_word => command.push('$'),
            '#' if starts_word => *rest = &rest[rest.find(['\r', '\n']).unwrap_or(rest.len())..],
            '#' => {
                // After a value such as `(1)` this starts a comment, so a quote in it must not hide the next line.
                self.found.is_incomplete |= self.has_several_lines;
                command.push('#');
            }
            '&' if rest.starts_with('&') => {
                next(rest);
                self.end_statement();
            }
            // This `&` calls what follows it, or ends a background job.
            '&' => {
                self.end_statement();
                self.current.is_call = true;
            }
            '.' if command.is_empty()
                && rest.starts_with(|c: char| c.is_whitespace() || "$('\"".contains(c)) =>
            {
                self.current.is_call = true;
            }
            ';' | '|' | '\n' | '\r' => self.end_statement(),
            '(' | '{' => self.open_bracket(character),
            ')' | '}' => self.close_bracket(character),
            '<' | '>' => *rest = command.start_redirect(character, rest, &mut self.found),
            // A program gets the items of a list as separate arguments.
            ',' => command.end_word(&mut self.found),
            _ if character.is_whitespace() => command.end_word(&mut self.found),
            _ => command.push(character),
        }
    }

    fn read_escape(&mut self, rest: &mut &str, is_in_string: bool) {
        match next(rest) {
            Some(end @ ('\r' | '\n')) if !is_in_string => {
                if end == '\r' {
                    *rest = rest.strip_prefix('\n').unwrap_or(rest);
                }
                self.current.command.end_word(&mut self.found);
            }
            Some(escaped) => {
                // `u{70}` is any character, and `n` starts a new line of a script that is passed on.
                self.found.is_incomplete |= escaped == 'u';
                self.current.command.push(match escaped {
                    'n' | 'r' => '\n',
                    't' => '\t',
                    other => other,
                });
            }
            None => {}
        }
    }

    fn start_string(&mut self) {
        let Statement { command, strings, .. } = &mut self.current;
        if command.word.is_none() && command.redirect.is_none() {
            strings.push(command.words.len());
        }
        command.word.get_or_insert_default();
    }

    fn read_string(&mut self, quote: char, rest: &mut &str) {
        let starts_word = self.current.command.word.is_none();
        self.start_string();
        while let Some(character) = next(rest) {
            match character {
                _ if character == quote && rest.starts_with(quote) => {
                    next(rest);
                    self.current.command.push(quote);
                }
                _ if character == quote => {
                    // Text right after a leading string is another argument, or a member of the string.
                    let ends_word = |c: char| c.is_whitespace() || ";|&,)}".contains(c);
                    self.found.is_incomplete |=
                        starts_word && !rest.is_empty() && !rest.starts_with(ends_word);
                    return;
                }
                '`' if quote == '"' => self.read_escape(rest, true),
                _ => {
                    self.found.is_incomplete |= quote == '"' && character == '$' && rest.starts_with('(');
                    self.current.command.push(character);
                }
            }
        }
        self.found.is_incomplete = true;
    }

    fn read_here_string(&mut self, rest: &mut &str) {
        let Some(quote) = next(rest) else { return };
        let end = format!("{quote}@");
        let at = rest.match_indices(&end).map(|(at, _)| at).find(|at| rest[..*at].ends_with(['\r', '\n']));
        let text = &rest[..at.unwrap_or(rest.len())];
        self.found.is_incomplete |= at.is_none() || quote == '"' && text.contains("$(");
        self.start_string();
        self.current.command.word.get_or_insert_default().push_str(text);
        *rest = at.map_or("", |at| &rest[at + end.len()..]);
    }

    fn open_bracket(&mut self, bracket: char) {
        let command = &mut self.current.command;
        let word = command.word.as_deref().unwrap_or_default();
        // A method can start anything, and `${…}` can name a file or a function.
        self.found.is_incomplete |= word.contains(['.', ':']) || bracket == '{' && word.ends_with('$');
        if !word.ends_with(['$', '=']) {
            command.end_word(&mut self.found);
        }
        command.word.get_or_insert_default().push_str(VALUE);
        if self.outer.len() < DEEPEST_BRACKETS {
            self.outer.push(std::mem::take(&mut self.current));
        } else {
            self.found.is_incomplete = true;
        }
    }

    fn close_bracket(&mut self, bracket: char) {
        self.end_statement();
        match self.outer.pop() {
            Some(outer) => self.current = outer,
            None => self.found.is_incomplete = true,
        }
        // A statement may follow a block with no `;`, as in `if ($a) { b } git push`.
        match self.current.command.words.first() {
            Some(first) if has_blocks(first) && !self.current.is_call => self.current = Statement::default(),
            first if bracket == '}' && first.is_none_or(|first| is_expression(first)) => self.end_statement(),
            _ => {}
        }
    }

    fn end_statement(&mut self) {
        self.current.command.end_word(&mut self.found);
        let Statement { command: Pending { mut words, .. }, mut is_call, strings } =
            std::mem::take(&mut self.current);
        let mut start = 0;
        while let Some(first) = words.get(start).filter(|_| !is_call) {
            let is_string = strings.binary_search(&start).is_ok();
            if !is_string && BEFORE_PIPELINES.iter().any(|keyword| first.eq_ignore_ascii_case(keyword)) {
                start += 1;
            } else if !is_string && first == "." {
                start += 1;
                is_call = true;
            } else if is_string || is_expression(first) {
                // An expression runs nothing by itself, but a command may follow its `=` or `in`.
                self.found.is_incomplete |= !is_string && may_redefine_commands(first);
                let is_operator = |at: &usize| {
                    strings.binary_search(at).is_err()
                        && (words[*at].contains('=') || words[*at].eq_ignore_ascii_case("in"))
                };
                let Some(operator) = (start..words.len()).find(is_operator) else { return };
                let value = words[operator].rsplit_once('=').map_or("", |(_, value)| value).to_owned();
                start = operator + usize::from(value.is_empty());
                words[operator] = value;
            } else {
                break;
            }
        }
        words.drain(..start.min(words.len()));
        if !words.is_empty() {
            self.found.steps.push(Step::Command(words));
        }
    }
}

/// Whether a statement that starts with this word consists of brackets and blocks.
fn has_blocks(word: &str) -> bool {
    let keywords = "begin catch clean data do dynamicparam else elseif end filter finally for foreach function if param process \
        switch trap try until while";
    // A loop may have a label, as in `:outer`.
    word.starts_with(':') || keywords.split(' ').any(|keyword| word.eq_ignore_ascii_case(keyword))
}

fn is_expression(word: &str) -> bool {
    word.starts_with(['$', '[', '!', '-', '+']) || word.chars().all(|c| c.is_ascii_digit() || c == '.')
}

/// Whether an expression starts with a type, or with a variable on a drive such as `alias:` or `function:`.
fn may_redefine_commands(word: &str) -> bool {
    let name = word.split('=').next().unwrap_or_default().to_ascii_lowercase();
    name.starts_with('[') || name.contains(':') && !name.starts_with("$env:")
}
