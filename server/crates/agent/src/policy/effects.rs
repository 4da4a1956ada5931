//! What a command line plainly sets out to do. This only words a question or narrows the sandbox: a
//! script can do any of it unseen.

use super::candidates::Candidates;
use super::reading::is_reader;

/// Programs whose arguments are files that they change.
const WRITERS: &str = "chmod cp dd install ln mkdir mv rm rmdir sed tee touch truncate";
/// Each is the start of a command, and words of which it then has one, if any are given.
const FINAL: [(&str, &str); 16] = [
    ("rm", ""),
    ("shred", ""),
    ("dd", ""),
    ("truncate", ""),
    ("find", "-delete"),
    ("git push", ""),
    ("git clean", ""),
    ("git restore", ""),
    ("git reset", "--hard"),
    ("git checkout", "-- . -f --force"),
    ("git stash", "drop clear"),
    ("git branch", "-D"),
    ("cargo publish", ""),
    ("npm publish", ""),
    ("kubectl delete", ""),
    ("terraform", "apply destroy"),
];

fn has_any(words: &[String], list: &str) -> bool {
    words.iter().any(|word| list.split(' ').any(|listed| listed == word))
}

impl Candidates {
    /// It deletes or publishes something.
    pub(super) fn is_final(&self) -> bool {
        let fits = |words: &[String], (start, then): (&str, &str)| {
            let start: Vec<_> = start.split(' ').collect();
            words.get(..start.len()).is_some_and(|first| first == start)
                && (then.is_empty() || has_any(words, then))
        };
        self.commands.iter().any(|words| FINAL.into_iter().any(|entry| fits(words, entry)))
    }

    pub(super) fn runs_git(&self) -> bool {
        self.commands.iter().any(|words| words[0] == "git")
    }

    pub(super) fn runs_only_git(&self) -> bool {
        let is_harmless = |words: &Vec<String>| ["git", "cd"].contains(&&*words[0]) || is_reader(&words[0]);
        self.runs_git() && !self.obscure && self.commands.iter().all(is_harmless)
    }

    /// The files that it names for writing.
    pub(super) fn written(&self) -> impl Iterator<Item = &str> {
        let writers = self.commands.iter().filter(|words| {
            has_any(&words[..1], WRITERS)
                && (words[0] != "sed" || words.iter().any(|word| word.starts_with("-i")))
        });
        // The others only read all but their last.
        let targets = writers.flat_map(|words| match &*words[0] {
            "cp" | "install" | "ln" => &words[words.len() - 1..],
            _ => &words[1..],
        });
        targets.chain(&self.redirects).map(|word| word.strip_prefix("of=").unwrap_or(word))
    }

    /// It makes a repository or changes the settings of one, which say what git runs.
    pub(super) fn sets_up_git(&self) -> bool {
        self.commands.iter().filter(|words| words[0] == "git").any(|words| {
            match words.get(1).map(String::as_str) {
                Some("config") => {
                    let operands = words[2..].iter().filter(|word| !word.starts_with('-')).count();
                    !has_any(words, "get list --get --get-all --get-regexp --list -l")
                        && (operands > 1 || has_any(words, "--unset --unset-all --remove-section"))
                }
                Some("remote") => has_any(words, "add remove rm rename set-url"),
                _ => false,
            }
        })
    }
}
