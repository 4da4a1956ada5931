//! Tells the model when the sandbox may be why a command failed, and what it can do then.

use std::path::{Path, PathBuf};

use pillion_process::Bounds;
use pillion_workspace::{expand_home, resolve};

/// Git says one of these and still exits with 0, as after `git push -u` or husky's set-up.
const CONFIG_SIGNS: [&str; 3] =
    ["could not write config file", "could not lock config file", "unable to write upstream branch"];
const ON_CONFIG: &str = "The sandbox keeps git's settings read-only, so what git meant to record there is missing. Set \
    it with a command of its own, such as `git branch --set-upstream-to=origin/NAME` or `git config NAME VALUE`, \
    which the user is asked about.";
const ON_CONFIG_BY_SCRIPT: &str = "This command tried to change git's settings, as a tool does that installs hooks. \
    The sandbox keeps those read-only, so that part was not done. Unless `git config --list` shows that it was done \
    before, run the command again with `unsandboxed`, or tell the user what is missing.";
const ON_NETWORK: &str = "The sandbox has no network. If the command needs it, run it again with `network`.";
/// What a command says when it has failed, and the hint for that. The first that fits is given.
const HINTS: [(&[&str], &str); 5] = [
    (
        &["unable to index file", "cannot hash", "Unable to process path"],
        "Git met a secret file that the sandbox hides. Run git on a line of its own, and name only the other files.",
    ),
    (
        &[
            "Couldn't load public key",
            "failed to sign",
            "failed to write commit object",
            "(publickey",
            "Host key verification",
            "could not read Username",
        ],
        "The sandbox hides the user's keys and their agent, which signing and logging in need. Run this command again \
         with `unsandboxed`. Do not turn signing off.",
    ),
    (
        &[
            "Network is unreachable",
            "resolve host",
            "name resolution",
            "ENOTCACHED",
            "EAI_AGAIN",
            "ENETUNREACH",
            "offline",
            "GOPROXY=off",
            "No matching distribution",
        ],
        ON_NETWORK,
    ),
    (
        &["unable to create temporary object directory"],
        "That remote is outside the workspace, where the sandbox cannot write. Run this command again with `unsandboxed`.",
    ),
    (
        &[
            "Read-only file system",
            "read-only file system",
            "EROFS",
            "Permission denied",
            "EACCES",
            "Device or resource busy",
        ],
        "The sandbox may have refused a write outside the workspace or your scope, to a file that holds a secret, or to one that \
         runs by itself such as a git hook. Do not work around that. If the task needs it, ask with `network` (for \
         package caches) or `unsandboxed`.",
    ),
];
/// Seatbelt refuses everything with one error, `EPERM`. These hints count only where no other fits.
const SEATBELT_HINTS: [(&[&str], &str); 4] = [
    (
        &["sandbox_apply"],
        "This program starts a sandbox, which macOS refuses within another. Turn that off, \
         as SwiftPM's `--disable-sandbox` does, or ask with `unsandboxed`.",
    ),
    (&["nodename nor servname", "ENOTFOUND", "no such host"], ON_NETWORK),
    (
        &[
            "connect EPERM",
            "connect: Operation not",
            "connect: operation not",
            "Couldn't connect",
            "Failed to connect",
        ],
        "The sandbox lets a command connect only to servers that earlier commands have left listening. Start the \
         server in a call of its own, or run this again with `network`.",
    ),
    (
        &["Operation not permitted", "operation not permitted", "EPERM"],
        "The sandbox may have refused a write outside the workspace and $TMPDIR, a guarded file, a \
         connection, a signal or a service of macOS. Do not work around that. If the task needs it, ask with \
         `network` or `unsandboxed`.",
    ),
];
/// The hints for a trial, which come first.
const TRIAL_HINTS: [(&[&str], &str); 2] = [
    (
        &["Invalid cross-device link", "EXDEV", "invalid cross-device link"],
        "On the proposals, a folder that exists on disk cannot be renamed in one step. `mv` can move it. Otherwise this \
         command must wait until the user has accepted the proposals.",
    ),
    (
        &[
            "Connection refused",
            "ECONNREFUSED",
            "connection refused",
            "Couldn't connect",
            "Failed to connect",
        ],
        "On the proposals, a command reaches only the servers that were started on them too. Start the server again. \
         If it needs one of the user's own, run it with `network`, which waits for their review.",
    ),
];
/// Each costs a look at the disk.
const MOST_PATHS_CHECKED: usize = 20;

/// A command that has ended in the sandbox.
pub(super) struct Ended<'a> {
    pub command: &'a str,
    pub folder: &'a Path,
    pub bounds: &'a Bounds,
    pub output: &'a str,
    pub has_failed: bool,
    pub is_trial: bool,
    pub is_seatbelt: bool,
}

impl Ended<'_> {
    pub fn hint(&self) -> Option<String> {
        let says = |signs: &[&str]| signs.iter().any(|sign| self.output.contains(sign));
        if says(&CONFIG_SIGNS) {
            let runs_git = self.command.split_whitespace().any(|word| word == "git");
            return Some(if runs_git { ON_CONFIG } else { ON_CONFIG_BY_SCRIPT }.to_owned());
        } else if !self.has_failed {
            return None;
        } else if let Some(file) = self.closed_file().filter(|_| !says(HINTS[0].0)) {
            return Some(format!(
                "The user keeps {} closed to commands. Do not work around that, and do not ask for `unsandboxed`. If \
                 the task needs the file, say so: the user can open a secret file with a `secrets(...)` rule.",
                file.display()
            ));
        }
        let of_trials = TRIAL_HINTS.iter().filter(|_| self.is_trial);
        let known =
            of_trials.chain(&HINTS).find(|(signs, _)| says(signs)).map(|(_, hint)| (*hint).to_owned());
        let out_of_view = || {
            Some(format!(
                "{} exists, but the sandbox hides it, as it does most of the home and /tmp. If the task needs it, ask with \
                 `unsandboxed`, or have the user add its folder to `permissions.read_roots` or `sandbox.writable`.",
                self.path_out_of_view()?.display()
            ))
        };
        let of_seatbelt = SEATBELT_HINTS.iter().find(|(signs, _)| self.is_seatbelt && says(signs));
        known.or_else(out_of_view).or_else(|| of_seatbelt.map(|(_, hint)| (*hint).to_owned()))
    }

    /// A hidden file of the workspace that the command says it could not open.
    fn closed_file(&self) -> Option<&Path> {
        let refusal = if self.is_seatbelt { "operation not permitted" } else { "permission denied" };
        let refusals =
            Vec::from_iter(self.output.lines().filter(|line| line.to_lowercase().contains(refusal)));
        let mut in_workspace =
            self.bounds.hidden.iter().filter_map(|path| {
                self.bounds.writable.iter().find_map(|folder| path.strip_prefix(folder).ok())
            });
        in_workspace.find(|path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            refusals.iter().any(|line| line.contains(&*name))
        })
    }

    /// A path that the command or its output names, which is there outside the sandbox and not inside.
    fn path_out_of_view(&self) -> Option<PathBuf> {
        let is_border = |c: char| c.is_whitespace() || "'\"`():,;=<>".contains(c);
        let words = self.command.split(is_border).chain(self.output.split(is_border));
        let paths = words.filter(|word| ["/", "~/", "../"].iter().any(|start| word.starts_with(start)));
        let mut real =
            paths.take(MOST_PATHS_CHECKED).map(|word| resolve(&self.folder.join(expand_home(word.as_ref()))));
        real.find(|path| !path.starts_with("/dev") && path.exists() && self.bounds.is_out_of_view(path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hint(output: &str, is_seatbelt: bool) -> Option<String> {
        let bounds =
            Bounds { writable: vec!["/app".into()], hidden: vec!["/app/.env".into()], ..Bounds::default() };
        let folder = Path::new("/app");
        Ended {
            command: "make",
            folder,
            bounds: &bounds,
            output,
            has_failed: true,
            is_trial: false,
            is_seatbelt,
        }
        .hint()
    }

    #[test]
    fn the_refusals_of_macos_are_explained_only_there() {
        for (output, advice) in [
            ("cat: .env: Operation not permitted", "keeps .env closed"),
            ("Error: connect EPERM 127.0.0.1:3000", "a call of its own"),
            ("sandbox-exec: sandbox_apply: Operation not permitted", "--disable-sandbox"),
            ("touch: x: Operation not permitted", "$TMPDIR"),
        ] {
            assert!(hint(output, true).is_some_and(|hint| hint.contains(advice)), "{output}");
            assert_eq!(hint(output, false), None);
        }
    }
}
