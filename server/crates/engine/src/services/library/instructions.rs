//! `AGENTS.md`: the user's, the project's, and those of its folders, each with the files that it imports.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use pillion_text::{one_line, slashed};
use pillion_workspace::{guarded, resolve};

use super::error::{ImportProblem, UnfollowedImport};
use super::found::Found;
use super::imports::{Import, imports, is_document};
use super::sources::{Sources, truncated};
use crate::services::library::Section;

/// The names of files of instructions. In each folder, only the first that exists is read.
const NAMES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
/// The most of one file of instructions, together with all that it imports.
const MOST_CHARACTERS: usize = 32_000;
const MOST_IMPORTS: usize = 50;
const DEEPEST_IMPORT: usize = 5;
/// The start of the topic of a nested folder's instructions.
pub(crate) const NESTED: &str = "within ";
/// Folders of other people's code, whose instructions are not meant for this user's agent.
const OTHERS_CODE: [&str; 4] = [".git", "node_modules", "site-packages", "vendor"];

pub(super) fn instructions(sources: &Sources<'_>) -> Found<Section> {
    from_the_start(sources).found
}

pub(super) fn nested_instructions(sources: &Sources<'_>, folders: &[PathBuf]) -> Found<Section> {
    let mut found = Found::default();
    let mut given_from_the_start = None;
    for folder in folders {
        let Ok(inside) = folder.strip_prefix(sources.root()) else { continue };
        let is_others = inside.iter().any(|part| OTHERS_CODE.iter().any(|name| part == *name));
        let Some(file) = file_in(folder).filter(|_| folder != sources.root() && !is_others) else { continue };
        let given = given_from_the_start.get_or_insert_with(|| from_the_start(sources).given).clone();
        let mut reader = Reader { sources, given, found: Found::default() };
        let heading = format!("Instructions that come first within {}/", slashed(inside));
        reader.add(&file, Some(sources.root()), &heading);
        // Two folders may import the same file, each under its own heading.
        let name = sources.name(&file);
        for Section { topic, text } in reader.found.items {
            let topic = if topic == name { topic } else { format!("{name}: {topic}") };
            found.items.push(Section::new(&format!("{NESTED}{topic}"), text));
        }
        found.warnings.extend(reader.found.warnings);
    }
    found
}

/// Reads the instructions that the model has from the start.
fn from_the_start<'a>(sources: &'a Sources<'a>) -> Reader<'a> {
    let mut reader = Reader { sources, given: HashSet::new(), found: Found::default() };
    if let Some(file) = sources.users_folders().iter().find_map(|folder| file_in(folder)) {
        reader.add(&file, None, "The user's instructions");
    }
    let top = top_of_project(sources);
    let folders: Vec<_> = sources.root().ancestors().take_while(|folder| folder.starts_with(top)).collect();
    for file in folders.into_iter().rev().filter_map(file_in) {
        reader.add(&file, Some(top), "The project's instructions");
    }
    reader
}

fn top_of_project<'a>(sources: &'a Sources<'_>) -> &'a Path {
    pillion_workspace::work_tree(sources.root()).unwrap_or(sources.root())
}

fn file_in(folder: &Path) -> Option<PathBuf> {
    NAMES.iter().map(|name| guarded(folder.join(name))).find(|file| file.exists())
}

/// Whether the ignore files of the repository at `top` leave out a file that exists.
fn is_ignored(file: &Path, top: &Path) -> bool {
    let file = &pillion_workspace::listed_otherwise(file).unwrap_or(file.to_owned());
    let wanted = file.clone();
    let mut walk = ignore::WalkBuilder::new(top);
    walk.hidden(false)
        .filter_entry(move |entry| entry.file_name() != ".git" && wanted.starts_with(entry.path()));
    file.exists() && !walk.build().flatten().any(|entry| entry.path() == file)
}

/// Makes a section of each file, so that a change to one is told without the others.
struct Reader<'a> {
    sources: &'a Sources<'a>,
    /// The files that the model has, with their links resolved. None is given twice.
    given: HashSet<PathBuf>,
    found: Found<Section>,
}

/// How the imports of one file of instructions stand.
struct Importing<'a> {
    heading: &'a str,
    is_users: bool,
    /// The file of instructions, and then each import down to the one that is being read, with links resolved.
    chain: Vec<PathBuf>,
    characters_left: usize,
    imports_seen: usize,
}

impl Reader<'_> {
    /// Adds a file of instructions. A project's must really be `within` that folder.
    fn add(&mut self, file: &Path, within: Option<&Path>, heading: &str) {
        let text = match self.sources.read(file, within) {
            Ok(text) => truncated(&text.unwrap_or_default(), MOST_CHARACTERS),
            Err(problem) => return self.found.warnings.push(self.sources.unused(file, problem).to_string()),
        };
        if !self.given.contains(&resolve(file)) {
            let mut importing = Importing {
                heading,
                is_users: within.is_none(),
                chain: Vec::new(),
                characters_left: MOST_CHARACTERS,
                imports_seen: 0,
            };
            self.add_with_imports(file, &text, &mut importing);
        }
    }

    fn add_with_imports(&mut self, file: &Path, text: &str, importing: &mut Importing<'_>) {
        let name = self.sources.name(file);
        let real = resolve(file);
        self.given.insert(real.clone());
        if !text.is_empty() {
            self.found.items.push(Section::new(&name, format!("# {} ({name})\n{text}", importing.heading)));
        }
        importing.characters_left = importing.characters_left.saturating_sub(text.chars().count());
        // The text of a link may have been written for the link's folder, or for its target's.
        let folders = [file.with_file_name(""), real.with_file_name("")];
        importing.chain.push(real);
        for import in imports(text, &folders) {
            if importing.imports_seen > MOST_IMPORTS {
                break;
            }
            match self.read_import(&import, importing) {
                Ok(Some(text)) => self.add_with_imports(&resolve(&import.path), text.trim(), importing),
                Ok(None) => {}
                Err(problem) => {
                    let name_in_text = one_line(&import.name, 200);
                    let warning = UnfollowedImport { name: name_in_text, file: name.clone(), problem };
                    self.found.warnings.push(warning.to_string());
                }
            }
        }
        importing.chain.pop();
    }

    /// The text of an import. `None` if the model has it already.
    fn read_import(
        &self,
        import: &Import,
        importing: &mut Importing<'_>,
    ) -> Result<Option<String>, ImportProblem> {
        let real = resolve(&import.path);
        if self.given.contains(&real) && !importing.chain.contains(&real) {
            return Ok(None);
        }
        importing.imports_seen += 1;
        if importing.imports_seen > MOST_IMPORTS {
            return Err(ImportProblem::TooMany(MOST_IMPORTS));
        } else if importing.chain.contains(&real) {
            return Err(ImportProblem::Cycle);
        } else if importing.chain.len() > DEEPEST_IMPORT {
            return Err(ImportProblem::TooDeep(DEEPEST_IMPORT));
        }
        self.check_place(&import.path, &real, importing)?;
        if real.is_dir() {
            return Err(ImportProblem::Folder);
        }
        let text = self.sources.read(&real, None)?.ok_or(ImportProblem::Missing)?;
        if text.trim().chars().count() > importing.characters_left {
            return Err(ImportProblem::NoRoom(MOST_CHARACTERS));
        }
        Ok(Some(text))
    }

    /// Whether a file belongs to the project whose instructions name it. Those may be anybody's. So outside the
    /// workspace and their own folder, only the files of a repository count, and not of one that holds the home.
    fn is_of_project(&self, real: &Path, importing: &Importing<'_>) -> bool {
        let top = top_of_project(self.sources);
        let holds_home = || {
            let mut homes = ["HOME", "USERPROFILE"]
                .into_iter()
                .flat_map(|name| self.sources.settings.environment.paths(name));
            homes.any(|home| resolve(&home).starts_with(top))
        };
        real.starts_with(self.sources.root())
            || real.starts_with(importing.chain[0].with_file_name(""))
            || real.starts_with(top) && !holds_home() && !is_ignored(real, top)
    }

    /// Checks that a file may be given to the model with no question. `real` is `path` with its links resolved.
    fn check_place(&self, path: &Path, real: &Path, importing: &Importing<'_>) -> Result<(), ImportProblem> {
        let sources = self.sources;
        if importing.is_users {
            // The user's file may be a link into a repository of their settings.
            let mut folders = sources.users_folders();
            folders.push(importing.chain[0].with_file_name(""));
            if !folders.iter().any(|folder| real.starts_with(resolve(folder))) {
                return Err(ImportProblem::OutsideUsersFolders);
            } else if !is_document(real) {
                return Err(ImportProblem::NoDocument);
            }
        } else if !self.is_of_project(real, importing) {
            return Err(ImportProblem::OutsideProject);
        }
        let rules = &sources.paths;
        let is_hidden = |path: &Path| match importing.is_users && path.starts_with(sources.data_folder) {
            // With PILLION_HOME the user's instructions are in the data folder, which is otherwise hidden whole.
            true => rules.is_denied(path) || rules.holds_secrets(path),
            false => rules.hides(path),
        };
        let unresolved = resolve(&path.with_file_name("")).join(path.file_name().unwrap_or_default());
        if is_hidden(real) || is_hidden(&unresolved) { Err(ImportProblem::Hidden) } else { Ok(()) }
    }
}
