//! Which protection commands really have.

use pillion_config::Config;
use pillion_policy::Level;
use pillion_process::SandboxKind;
use pillion_text::one_line;

#[derive(Clone, Debug, PartialEq)]
pub enum Protection {
    /// The full sandbox of Linux.
    Namespaces,
    /// The fallback on Linux. It holds why the full sandbox does not work, unless the settings chose Landlock.
    Landlock(Option<String>),
    /// The sandbox of macOS.
    Seatbelt,
    /// Only what the user's own `sandbox.wrapper` gives.
    Wrapper,
    /// The settings turn the sandbox off.
    Off,
    /// A sandbox is wanted, and none works on this system, for this reason.
    Missing(String),
    /// The sandbox could not start just now, for this reason. No command runs until it does.
    Failed(String),
}

impl Protection {
    /// The name for programs. The full sandbox has the name that `sandbox.backend` has for it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Namespaces => "bubblewrap",
            Self::Landlock(_) => "landlock",
            Self::Seatbelt => "seatbelt",
            Self::Wrapper => "wrapper",
            Self::Off | Self::Missing(_) | Self::Failed(_) => "none",
        }
    }

    /// The name for people.
    pub(crate) fn label(&self) -> &'static str {
        match self {
            Self::Namespaces => "full",
            Self::Landlock(_) => "Landlock",
            Self::Seatbelt => "Seatbelt",
            _ => self.name(),
        }
    }

    /// None unless commands run in Pillion's own sandbox.
    pub(crate) fn kind(&self) -> Option<SandboxKind> {
        match self {
            Self::Namespaces => Some(SandboxKind::Namespaces),
            Self::Landlock(_) => Some(SandboxKind::Landlock),
            Self::Seatbelt => Some(SandboxKind::Seatbelt),
            Self::Wrapper | Self::Off | Self::Missing(_) | Self::Failed(_) => None,
        }
    }

    /// Whether a file in the workspace can be hidden from commands, or kept from being changed.
    pub(crate) fn guards_single_files(&self) -> bool {
        self.kind().is_some_and(SandboxKind::guards_single_files)
    }

    /// Whether commands have less protection than the settings ask for.
    pub fn falls_short(&self) -> bool {
        matches!(self, Self::Landlock(Some(_)) | Self::Missing(_) | Self::Failed(_))
    }

    /// Whether a command has anything to ask its way out of.
    pub(crate) fn confines(&self) -> bool {
        !matches!(self, Self::Off | Self::Missing(_))
    }

    /// What the protection means, for the user, in a sentence or two.
    pub fn describe(&self, config: &Config) -> String {
        let heading = if matches!(self, Self::Missing(_) | Self::Failed(_)) { "" } else { "Sandbox: " };
        format!("{heading}{}", self.meaning(config))
    }

    /// `describe`, for a place that is headed as being about the sandbox already.
    pub fn meaning(&self, config: &Config) -> String {
        let sandbox = &config.sandbox;
        let places = match (sandbox.level == Level::ReadOnly, sandbox.writable.is_empty()) {
            (true, true) => "a temporary folder",
            (true, false) => "a temporary folder and `sandbox.writable`",
            (false, true) => "the workspace and a temporary folder",
            (false, false) => "the workspace, a temporary folder and `sandbox.writable`",
        };
        let network = if sandbox.network { "your" } else { "no" };
        match self {
            Self::Namespaces => {
                format!("full. Commands write only to {places}, and have {network} network.")
            }
            Self::Landlock(why) => format!(
                "Landlock. Commands write only to {places}, and have {network} network, but can read the \
                 workspace's secret files.{}",
                why.iter()
                    .map(|why| format!(" The full sandbox does not work here: {why}."))
                    .collect::<String>()
            ),
            Self::Seatbelt => format!(
                "Seatbelt. Commands write only to {places}, and have {network} network.{}",
                if sandbox.network { "" } else { " A server that one starts can be reached from outside." }
            ),
            Self::Wrapper => {
                format!("only what your wrapper `{}` gives.", one_line(&sandbox.wrapper.join(" "), 80))
            }
            Self::Off => "off. Commands run with all of your rights.".to_owned(),
            Self::Missing(why) => format!(
                "No sandbox: {why}. Commands run with all of your rights, so they ask in every mode until you set \
                 `sandbox.level = \"off\"`."
            ),
            Self::Failed(why) => {
                format!(
                    "The sandbox could not start: {why}. No command runs until it can, and each one tries again."
                )
            }
        }
    }
}
