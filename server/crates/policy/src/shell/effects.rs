//! What a command line plainly sets out to do. A script can do any of it unseen, so nothing rests on
//! this alone that the sandbox can enforce.

use std::path::{Path, PathBuf};

use pillion_protocol::ShellKind;
use pillion_workspace::{check_path, expand_home, guarded};

use super::candidates::Candidates;
use super::read_only::{self, shows_text};

/// Programs whose arguments are files that they change.
const WRITERS: &str = "chmod cp dd install ln mkdir mv rm rmdir sed tee touch truncate";
/// Commands that change something beyond this machine. Each is the start of a command, and words of which it
/// then has one, if any are given.
const PUBLISHING: [(&str, &str); 5] = [
    ("git push", ""),
    ("cargo publish", ""),
    ("npm publish", ""),
    ("kubectl delete", ""),
    ("terraform", "apply destroy"),
];
/// Git's commands that may change any file of the work tree.
const SWEEPING: &str = "am bisect checkout cherry-pick merge pull rebase reset revert stash switch";

/// Git's commands that change only the files that they name, or untracked files.
const RESTORING: &str = "clean clone mv restore rm";
/// Git's commands that can print a file's text from its history.
const SHOWING: &str =
    "annotate archive blame cat-file diff format-patch grep log range-diff show stash whatchanged";
/// Git's commands that change nothing, whatever follows them.
const READING: &str = "--version annotate blame cat-file check-attr check-ignore describe diff for-each-ref grep log \
    ls-files ls-tree merge-base name-rev range-diff rev-list rev-parse shortlog show show-ref status version whatchanged";
/// Programs that load no `.env` and no key of their own accord.
const UTILITIES: &str = "[ awk basename cat cd chmod cmp cp cut date diff dirname du echo exit false fd file find grep \
    head kill ln ls mkdir mv pkill printf ps pwd rg rm rmdir sed seq sleep sort stat tail tee test touch tr tree true \
    uniq wc which git";

/// Whether any word is in the space-separated `list`. A long option also counts with a value, as in `--track=direct`.
fn has_any(words: &[String], list: &str) -> bool {
    let is_listed = |word: &str| list.split(' ').any(|listed| listed == word);
    let is_listed_option = |(name, _): (&str, &str)| name.starts_with("--") && is_listed(name);
    words.iter().any(|word| is_listed(word) || word.split_once('=').is_some_and(is_listed_option))
}

fn operands(words: &[String]) -> impl Iterator<Item = &String> {
    words[1..].iter().filter(|word| !word.starts_with('-'))
}

/// Whether Windows opens something for this path that no rule on paths can tell, as it opens `.env` for `.env.`.
pub(crate) fn is_misleading(path: &Path) -> bool {
    check_path(path).is_err_and(|refusal| refusal.reaches_elsewhere())
}

impl Candidates {
    /// Whether the line publishes or deletes something beyond this machine.
    pub(crate) fn publishes(&self) -> bool {
        let fits = |words: &[String], (start, then): (&str, &str)| {
            let start: Vec<_> = start.split(' ').collect();
            words.get(..start.len()).is_some_and(|first| first == start)
                && (then.is_empty() || has_any(words, then))
        };
        self.commands.iter().any(|words| PUBLISHING.into_iter().any(|entry| fits(words, entry)))
    }

    fn git(&self) -> impl Iterator<Item = &[String]> {
        self.commands.iter().filter(|words| words[0] == "git").map(|words| &words[1..])
    }

    pub(crate) fn runs_git(&self) -> bool {
        self.git().next().is_some()
    }

    /// Whether git may write to the repository.
    pub(crate) fn changes_repository(&self) -> bool {
        let only_reads = |words: &[String]| match Vec::from_iter(words.iter().map(String::as_str))[..] {
            [] | ["branch" | "tag" | "remote"] | ["branch", "--show-current"] | ["remote", "-v"] => true,
            ["stash", "list" | "show", ..] | ["config", "get" | "list" | "--get" | "--list" | "-l", ..] => {
                true
            }
            _ => has_any(&words[..1], READING),
        };
        // A command with git's own options is listed again without them.
        let has_own_options = |words: &[String]| words.len() > 1 && words[0].starts_with('-');
        self.git().any(|words| !has_own_options(words) && !only_reads(words))
    }

    pub(crate) fn runs_only_git(&self, folder: &Path) -> bool {
        let is_harmless = |words: &Vec<String>| {
            has_any(&words[..1], "git cd echo") || read_only::reader(self.shell, words, folder).is_some()
        };
        // The lenient readers of the other shells pass over expressions.
        let is_read_whole =
            self.shell == ShellKind::Bash || read_only::plain_commands(self.shell, &self.line).is_some();
        self.runs_git() && is_read_whole && !self.is_incomplete && self.commands.iter().all(is_harmless)
    }

    pub(crate) fn sweeps_work_tree(&self) -> bool {
        let is_new_branch = |words: &[String]| words.len() == 3 && has_any(&words[1..2], "-b -c");
        self.git().any(|words| has_any(&words[..words.len().min(1)], SWEEPING) && !is_new_branch(words))
    }

    /// Whether git writes or removes files of the work tree.
    pub(crate) fn restores_files(&self) -> bool {
        self.sweeps_work_tree() || self.git().any(|words| has_any(&words[..words.len().min(1)], RESTORING))
    }

    /// Whether git changes files of the work tree only through its stash, which keeps what it takes away.
    pub(crate) fn only_stashes(&self) -> bool {
        let changing = self.git().map(|words| &words[..words.len().min(1)]);
        changing
            .filter(|name| has_any(name, SWEEPING) || has_any(name, RESTORING))
            .all(|name| name == ["stash"])
    }

    pub(crate) fn shows_history(&self) -> bool {
        self.git().any(|words| has_any(&words[..words.len().min(1)], SHOWING))
    }

    /// Whether the line runs something that may load a secret file without naming it, as a build or a test does.
    pub(crate) fn runs_other_programs(&self) -> bool {
        self.is_incomplete || self.commands.iter().any(|words| !has_any(&words[..1], UTILITIES))
    }

    /// Whether git would record in the repository's settings which remote branch a branch follows.
    pub(crate) fn records_upstream(&self) -> bool {
        self.git().any(|words| match words.first().map(String::as_str) {
            Some("push" | "pull" | "fetch") => has_any(words, "-u --set-upstream"),
            Some("switch" | "checkout" | "branch") => has_any(words, "-t --track"),
            _ => false,
        })
    }

    /// Whether the line changes the settings of a repository, which say what git runs.
    pub(crate) fn sets_up_git(&self) -> bool {
        self.git().any(|words| match words.first().map(String::as_str) {
            Some("config") => {
                !has_any(words, "get list --get --get-all --get-regexp --list -l")
                    && (operands(words).count() > 1 || has_any(words, "--unset --unset-all --remove-section"))
            }
            Some("remote") => has_any(words, "add remove rm rename set-url"),
            Some("branch") => has_any(words, "-m -M --move -u --set-upstream-to --unset-upstream"),
            _ => false,
        })
    }

    /// The files that the line names for writing.
    pub(crate) fn written(&self, folder: &Path) -> Vec<PathBuf> {
        let writers = self.commands.iter().filter(|words| has_any(&words[..1], WRITERS));
        let targets = writers.flat_map(|words| match &*words[0] {
            // These only read the others.
            "cp" | "install" | "ln" => words
                .iter()
                .skip_while(|word| *word != "-t")
                .nth(1)
                .or(operands(words).last())
                .into_iter()
                .collect(),
            "dd" => operands(words).filter(|word| word.starts_with("of=")).collect(),
            "sed" if !words.iter().any(|word| word.starts_with("-i")) => Vec::new(),
            "sed" | "chmod" => operands(words).skip(1).collect(),
            _ => operands(words).collect(),
        });
        self.paths(
            targets.chain(&self.redirects).map(|word| word.strip_prefix("of=").unwrap_or(word)),
            folder,
        )
    }

    /// The files whose text the line names for showing.
    pub(crate) fn shown(&self, folder: &Path) -> Vec<PathBuf> {
        let readers = self.commands.iter().filter(|words| shows_text(&words[0]));
        let names = readers.flat_map(|words| operands(words).skip(usize::from(words[0] == "grep")));
        let paths = self.paths(names.map(String::as_str), folder);
        paths.into_iter().filter(|path| path.is_file() || is_misleading(path)).collect()
    }

    /// Joins each name to each folder that the line may be in by then.
    fn paths<'a>(&self, names: impl Iterator<Item = &'a str>, folder: &Path) -> Vec<PathBuf> {
        let within = |folder: &Path, name: &str| guarded(folder.join(expand_home(Path::new(name))));
        let entered =
            self.commands.iter().filter(|words| words[0] == "cd").filter_map(|words| operands(words).next());
        let mut folders: Vec<_> = entered.map(|name| within(folder, name)).collect();
        if folders.is_empty() || !self.line.starts_with("cd ") || !self.line.contains("&&") {
            folders.push(folder.to_owned());
        }
        // cmd throws output away in `NUL`. Git Bash would make a file of that name, which Windows cannot remove.
        let is_nowhere = |name: &str| self.shell == ShellKind::Cmd && name.eq_ignore_ascii_case("nul");
        let names = names.filter(|name| !is_nowhere(name) || check_path(Path::new(name)).is_ok());
        names.flat_map(|name| folders.iter().map(|folder| within(folder, name)).collect::<Vec<_>>()).collect()
    }
}
