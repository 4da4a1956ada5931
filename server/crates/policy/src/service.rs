//! A call that is neither about a file nor a command: the web, an MCP server, the memory, or installing a skill.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ServiceKind {
    Fetch,
    Search,
    Mcp,
    Memory,
    Install,
}

impl ServiceKind {
    pub(crate) const ALL: [Self; 5] = [Self::Fetch, Self::Search, Self::Mcp, Self::Memory, Self::Install];

    /// The name by which a rule refers to this kind.
    pub(crate) fn name(self) -> &'static str {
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
    /// Runs a tool whose server declares that it changes nothing.
    Query,
}

#[derive(Clone, Debug)]
pub struct Service {
    pub kind: ServiceKind,
    pub effect: Effect,
    /// The words that a rule is matched against, the widest first: a host and its port, or a server and its tool.
    pub words: Vec<String>,
    /// If set, why the call asks in every mode. Only an allow rule without a wildcard stops that.
    pub insists: Option<&'static str>,
    /// The whole of what is asked for, such as the URL.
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
