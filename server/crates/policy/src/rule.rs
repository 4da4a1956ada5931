//! One line of `[permissions]`: for commands, as in `shell(WORDS)`, for files, as in `read(GLOB)`, or
//! for a service, as in `fetch(HOST)`.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use pillion_text::PathStyle;
use pillion_workspace::{check_path, expand_home, fold, resolve};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::file_glob::FileGlob;
use crate::mcp_names::{PREFIX, plain_name, server_name};
use crate::service::{Service, ServiceKind};
use crate::shell::candidates::{Candidates, expands};
use crate::shell::plain;
use crate::shell::windows::built_ins::{program_name, program_path};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Rule {
    source: String,
    subject: Subject,
}

/// Why a text is not a rule.
#[derive(Debug, thiserror::Error)]
pub enum RuleError {
    #[error(
        "`{rule}` is not a rule. Write shell(COMMAND), trial(COMMAND), network(COMMAND), unsandboxed(COMMAND), \
         read(GLOB), write(GLOB), secrets(GLOB), fetch(HOST), web_search, mcp(SERVER TOOL), memory(SCOPE) or install(SOURCE)."
    )]
    Syntax { rule: String },
    #[error("`{rule}` would match nothing: give only a host, and perhaps its port.")]
    NotAHost { rule: String },
    #[error("`{rule}` would match nothing: a rule is for one command, so write one for each.")]
    SeveralCommands { rule: String },
    #[error(transparent)]
    Glob(#[from] pillion_workspace::Error),
}

#[derive(Clone, Debug)]
enum Subject {
    Shell(CommandUse, Vec<String>),
    File(FileUse, FileGlob),
    Service(ServiceKind, Vec<String>),
    /// `sandbox(landlock)`: commands may run unasked although only Landlock guards them.
    Landlock,
}

/// How far a command reaches. Each variant allows more than the one before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum CommandUse {
    /// The command runs on the proposals, and changes nothing real.
    Trial,
    #[default]
    Shell,
    Network,
    Unsandboxed,
}

impl CommandUse {
    const ALL: [Self; 4] = [Self::Trial, Self::Shell, Self::Network, Self::Unsandboxed];

    fn name(self) -> &'static str {
        match self {
            Self::Trial => "trial",
            Self::Shell => "shell",
            Self::Network => "network",
            Self::Unsandboxed => "unsandboxed",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileUse {
    Read,
    Write,
    /// A command's reading of a secret file.
    Open,
}

impl Rule {
    /// The rule that covers these words and nothing else, if one can be written.
    pub(crate) fn exactly(using: CommandUse, words: &[String]) -> Option<Rule> {
        let literal = |word: &String| {
            !word.is_empty()
                && !word.contains(|c: char| "*?[".contains(c) || c.is_whitespace())
                && pillion_text::exactly(word, 200) == *word
        };
        let rule: Rule = format!("{}({})", using.name(), words.join(" ")).parse().ok()?;
        let is_exact = matches!(&rule.subject, Subject::Shell(_, pattern) if pattern == words);
        (is_exact && words.iter().all(literal)).then_some(rule)
    }

    /// The rule that covers these words and any more.
    pub(crate) fn starting_with(words: &[String]) -> Option<Rule> {
        Self::exactly(CommandUse::Shell, words)?;
        format!("shell({} *)", words.join(" ")).parse().ok()
    }

    /// The rule that opens this very file to commands.
    pub(crate) fn opening(file: &Path) -> Option<Rule> {
        format!("secrets({})", globset::escape(&file.to_string_lossy())).parse().ok()
    }

    pub fn every_trial() -> Rule {
        Self {
            source: "trial(*)".to_owned(),
            subject: Subject::Shell(CommandUse::Trial, vec!["*".to_owned()]),
        }
    }

    pub(crate) fn landlock() -> Rule {
        Self { source: "sandbox(landlock)".to_owned(), subject: Subject::Landlock }
    }

    /// Whether the rule is about all of a project's commands, and not about a call.
    pub fn is_consent(&self) -> bool {
        matches!(self.subject, Subject::Landlock | Subject::File(FileUse::Open, _))
    }

    /// The flags that give `exec` these rules.
    pub fn as_flags(rules: &[impl ToString]) -> String {
        let flag = |rule: String| match shlex::try_quote(&rule) {
            // Only double quotes work in all of Windows' shells, and a backslash escapes nothing in cmd or PowerShell.
            _ if PathStyle::NATIVE == PathStyle::Windows => format!("--allow \"{rule}\""),
            Ok(quoted) if quoted != rule => format!("--allow {quoted}"),
            // A bare word is quoted too, so that all rules look alike. No argument can hold a NUL.
            _ => format!("--allow '{}'", rule.escape_debug()),
        };
        rules.iter().map(ToString::to_string).map(flag).collect::<Vec<_>>().join(" ")
    }

    /// The narrowest rule that covers this call, if one can be written.
    pub(crate) fn for_service(service: &Service) -> Option<Rule> {
        let pattern = match (service.kind, &service.words[..]) {
            (ServiceKind::Install, _) => return None,
            (ServiceKind::Search, _) => return service.kind.name().parse().ok(),
            (ServiceKind::Fetch, [host, _]) if service.insists.is_none() => host.clone(),
            (ServiceKind::Fetch, words) => words.join(":"),
            (_, words) => words.join(" "),
        };
        let rule: Rule = format!("{}({pattern})", service.kind.name()).parse().ok()?;
        (rule.is_literal() && rule.covers_service(service) && pillion_text::exactly(&pattern, 200) == pattern)
            .then_some(rule)
    }

    /// Whether the rule covers this call. A word that the rule leaves out matches anything.
    pub(crate) fn covers_service(&self, service: &Service) -> bool {
        let Subject::Service(kind, pattern) = &self.subject else { return false };
        let word = |at: usize| service.words.get(at).map_or("", String::as_str);
        *kind == service.kind && pattern.iter().enumerate().all(|(at, pattern)| fits(pattern, word(at)))
    }

    /// Whether the rule's first word, such as its host, has no `*`.
    pub(crate) fn is_literal(&self) -> bool {
        matches!(&self.subject, Subject::Service(_, words) if !words.iter().take(1).any(|word| word.contains('*')))
    }

    pub(crate) fn command_use(&self) -> Option<CommandUse> {
        if let Subject::Shell(using, _) = self.subject { Some(using) } else { None }
    }

    /// The one file or folder that the rule keeps from being read, if the rule names one by its whole path.
    pub(crate) fn unreadable_place(&self) -> Option<PathBuf> {
        let Subject::File(FileUse::Read, glob) = &self.subject else { return None };
        let place = glob.text().trim_end_matches("/**").trim_end_matches("/*");
        (PathStyle::NATIVE.is_rooted(place) && !place.contains(['*', '?', '[', '{'])).then(|| place.into())
    }

    pub(crate) fn covers_every_command(&self) -> bool {
        matches!(&self.subject, Subject::Shell(_, pattern) if pattern == &["*"])
    }

    /// Whether the rule covers a command with these words. Allow rules use this, so no wrapper is seen through.
    pub(crate) fn covers_words(&self, words: &[String]) -> bool {
        matches!(&self.subject, Subject::Shell(_, pattern) if all_fit(pattern, words, fits))
    }

    /// The patterns of a deny or ask rule: as it is written, and with its program's name as candidates have it.
    fn guarding_patterns(&self) -> Vec<Vec<String>> {
        let Subject::Shell(_, pattern) = &self.subject else { return Vec::new() };
        let mut named = pattern.clone();
        if let Some(program) = named.first_mut() {
            // Without its extension, `*.exe` would be every program.
            *program = if program.contains('*') {
                program.to_lowercase().replace('\\', "/")
            } else {
                program_path(program).unwrap_or_else(|| program_name(program))
            };
        }
        vec![pattern.clone(), named]
    }

    /// Whether the rule is written as exactly this command. A rule that ends in `*` never is.
    pub(crate) fn is_exactly(&self, words: &[String]) -> bool {
        let is_open_ended = words.last().is_some_and(|last| last == "*");
        matches!(&self.subject, Subject::Shell(_, pattern) if pattern == words && !is_open_ended)
    }

    /// Whether each of these words is among the rule's own, as often as it is given. A lone `*` is no word.
    pub(crate) fn spells_out(&self, words: &[String]) -> bool {
        let Subject::Shell(_, pattern) = &self.subject else { return false };
        let count = |words: &[String], word: &String| words.iter().filter(|other| *other == word).count();
        words.iter().all(|word| word != "*" && count(pattern, word) >= count(words, word))
    }

    /// Whether the rule covers any command that a line might run, however it is wrapped. Deny and ask rules use this.
    pub(crate) fn catches(&self, candidates: &Candidates) -> bool {
        // Other agents write `git push:*` for any arguments, and a guard must not miss for that.
        let spaced =
            self.source.strip_suffix(":*)").and_then(|start| format!("{start} *)").parse::<Self>().ok());
        let covers = |pattern: Vec<String>| {
            let in_lower_case = Vec::from_iter(pattern.iter().map(|word| word.to_lowercase()));
            candidates.commands.iter().any(|words| all_fit(&pattern, words, fits_alike))
                || candidates.caseless.iter().any(|words| all_fit(&in_lower_case, words, fits_alike))
        };
        self.covers_every_command()
            || [self].into_iter().chain(&spaced).flat_map(Self::guarding_patterns).any(covers)
    }

    /// Whether a command fits the rule up to a word that the shell has yet to expand.
    pub(crate) fn might_catch(&self, candidates: &Candidates) -> bool {
        self.guarding_patterns().iter().any(|pattern| {
            candidates.commands.iter().chain(&candidates.caseless).any(|words| {
                let first_misfit =
                    pattern.iter().zip(words).find(|(pattern, word)| !fits_alike(pattern, word));
                first_misfit.is_some_and(|(_, word)| expands(word))
            })
        })
    }

    /// Whether the rule covers this use of a file. A rule for a folder covers what is in it.
    pub(crate) fn covers_file(&self, using: FileUse, path: &Path, root: &Path) -> bool {
        matches!(&self.subject, Subject::File(covered, glob) if *covered == using && glob.covers(path, root))
    }

    /// `covers_file`, for any spelling of the file's name. Deny and ask rules use this.
    pub(crate) fn catches_file(&self, using: FileUse, path: &Path, root: &Path) -> bool {
        matches!(&self.subject, Subject::File(covered, glob) if *covered == using && glob.catches(path, root))
    }
}

/// Splits a rule's pattern into words as a command is split. `None` if it holds more than one command.
fn words(pattern: &str) -> Option<Vec<String>> {
    match plain::commands(pattern).as_deref() {
        Some([words]) => Some(words.clone()),
        Some(_) => None,
        None => Some(pattern.split_whitespace().map(str::to_owned).collect()),
    }
}

fn mcp_words<'a>(mut words: impl Iterator<Item = &'a str>) -> Vec<String> {
    words.next().map(server_name).into_iter().chain(words.map(plain_name)).collect()
}

/// A host and perhaps its port, spelt as a URL has them.
fn host_words(pattern: &str) -> Option<Vec<String>> {
    let place = pattern.split_once("://").map_or(pattern, |(_, rest)| rest).trim_end_matches('/');
    let place = place.strip_prefix("domain:").unwrap_or(place);
    let (host, port) = match place.rsplit_once(':').filter(|_| !place.ends_with(']')) {
        Some((host, port)) => (host, Some(port).filter(|port| *port == "*" || port.parse::<u16>().is_ok())?),
        None => (place, "*"),
    };
    let host = url::Host::parse(host.trim_end_matches('.')).ok()?;
    Some(vec![host.to_string(), port.to_owned()])
}

/// Files are judged by their real paths, so the fixed start of a glob must be one too.
fn with_links_resolved(glob: &Path) -> PathBuf {
    let glob = PathBuf::from(&*PathStyle::NATIVE.plain(&glob.to_string_lossy()));
    let fixed = glob.iter().take_while(|part| !part.to_string_lossy().contains(['*', '?', '[', '{'])).count();
    let start: PathBuf = glob.iter().take(fixed).collect();
    // A rule for a network share that is out of reach must still hold once the user opens it.
    let mut resolved = Some(resolve(&start)).filter(|real| check_path(real).is_ok()).unwrap_or(start);
    resolved.extend(glob.iter().skip(fixed));
    resolved
}

/// Whether a command's words match a rule's. A last `*` stands for any further words.
fn all_fit(pattern: &[String], words: &[String], fits: fn(&str, &str) -> bool) -> bool {
    let (pattern, words) = match pattern.split_last() {
        Some((last, fixed)) if last == "*" => (fixed, &words[..fixed.len().min(words.len())]),
        _ => (pattern, words),
    };
    pattern.len() == words.len() && pattern.iter().zip(words).all(|(pattern, word)| fits(pattern, word))
}

/// Whether a word matches a pattern, in which `*` stands for any characters.
fn fits(pattern: &str, word: &str) -> bool {
    let mut parts = pattern.split('*');
    let Some(mut rest) = word.strip_prefix(parts.next().unwrap_or_default()) else { return false };
    let Some(last) = parts.next_back() else { return rest.is_empty() };
    for part in parts {
        let Some((_, after)) = rest.split_once(part) else { return false };
        rest = after;
    }
    rest.ends_with(last)
}

/// `fits`, for any spelling of a word that may name a program or a file. An option keeps its case, since `-d` is not `-D`.
fn fits_alike(pattern: &str, word: &str) -> bool {
    fits(pattern, word) || !word.starts_with('-') && fits(&fold(pattern), &fold(word))
}

impl FromStr for Rule {
    type Err = RuleError;

    fn from_str(source: &str) -> Result<Self, RuleError> {
        let source = source.trim();
        let wrong = || RuleError::Syntax { rule: source.to_owned() };
        let (tool, pattern) = match source.split_once('(') {
            Some((tool, rest)) => (tool.trim(), rest.strip_suffix(')').ok_or_else(wrong)?.trim()),
            None => (source, "*"),
        };
        let file = |using| {
            let pattern = PathStyle::NATIVE.slashed(pattern);
            let pattern = expand_home(Path::new(pattern.trim_start_matches("./").trim_end_matches('/')));
            let pattern = if pattern.is_absolute() { with_links_resolved(&pattern) } else { pattern };
            let glob = FileGlob::new(&pattern.to_string_lossy())?;
            Ok::<_, RuleError>(Subject::File(using, glob))
        };
        let subject = match tool {
            _ if pattern.is_empty() => return Err(wrong()),
            "read" => file(FileUse::Read)?,
            "write" | "edit" => file(FileUse::Write)?,
            "secrets" => file(FileUse::Open)?,
            "sandbox" if pattern == "landlock" => return Ok(Self::landlock()),
            "fetch" => Subject::Service(
                ServiceKind::Fetch,
                host_words(pattern).ok_or_else(|| RuleError::NotAHost { rule: source.to_owned() })?,
            ),
            "mcp" => Subject::Service(ServiceKind::Mcp, mcp_words(pattern.split_whitespace())),
            _ if let Some(kind) = ServiceKind::ALL.into_iter().find(|kind| kind.name() == tool) => {
                Subject::Service(kind, pattern.split_whitespace().map(str::to_owned).collect())
            }
            // As the model names it, and other agents' rules do.
            _ if let Some(name) = tool.strip_prefix(PREFIX).filter(|_| pattern == "*") => {
                Subject::Service(ServiceKind::Mcp, mcp_words(name.splitn(2, "__")))
            }
            _ => Subject::Shell(
                CommandUse::ALL.into_iter().find(|using| using.name() == tool).ok_or_else(wrong)?,
                words(pattern).ok_or_else(|| RuleError::SeveralCommands { rule: source.to_owned() })?,
            ),
        };
        Ok(Self { source: source.to_owned(), subject })
    }
}

impl TryFrom<String> for Rule {
    type Error = RuleError;

    fn try_from(source: String) -> Result<Self, RuleError> {
        source.parse()
    }
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

impl std::fmt::Display for Rule {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.source)
    }
}
