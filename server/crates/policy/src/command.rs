//! Judges a command: by the rules, by the mode, and by how far it reaches beyond the sandbox.

use std::collections::HashSet;
use std::hash::Hash;
use std::path::{Path, PathBuf};

use pillion_protocol::Mode;
use pillion_store::record::Decider;
use pillion_workspace::resolve;

use super::candidates::Candidates;
use super::losses::{Loss, Losses};
use super::prefix::safe_prefix;
use super::reading::{self, Reader};
use super::rule::{CommandUse, FileUse};
use super::{Ask, Found, Policy, Rule, Target, Verdict, forbidden_by, forbidden_in_plan, forbidden_secret};

const MOST_LOSSES_NAMED: usize = 5;

/// A command as the model asked for it, and what the gate has found out and granted since.
#[derive(Clone, Debug, Default)]
pub struct Execution {
    pub command: String,
    pub folder: PathBuf,
    pub network: bool,
    pub unsandboxed: bool,
    /// What deny and ask rules take it for, if that is more: it may have it anyway, and so not be asked about it.
    pub guarded_as: CommandUse,
    pub call_id: String,
    /// It is one of the built-in read-only ones, and stays in scope.
    pub only_reads: bool,
    /// What it would destroy that no rewind brings back.
    pub losses: Losses,
    /// The user typed it, so nothing holds it back.
    pub is_users: bool,
    /// It is the check of the user's goal, which needs no approval and is waited for to its end.
    pub is_goal: bool,
    /// It needed an approval, and has got it.
    pub is_approved: bool,
    /// The files to guard, if the gate has looked for them just before the command starts.
    pub found: Option<Found>,
    /// From hooks.
    pub variables: Vec<(String, String)>,
}

/// What the sandbox must know of a command.
#[derive(Default)]
pub struct Needs {
    /// Git may write to its own folder, but for the hooks and the settings.
    pub runs_git: bool,
    /// Git may see the hidden files of which it has the text anyway.
    pub runs_only_git: bool,
    pub sweeps_work_tree: bool,
    pub restores_files: bool,
    pub only_stashes: bool,
    /// Git may write to the repository's settings, as the user has been told.
    pub records_upstream: bool,
    /// The user has been asked for that.
    pub writes_authority: bool,
}

impl Execution {
    /// Whether it may change files as the agent's work. What the user's own command changes is the user's.
    pub fn may_write(&self) -> bool {
        !self.only_reads && !self.is_users
    }

    /// Whether it may load the project's secret files without naming them, as a build or a test does.
    pub fn may_load_secrets(&self) -> bool {
        self.may_write() && !self.unsandboxed && self.runs_other_programs()
    }

    /// Whether it runs more than git and the plain utilities, so that the line does not show all that it does.
    pub fn runs_other_programs(&self) -> bool {
        Candidates::of(&self.command).runs_other_programs()
    }

    /// Whether it may print files as git's commits have them.
    pub fn shows_history(&self) -> bool {
        Candidates::of(&self.command).shows_history()
    }

    pub fn reach(&self) -> CommandUse {
        match self {
            Self { unsandboxed: true, .. } => CommandUse::Unsandboxed,
            Self { network: true, .. } => CommandUse::Network,
            _ => CommandUse::Shell,
        }
    }
}

/// The first of each, in their order.
fn distinct<T: Clone + Eq + Hash>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut met = HashSet::new();
    items.into_iter().filter(|item| met.insert(item.clone())).collect()
}

/// The first choice of rules for these commands, and the exact rules if those are others. Only an ordinary
/// command in the sandbox gets a prefix.
fn rules_to_offer(commands: &[&Vec<String>], reach: CommandUse, is_ordinary: bool) -> (Vec<Rule>, Vec<Rule>) {
    let exactly = |words: &&Vec<String>| Rule::exactly(reach, words);
    let widened = |words: &&Vec<String>| {
        safe_prefix(words).filter(|_| is_ordinary).and_then(Rule::starting_with).or_else(|| exactly(words))
    };
    let mut first = commands.iter().map(widened).collect::<Option<Vec<_>>>().unwrap_or_default();
    first.dedup();
    let exact = commands.iter().map(exactly).collect::<Option<Vec<_>>>();
    let exact = exact.filter(|exact| *exact != first).unwrap_or_default();
    (first, exact)
}

impl Policy<'_> {
    pub(super) fn command(&self, execution: &Execution) -> Verdict {
        let (permissions, candidates) = (self.permissions, Candidates::of(&execution.command));
        let (commands, folder) = reading::commands(&execution.command, &execution.folder)
            .unwrap_or((Vec::new(), execution.folder.clone()));
        let reach = execution.reach();
        // A rule that holds a command back also holds back its wider forms.
        let bears =
            |rule: &&Rule| rule.command_use().is_some_and(|using| using <= reach.max(execution.guarded_as));
        let caught =
            |rules: &[Rule]| rules.iter().filter(bears).find(|rule| rule.catches(&candidates)).cloned();
        let (line, start) = (&execution.command, &execution.folder);
        let (shown, written) = (candidates.shown(line, start), candidates.written(line, start));
        let names = |path: &PathBuf| [resolve(path), path.clone()];
        let on_files = |rules: &[Rule]| {
            let covers = |rule: &Rule, using, paths: &[PathBuf]| {
                paths.iter().flat_map(names).any(|path| self.paths.covers(rule, using, &path))
            };
            let fits =
                |rule: &&Rule| covers(rule, FileUse::Read, &shown) || covers(rule, FileUse::Write, &written);
            rules.iter().find(fits).cloned()
        };
        if let Some(rule) = caught(&permissions.deny).or_else(|| on_files(&permissions.deny)) {
            return forbidden_by(&rule);
        } else if shown
            .iter()
            .flat_map(names)
            .any(|path| self.paths.holds_secrets(&path) && !self.paths.is_open_to_commands(&path))
        {
            return forbidden_secret();
        } else if self.mode == Mode::Plan && !execution.only_reads {
            return forbidden_in_plan();
        }

        let mut guards = permissions.deny.iter().chain(&permissions.ask).filter(bears);
        let is_unclear = guards.any(|rule| candidates.obscure || rule.might_catch(&candidates));
        let insisted = [
            (
                self.paths.root_of(&execution.folder).is_none()
                    || self.paths.root_of(&folder).is_none() && self.mode != Mode::FullAuto,
                "outside the workspace",
            ),
            (
                caught(&permissions.ask).or_else(|| on_files(&permissions.ask)).is_some(),
                "an ask rule covers it",
            ),
            (is_unclear, "the rules cannot tell what it runs"),
            (self.writes_authority(&candidates, &written), "it changes what may run"),
        ];
        let mut why: Vec<_> = insisted.into_iter().filter(|(holds, _)| *holds).map(|(_, why)| why).collect();
        let is_open_to_rules = why.is_empty();
        let allowing =
            || permissions.allow.iter().filter(|rule| rule.command_use().is_some_and(|using| using >= reach));
        let rule_for = |words: &[String]| allowing().find(|rule| rule.covers_words(words));
        let is_harmless = |words: &[String]| {
            reading::reader(words, &folder)
                .is_some_and(|reader| reader.git.is_none() && self.may_read(&reader))
        };
        let uncovered: Vec<_> =
            commands.iter().filter(|words| rule_for(words).is_none() && !is_harmless(words)).collect();
        let rule = allowing()
            .find(|rule| rule.covers_every_command())
            .or_else(|| commands.iter().find_map(|words| rule_for(words)).filter(|_| uncovered.is_empty()));
        // The user wrote a goal's check, and so has named whatever it destroys.
        let is_named = |loss: &Loss| execution.is_goal || allowing().any(|rule| loss.is_named_by(rule));
        let losses: Vec<&Loss> = execution.losses.grave.iter().filter(|loss| !is_named(loss)).collect();
        let runs_by_mode = self.mode == Mode::FullAuto && reach == CommandUse::Shell && !self.lacks_sandbox;
        match rule {
            _ if !is_open_to_rules || !losses.is_empty() => {}
            _ if execution.only_reads => return Verdict::Run(Decider::BuiltIn, None),
            Some(rule) => return Verdict::Run(Decider::Rule, Some(rule.to_string())),
            None if reach != CommandUse::Shell => {}
            None if self.lacks_sandbox => why.push("no sandbox is available"),
            None if execution.is_goal => return Verdict::Run(Decider::User, None),
            None if runs_by_mode => return Verdict::Run(Decider::Mode, None),
            None => {}
        }
        if candidates.records_upstream() && reach != CommandUse::Unsandboxed {
            why.push("it changes git's settings");
        }
        let is_open_to_reviewer = why.is_empty() && losses.is_empty() && reach != CommandUse::Unsandboxed;
        why.extend(match reach {
            CommandUse::Shell => None,
            CommandUse::Network => Some("with the network"),
            CommandUse::Unsandboxed => Some("outside the sandbox"),
        });
        let is_final = candidates.publishes()
            || execution.losses.removes_unkept_files
            || !execution.losses.grave.is_empty();
        why.extend(is_final.then_some("cannot be undone"));

        // Rules stop the question if they name each loss and cover all else that does not run anyway.
        let runs_but_for_losses = runs_by_mode || rule.is_some();
        let mut lacking_rules = if runs_but_for_losses { Vec::new() } else { uncovered };
        if runs_but_for_losses || !commands.is_empty() {
            lacking_rules.extend(losses.iter().map(|loss| &loss.words));
        }
        let lacking_rules = if is_open_to_rules { distinct(lacking_rules) } else { Vec::new() };
        let (always, exact) = rules_to_offer(&lacking_rules, reach, why.is_empty());
        Verdict::Ask(Ask {
            why,
            losses: distinct(losses.iter().map(|loss| loss.what.clone()))
                .into_iter()
                .take(MOST_LOSSES_NAMED)
                .collect(),
            always,
            exact,
            is_open_to_reviewer,
        })
    }

    /// Whether every part of a line is a built-in read-only command that a `read` could stand in for.
    pub async fn only_reads(&self, execution: &Execution) -> bool {
        let Some((commands, folder)) = reading::commands(&execution.command, &execution.folder) else {
            return false;
        };
        let readers: Option<Vec<_>> = commands.iter().map(|words| reading::reader(words, &folder)).collect();
        let Some(readers) = readers.filter(|readers| readers.iter().all(|reader| self.may_read(reader)))
        else {
            return false;
        };
        for Reader { git, shows_text, .. } in &readers {
            let Some(arguments) = git else { continue };
            let paths = reading::shown_by_git(arguments, *shows_text, &folder).await;
            if !paths.is_some_and(|paths| self.may_read(&Reader { paths, shows_text: true, git: None })) {
                return false;
            }
        }
        !execution.network && !execution.unsandboxed
    }

    pub fn needs(&self, execution: &Execution) -> Needs {
        let candidates = Candidates::of(&execution.command);
        Needs {
            runs_git: candidates.runs_git(),
            runs_only_git: candidates.runs_only_git(&execution.folder),
            sweeps_work_tree: candidates.sweeps_work_tree(),
            restores_files: candidates.restores_files(),
            only_stashes: candidates.only_stashes(),
            records_upstream: execution.is_approved && candidates.records_upstream(),
            writes_authority: self
                .writes_authority(&candidates, &candidates.written(&execution.command, &execution.folder)),
        }
    }

    fn read(&self, path: &Path) -> Verdict {
        self.file(FileUse::Read, &Target { resolved: resolve(path), named: path.to_owned() })
    }

    fn may_read(&self, reader: &Reader) -> bool {
        reader.paths.iter().all(|path| matches!(self.read(path), Verdict::Run(..)))
    }

    fn writes_authority(&self, candidates: &Candidates, written: &[PathBuf]) -> bool {
        candidates.sets_up_git() || written.iter().any(|path| self.grants_authority(&resolve(path)))
    }
}
