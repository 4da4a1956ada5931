//! Which files a command removes, empties or replaces.

use std::path::{Path, PathBuf};

use pillion_workspace::resolve;

use super::arguments::Arguments;
use super::find::Selection;
use super::glob;
use super::script::{Command, REDIRECT, path_of};

/// What one operand of a command removes.
pub(super) struct Removal {
    /// The real paths of the operand's files that exist. `None` if only the shell can work them out.
    pub paths: Option<Vec<PathBuf>>,
    pub reach: Reach,
    /// The words that an allow rule must spell out to name this removal.
    pub destructive_words: Vec<String>,
}

pub(super) enum Reach {
    /// The paths themselves, except for folders.
    Files,
    /// The paths and all that is under them.
    Everything,
    /// What `find` selects under the paths.
    Selected(Selection),
}

/// What a command does with an operand that is a symbolic link.
#[derive(Clone, Copy, PartialEq)]
enum Links {
    Removed,
    Followed,
}

impl Removal {
    /// `roots` are the workspace's folders.
    pub fn all_of(command: &Command, roots: &[PathBuf]) -> Vec<Self> {
        let with_value: &[&str] = match command.program.as_str() {
            "mv" | "cp" => &["-t", "--target-directory", "-S", "--suffix"],
            "truncate" => &["-s", "--size", "-r", "--reference"],
            "shred" => &["-n", "--iterations", "-s", "--size"],
            _ => &[],
        };
        let arguments = Arguments::new(&command.arguments, with_value);
        let operands = arguments.operands.iter().copied();
        let emptied = |word: &str| Self::of(command, word, Links::Followed, Reach::Files);
        match command.program.as_str() {
            // The operands come from elsewhere, as with `xargs`.
            "rm" if arguments.operands.is_empty() => {
                vec![Self { paths: None, reach: Reach::Files, destructive_words: Vec::new() }]
            }
            "rm" | "unlink" => {
                let is_recursive = arguments.has(&["-r", "-R", "--recursive"]);
                let reach = || if is_recursive { Reach::Everything } else { Reach::Files };
                operands.map(|word| Self::of(command, word, Links::Removed, reach())).collect()
            }
            "truncate" | "shred" => operands.map(emptied).collect(),
            "dd" => operands
                .filter_map(|word| word.strip_prefix("of="))
                .map(emptied)
                .map(Self::into_output)
                .collect(),
            "tee" if !arguments.has(&["-a", "--append"]) => {
                operands.map(emptied).map(Self::into_output).collect()
            }
            REDIRECT => command.arguments.iter().map(|word| emptied(word).into_output()).collect(),
            "mv" | "cp" => Self::by_moving_or_copying(command, &arguments, roots),
            "find" => Self::by_find(command),
            _ => Vec::new(),
        }
    }

    fn of(command: &Command, word: &str, links: Links, reach: Reach) -> Self {
        let real = |path: PathBuf| match path.parent().zip(path.file_name()) {
            Some((folder, name)) if links == Links::Removed && !word.ends_with('/') => {
                resolve(folder).join(name)
            }
            _ => resolve(&path),
        };
        let pattern = path_of(word, command.folder.as_deref());
        let paths = pattern.map(|pattern| glob::expand(&pattern).into_iter().map(real).collect());
        Self { paths, reach, destructive_words: vec![word.to_owned()] }
    }

    /// Output mostly goes to a device or a new file, and then nothing is removed.
    fn into_output(mut self) -> Self {
        self.paths.get_or_insert_default().retain(|path| path.is_file());
        self
    }

    /// The files that are replaced, and those that are moved out of the workspace.
    fn by_moving_or_copying(command: &Command, arguments: &Arguments<'_>, roots: &[PathBuf]) -> Vec<Self> {
        let mut sources = arguments.operands.clone();
        let named_folder = arguments.last(&["-t", "--target-directory"]).and_then(|given| given.value);
        let Some(word) = named_folder.or_else(|| sources.pop()) else { return Vec::new() };
        let Some(destination) = path_of(word, command.folder.as_deref()).map(|path| resolve(&path)) else {
            return Vec::new();
        };
        let sources: Vec<Self> =
            sources.iter().map(|word| Self::of(command, word, Links::Removed, Reach::Everything)).collect();
        let mut replaced: Vec<PathBuf> = if destination.is_dir() {
            let names = sources.iter().flat_map(|source| source.paths.iter().flatten());
            names.filter_map(|path| path.file_name()).map(|name| destination.join(name)).collect()
        } else {
            vec![destination.clone()]
        };
        replaced.retain(|path| path.is_file() && !arguments.has(&["-n", "--no-clobber", "-b", "--backup"]));
        let mut removals = vec![Self {
            paths: Some(replaced),
            reach: Reach::Files,
            destructive_words: vec![word.to_owned()],
        }];
        if command.program == "mv" && !roots.iter().any(|root| destination.starts_with(root)) {
            removals.extend(sources);
        }
        removals
    }

    fn by_find(command: &Command) -> Vec<Self> {
        let is_option = |word: &&String| ["-H", "-L", "-P"].contains(&word.as_str());
        let words: Vec<&String> = command.arguments.iter().skip_while(is_option).collect();
        let count = words.iter().take_while(|word| !word.starts_with(['-', '(', '!'])).count();
        let expression: Vec<&str> = words[count..].iter().map(|word| word.as_str()).collect();
        let starts =
            if count == 0 { vec!["."] } else { words[..count].iter().map(|word| word.as_str()).collect() };
        let removal = |start: &str| {
            let selection = Selection::read(Path::new(start), &expression)?;
            let action = selection.action.clone();
            let mut removal = Self::of(command, start, Links::Removed, Reach::Selected(selection));
            removal.destructive_words.push(action);
            Some(removal)
        };
        starts.into_iter().filter_map(removal).collect()
    }
}
