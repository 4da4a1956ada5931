//! Judges a command: by the rules, by the mode, and by how far it reaches beyond the sandbox.

use std::collections::HashSet;
use std::hash::Hash;
use std::path::{Path, PathBuf};

use pillion_protocol::Mode;
use pillion_store::record::Decider;
use pillion_workspace::resolve;

use super::file;
use crate::access::Target;
use crate::execution::Execution;
use crate::losses::Loss;
use crate::policy::Policy;
use crate::rule::{CommandUse, FileUse, Rule};
use crate::shell::effects::is_misleading;
use crate::shell::prefix::safe_prefix;
use crate::shell::read_only::{self, Reader};
use crate::verdict::{Ask, Verdict, forbidden_by, forbidden_in_plan, forbidden_secret};

const MOST_LOSSES_NAMED: usize = 5;

/// The items without their repeats, in their order.
fn distinct<T: Clone + Eq + Hash>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = HashSet::new();
    items.into_iter().filter(|item| seen.insert(item.clone())).collect()
}

/// The rules to offer the user for these commands: the recommended ones, and the exact ones if those differ.
/// Only an ordinary command in the sandbox is offered a rule for its prefix, such as `cargo test *`.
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

pub(crate) fn judge(policy: &Policy<'_>, execution: &Execution) -> Verdict {
    let permissions = policy.permissions;
    let candidates = execution.candidates();
    let (commands, folder) = read_only::commands(execution.shell, &execution.command, &execution.folder)
        .unwrap_or((Vec::new(), execution.folder.clone()));
    let reach = execution.reach();
    // A rule that holds a command back also holds back its wider forms. One against trials is only about those.
    let applies = |rule: &&Rule| match rule.command_use() {
        Some(CommandUse::Trial) => execution.is_trial,
        using => using.is_some_and(|using| using <= reach.max(execution.guarded_as)),
    };
    let caught =
        |rules: &[Rule]| rules.iter().filter(applies).find(|rule| rule.catches(&candidates)).cloned();
    let shown = candidates.shown(&execution.folder);
    let written = candidates.written(&execution.folder);
    // To write or remove a folder is to write what is in it, which `write(folder/**)` is about.
    let inside = written.iter().filter(|path| path.is_dir()).map(|folder| folder.join("_"));
    let written_with_contents = Vec::from_iter(written.iter().cloned().chain(inside));
    let names = |path: &PathBuf| [resolve(path), path.clone()];
    let rule_on_files = |rules: &[Rule]| {
        let covers = |rule: &Rule, using, paths: &[PathBuf]| {
            paths.iter().flat_map(names).any(|path| policy.paths.catches(rule, using, &path))
        };
        let fits = |rule: &&Rule| {
            covers(rule, FileUse::Read, &shown) || covers(rule, FileUse::Write, &written_with_contents)
        };
        rules.iter().find(fits).cloned()
    };
    if let Some(rule) = caught(&permissions.deny).or_else(|| rule_on_files(&permissions.deny)) {
        return forbidden_by(&rule);
    } else if shown
        .iter()
        .flat_map(names)
        .any(|path| policy.paths.holds_secrets(&path) && !policy.paths.is_open_to_commands(&path))
    {
        return forbidden_secret();
    } else if policy.mode == Mode::Plan && !execution.only_reads {
        return forbidden_in_plan();
    }

    let mut guards = permissions.deny.iter().chain(&permissions.ask).filter(applies);
    let is_unclear = guards.any(|rule| candidates.is_incomplete || rule.might_catch(&candidates));
    let is_about_reach = |rule: &&Rule| rule.command_use().is_some_and(|using| using > CommandUse::Shell);
    let mut limits_on_reach = permissions.deny.iter().chain(&permissions.ask).filter(is_about_reach);
    let escapes_a_limit = policy.lacks_sandbox
        && !execution.only_reads
        && limits_on_reach.any(|rule| rule.catches(&candidates));
    let reasons_to_ask = [
        (escapes_a_limit, "a rule limits its reach, and no sandbox can enforce that"),
        (
            policy.paths.root_of(&execution.folder).is_none()
                || policy.paths.root_of(&folder).is_none() && policy.mode != Mode::FullAuto,
            "outside the workspace",
        ),
        (
            caught(&permissions.ask).or_else(|| rule_on_files(&permissions.ask)).is_some(),
            "an ask rule covers it",
        ),
        (is_unclear, "the rules cannot tell what it runs"),
        (
            shown.iter().chain(&written).any(|path| is_misleading(path)),
            "it names a path that Windows takes for another",
        ),
        (policy.changes_what_runs(&candidates, &written), "it changes what may run"),
    ];
    let mut why: Vec<_> =
        reasons_to_ask.into_iter().filter(|(holds, _)| *holds).map(|(_, why)| why).collect();
    let is_open_to_rules = why.is_empty();
    let allowing =
        || permissions.allow.iter().filter(|rule| rule.command_use().is_some_and(|using| using >= reach));
    let rule_for = |words: &[String]| allowing().find(|rule| rule.covers_words(words));
    let is_harmless = |words: &[String]| {
        read_only::reader(execution.shell, words, &folder)
            .is_some_and(|reader| reader.git.is_none() && may_read(policy, &reader))
    };
    let uncovered: Vec<_> =
        commands.iter().filter(|words| rule_for(words).is_none() && !is_harmless(words)).collect();
    let rule = allowing()
        .find(|rule| rule.covers_every_command())
        .or_else(|| commands.iter().find_map(|words| rule_for(words)).filter(|_| uncovered.is_empty()));
    // The user wrote a goal's check, and so has named whatever it destroys.
    let is_named = |loss: &Loss| execution.is_goal || allowing().any(|rule| loss.is_named_by(rule));
    let losses: Vec<&Loss> = execution.losses.irreversible.iter().filter(|loss| !is_named(loss)).collect();
    let is_unguarded = policy.lacks_sandbox || policy.has_unguarded_spellings();
    let runs_by_mode = policy.mode == Mode::FullAuto && reach <= CommandUse::Shell && !is_unguarded;
    match rule {
        _ if !is_open_to_rules || !losses.is_empty() => {}
        _ if execution.only_reads => return Verdict::Run(Decider::BuiltIn, None),
        Some(rule) => return Verdict::Run(Decider::Rule, Some(rule.to_string())),
        None if reach > CommandUse::Shell => {}
        None if policy.lacks_sandbox => why.push("no sandbox is available"),
        None if is_unguarded => why.push("the sandbox cannot guard files on this disk"),
        None if execution.is_goal => return Verdict::Run(Decider::User, None),
        None if runs_by_mode => return Verdict::Run(Decider::Mode, None),
        None => {}
    }
    if candidates.records_upstream() && reach != CommandUse::Unsandboxed {
        why.push("it changes git's settings");
    }
    let is_open_to_reviewer = why.is_empty() && losses.is_empty() && reach != CommandUse::Unsandboxed;
    why.extend(match reach {
        CommandUse::Trial | CommandUse::Shell => None,
        CommandUse::Network => Some("with the network"),
        CommandUse::Unsandboxed => Some("outside the sandbox"),
    });
    let is_final = candidates.publishes()
        || execution.losses.removes_unkept_files
        || !execution.losses.irreversible.is_empty();
    why.extend(is_final.then_some("cannot be undone"));

    // To stop this question, rules must name each loss, and cover each other command that would not run unasked.
    let runs_but_for_losses = runs_by_mode || rule.is_some();
    let mut lacking_rules = if runs_but_for_losses { Vec::new() } else { uncovered };
    if runs_but_for_losses || !commands.is_empty() {
        lacking_rules.extend(losses.iter().map(|loss| &loss.words));
    }
    let lacking_rules = if is_open_to_rules { distinct(lacking_rules) } else { Vec::new() };
    let (always, exact) = match execution.is_trial {
        true => (Vec::from_iter(is_open_to_rules.then(Rule::every_trial)), Vec::new()),
        false => rules_to_offer(&lacking_rules, reach, why.is_empty()),
    };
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

pub(crate) fn needs_real_files(policy: &Policy<'_>, execution: &Execution) -> bool {
    let candidates = execution.candidates();
    execution.network
        || execution.unsandboxed
        || candidates.changes_repository()
        || candidates.publishes()
        || policy.changes_what_runs(&candidates, &candidates.written(&execution.folder))
}

/// Whether every part of a line is a built-in read-only command that a `read` could stand in for.
pub(crate) async fn only_reads(policy: &Policy<'_>, execution: &Execution) -> bool {
    let Some((commands, folder)) =
        read_only::commands(execution.shell, &execution.command, &execution.folder)
    else {
        return false;
    };
    let readers: Option<Vec<_>> =
        commands.iter().map(|words| read_only::reader(execution.shell, words, &folder)).collect();
    let Some(readers) = readers.filter(|readers| readers.iter().all(|reader| may_read(policy, reader)))
    else {
        return false;
    };
    for Reader { git, shows_text, .. } in &readers {
        let Some(arguments) = git else { continue };
        let paths = read_only::shown_by_git(arguments, *shows_text, &folder).await;
        if !paths.is_some_and(|paths| may_read(policy, &Reader { paths, shows_text: true, git: None })) {
            return false;
        }
    }
    !execution.network && !execution.unsandboxed
}

fn read(policy: &Policy<'_>, path: &Path) -> Verdict {
    file::judge(policy, FileUse::Read, &Target { resolved: resolve(path), named: path.to_owned() })
}

fn may_read(policy: &Policy<'_>, reader: &Reader) -> bool {
    reader.paths.iter().all(|path| matches!(read(policy, path), Verdict::Run(..)))
}
