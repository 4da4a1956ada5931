//! The policy's answer to a call: run it, propose it, ask the user, or forbid it.

use pillion_store::record::Decider;

use crate::rule::Rule;

#[derive(Debug, PartialEq)]
pub enum Verdict {
    /// The call runs. Holds who decided that, and the rule that allows the call if one does.
    Run(Decider, Option<String>),
    /// A write that the user reviews first.
    Propose,
    Ask(Ask),
    /// The call is refused. Holds who decided that, and the reason for the model.
    Forbidden(Decider, String),
}

/// The call runs because the mode allows it.
pub(crate) const BY_MODE: Verdict = Verdict::Run(Decider::Mode, None);

#[derive(Debug, Default, PartialEq)]
pub struct Ask {
    /// Why this call needs more attention than others of its kind, such as "outside the workspace".
    pub why: Vec<&'static str>,
    /// What the call would destroy for good. If there is any, `why` ends with "cannot be undone".
    pub losses: Vec<String>,
    /// The rules that would stop this question for good, if any would.
    pub always: Vec<Rule>,
    /// The rules for exactly this command, if those in `always` cover more than it.
    pub exact: Vec<Rule>,
    /// The reviewer model may answer in place of the user.
    pub is_open_to_reviewer: bool,
}

impl Ask {
    /// The reasons and the losses as one sentence for the user.
    pub fn reason(&self) -> String {
        let why = self.why.join("; ");
        if self.losses.is_empty() {
            why
        } else {
            format!("{why}: it would destroy {}", self.losses.join(", and "))
        }
    }
}

impl Verdict {
    pub(crate) fn strictness(&self) -> u8 {
        match self {
            Self::Run(..) => 0,
            Self::Propose => 1,
            Self::Ask(_) => 2,
            Self::Forbidden(..) => 3,
        }
    }
}

pub(crate) fn ask(why: &'static str) -> Verdict {
    Verdict::Ask(Ask { why: vec![why], ..Ask::default() })
}

pub(crate) fn forbidden_by(rule: &Rule) -> Verdict {
    Verdict::Forbidden(Decider::Rule, format!("the user's rule `{rule}` denies it"))
}

pub(crate) fn forbidden_in_plan() -> Verdict {
    Verdict::Forbidden(
        Decider::Mode,
        "plan mode allows no edits, and only read-only commands such as ls and git status".to_owned(),
    )
}

pub(crate) fn forbidden_secret() -> Verdict {
    Verdict::Forbidden(Decider::BuiltIn, "this file may hold secrets, so it is hidden from you".to_owned())
}
