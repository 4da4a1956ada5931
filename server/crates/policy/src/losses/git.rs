//! The forms of git's commands that destroy what is in no file of the work tree, or in no file that is kept.

use std::path::PathBuf;

use pillion_workspace::{git_output, resolve};

use super::arguments::Arguments;
use super::script::Command;
use super::unkept::{MOST_ENTRIES, is_too_large};

const FORCE: [&str; 2] = ["-f", "--force"];
const DRY_RUN: [&str; 2] = ["-n", "--dry-run"];
const EXCLUDE: [&str; 2] = ["-e", "--exclude"];
const UNREACHABLE_COMMITS: &str = "the commits that no branch leads to";

fn subcommand(command: &Command) -> Option<(&str, Arguments<'_>)> {
    let (name, rest) = command.arguments.split_first().filter(|_| command.program == "git")?;
    let with_value: &[&str] = if name == "clean" { &EXCLUDE } else { &[] };
    Some((name, Arguments::new(rest, with_value)))
}

/// What a git command would destroy, each with the words that make it do so.
pub(super) fn destroying_forms(command: &Command) -> Vec<(&'static str, Vec<String>)> {
    let Some((name, arguments)) = subcommand(command) else { return Vec::new() };
    if arguments.has(&DRY_RUN) || arguments.has(&["-h", "--help"]) {
        return Vec::new();
    }
    let word = |names: &[&str]| arguments.last(names).map(|given| given.word);
    let action = arguments.operands.first().copied().unwrap_or_default();
    let mut forms = Vec::new();
    let mut add = |what: &'static str, words: &[&str]| {
        let is_telling = |word: &&String| *word == name || words.contains(&word.as_str());
        forms.push((what, command.arguments.iter().filter(is_telling).cloned().collect()));
    };
    match (name, action) {
        ("clean", _) => {
            if let Some(ignored) = word(&["-x", "-X"]) {
                add("the ignored files, such as local settings", &[ignored]);
            }
            if let [first, second, ..] = arguments.all(&FORCE)[..] {
                add("any untracked nested repositories", &[first.word, second.word]);
            }
        }
        ("stash", "drop" | "clear") => add("stashed changes", &[action]),
        ("branch", _) => {
            let what = "a branch that may not be merged";
            if let Some(forced) = word(&["-D"]) {
                add(what, &[forced]);
            } else if let Some((delete, force)) = word(&["-d", "--delete"]).zip(word(&FORCE)) {
                add(what, &[delete, force]);
            }
        }
        ("update-ref", _) if let Some(delete) = word(&["-d"]) => {
            add("a branch or another reference", &[delete])
        }
        ("reflog", "expire" | "delete" | "drop") => {
            add("the reflog, which leads back to earlier commits", &[action])
        }
        ("gc", _) => {
            let prune =
                arguments.last(&["--prune"]).filter(|given| given.value.is_some_and(|date| date != "never"));
            if let Some(prune) = prune {
                add(UNREACHABLE_COMMITS, &[prune.word]);
            }
        }
        ("prune", _) => add(UNREACHABLE_COMMITS, &[]),
        ("filter-repo", _) if !arguments.has(&["--analyze"]) => add("the history as it is now", &[]),
        ("worktree", "remove") if let Some(force) = word(&FORCE) => {
            add("a work tree's uncommitted changes", &[action, force]);
        }
        ("submodule", "deinit") if let Some(force) = word(&FORCE) => {
            add("a submodule's uncommitted changes", &[action, force]);
        }
        _ => {}
    }
    forms
}

pub(super) fn is_cleaning(command: &Command) -> bool {
    subcommand(command).is_some_and(|(name, arguments)| {
        name == "clean" && !arguments.has(&DRY_RUN) && !arguments.has(&["-X"])
    })
}

/// The first file that a `git clean` would remove though it is not ignored and is too large to keep.
pub(super) async fn large_file_cleaned(command: &Command) -> Option<PathBuf> {
    let (_, arguments) = subcommand(command)?;
    let folder = resolve(command.folder.as_ref()?);
    let mut listing = vec!["ls-files", "-z", "--others", "--exclude-standard"];
    // Without `-d` or a path, git leaves untracked folders alone.
    if !arguments.has(&["-d"]) && arguments.operands.is_empty() {
        listing.push("--directory");
    }
    for pattern in arguments.all(&EXCLUDE).iter().filter_map(|given| given.value) {
        listing.extend(["--exclude", pattern]);
    }
    // Git is asked with literal paths, so anything else stands for the whole folder.
    if !arguments.operands.iter().any(|path| path.contains(['*', '?', '[', '{', '$', '`', ':'])) {
        listing.push("--");
        listing.extend(&arguments.operands);
    }
    let names = String::from_utf8_lossy(&git_output(&folder, &listing).await?).into_owned();
    let search = move || {
        let mut paths = names.split_terminator('\0').take(MOST_ENTRIES).map(|name| folder.join(name));
        paths.find(|path| {
            is_too_large(path)
                && !path
                    .ancestors()
                    .take_while(|above| *above != folder)
                    .any(pillion_workspace::is_output_folder)
        })
    };
    tokio::task::spawn_blocking(search).await.ok()?
}
