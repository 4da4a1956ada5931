//! Judges what is neither a file nor a command: the web, an MCP server, the memory, a skill's installation.

use pillion_protocol::Mode;
use pillion_store::record::Decider;

use super::{Ask, BY_MODE, Policy, Rule, Verdict, ask, forbidden_by, forbidden_in_plan};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ServiceKind {
    Fetch,
    Search,
    Mcp,
    Memory,
    Install,
}

impl ServiceKind {
    pub(super) const ALL: [Self; 5] = [Self::Fetch, Self::Search, Self::Mcp, Self::Memory, Self::Install];

    /// In a rule.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Fetch => "fetch",
            Self::Search => "web_search",
            Self::Mcp => "mcp",
            Self::Memory => "memory",
            Self::Install => "install",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Network,
    Write,
    Execute,
    /// The same, by one who says that it changes nothing.
    Query,
}

#[derive(Clone, Debug)]
pub struct Service {
    pub kind: ServiceKind,
    pub effect: Effect,
    /// What a rule names, from the widest on: a host and its port, a server and its tool.
    pub words: Vec<String>,
    /// Why it asks in every mode, unless a rule allows it by its very name.
    pub insists: Option<&'static str>,
    /// All that is asked for, such as the URL.
    pub subject: String,
    /// How many redirects have led here.
    pub hops: u8,
    /// The model has chosen the host itself, and could send it what it has read.
    pub is_unnamed_host: bool,
}

impl Service {
    pub fn new(kind: ServiceKind, effect: Effect, words: &[&str], subject: String) -> Self {
        let words = words.iter().map(ToString::to_string).collect();
        Self { kind, effect, words, insists: None, subject, hops: 0, is_unnamed_host: false }
    }

    /// Whether a text names the host of this fetch, as a whole word or in a URL.
    pub fn is_named_in(&self, text: &str) -> bool {
        let without_www = |host: &str| host.to_lowercase().trim_start_matches("www.").to_owned();
        let host = without_www(self.words.first().map_or("", String::as_str));
        let mut words = text.split(|c: char| !c.is_alphanumeric() && !".-_".contains(c));
        words.any(|word| without_www(word.trim_end_matches('.')) == host)
    }
}

impl Policy<'_> {
    pub(super) fn service(&self, service: &Service) -> Verdict {
        let covers = |rule: &&Rule| rule.covers_service(service);
        let allows = |rule: &&Rule| covers(rule) && (service.insists.is_none() || rule.is_literal());
        let runs = match service.effect {
            _ if service.is_unnamed_host => self.mode == Mode::FullAuto,
            Effect::Network | Effect::Write => self.mode >= Mode::AutoEdit,
            Effect::Execute | Effect::Query => self.mode == Mode::FullAuto,
        };
        if let Some(rule) = self.permissions.deny.iter().find(covers) {
            forbidden_by(rule)
        } else if self.mode == Mode::Plan && matches!(service.effect, Effect::Write | Effect::Execute) {
            forbidden_in_plan()
        } else if self.permissions.ask.iter().any(|rule| covers(&rule)) {
            ask("an ask rule covers it")
        } else if let Some(rule) = self.permissions.allow.iter().find(allows) {
            Verdict::Run(Decider::Rule, Some(rule.to_string()))
        } else if runs && service.insists.is_none() {
            BY_MODE
        } else {
            let unnamed = service.is_unnamed_host.then_some("a host that you did not name");
            Verdict::Ask(Ask {
                why: service.insists.or(unnamed).into_iter().collect(),
                always: Rule::for_service(service).into_iter().collect(),
                is_open_to_reviewer: service.insists.is_none(),
                ..Ask::default()
            })
        }
    }
}
