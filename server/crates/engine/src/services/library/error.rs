//! Why a file of the library is not used, and why a change to the library failed.

use std::io;
use std::path::PathBuf;

use pillion_text::{exactly, one_line};

/// What is wrong with one file. Each message completes "The file is not used: …".
#[derive(Debug, thiserror::Error)]
pub enum FileProblem {
    #[error(transparent)]
    Unreadable(#[from] pillion_workspace::Error),
    #[error("it leads to a file that the model may not read")]
    LeadsToHiddenFile,
    #[error("it is a link")]
    Link,
    #[error("links and secret files are not copied")]
    NotCopied,
    #[error("its front matter has no closing `---`")]
    UnclosedFrontMatter,
    #[error("its front matter is not valid YAML at line {line}: {}", cause.info())]
    InvalidYaml { line: usize, cause: yaml_rust2::ScanError },
    #[error("its front matter has no `description`")]
    NoDescription,
    #[error("its `name` has no letter or digit")]
    EmptyName,
    #[error("a command's name has only letters, digits, `-` and `_`")]
    BadCommandName,
    #[error("it has no prompt")]
    NoPrompt,
    #[error("its `{0}` must be text")]
    NotText(&'static str),
    #[error("its `{0}` must be a list of names")]
    NotList(&'static str),
    #[error("its `tools` is blank. Leave the field out for all tools, or write `[]` for none")]
    BlankTools,
    #[error("its field `{given}` would have no effect. Write `{meant}`")]
    MisspeltField { given: String, meant: &'static str },
    #[error("in its `disallowedTools`, {0}")]
    BadDeniedTool(ToolProblem),
    #[error(transparent)]
    BadMode(<pillion_protocol::Mode as std::str::FromStr>::Err),
}

/// What is wrong with a tool's name in a role's file.
#[derive(Debug, thiserror::Error)]
pub enum ToolProblem {
    #[error("there is no tool `{name}`.{suggestion}")]
    Unknown { name: String, suggestion: String },
    #[error("`{0}` names arguments, and a role can only have a whole tool.")]
    HasArguments(String),
}

#[derive(Debug, thiserror::Error)]
#[error("{} is not used: {}", exactly(name, 300), sentence(problem))]
pub struct UnusedFile {
    /// The file's path, relative to the workspace if it is within it.
    pub name: String,
    pub problem: FileProblem,
}

/// A problem on one line, with a full stop unless it ends a sentence already.
fn sentence(problem: &impl ToString) -> String {
    let line = one_line(&problem.to_string(), 300);
    if line.ends_with(['.', '?']) { line } else { line + "." }
}

/// Why an `@` import in a file of instructions is not followed.
#[derive(Debug, thiserror::Error)]
pub(super) enum ImportProblem {
    #[error("there is no such file")]
    Missing,
    #[error("it is a folder")]
    Folder,
    #[error("it leads out of the project")]
    OutsideProject,
    #[error("it leads out of your own folders of instructions")]
    OutsideUsersFolders,
    #[error("your own instructions can import only Markdown and text files")]
    NoDocument,
    #[error("the model may not read that file")]
    Hidden,
    #[error("it leads back to a file that imports it")]
    Cycle,
    #[error("imports go at most {0} levels deep")]
    TooDeep(usize),
    #[error("a file of instructions has at most {0} imports, so the rest are left out too")]
    TooMany(usize),
    #[error("a file of instructions has at most {0} characters with all its imports")]
    NoRoom(usize),
    #[error(transparent)]
    File(#[from] FileProblem),
}

#[derive(Debug, thiserror::Error)]
#[error("@{name} in {} is not followed: {}", exactly(file, 300), sentence(problem))]
pub(super) struct UnfollowedImport {
    pub name: String,
    /// The file that has the import.
    pub file: String,
    pub problem: ImportProblem,
}

#[derive(Debug, thiserror::Error)]
pub enum MemoryError {
    #[error(transparent)]
    Unreadable(#[from] UnusedFile),
    #[error("{count} notes on {scope} have that text, and not one.")]
    NotOneMatch { count: usize, scope: &'static str },
    #[error("A note has 1 to {most} characters.")]
    NoteLength { most: usize },
    #[error("The notes are at their limit of {most} characters. Remove some first.")]
    Full { most: usize },
    #[error("Cannot change {}: {cause}.", file.display())]
    Folder { file: PathBuf, cause: io::Error },
    #[error("Cannot change {}: {cause}.", file.display())]
    Write { file: PathBuf, cause: pillion_workspace::Error },
}

/// Why skills could not be installed or removed.
#[derive(Debug, thiserror::Error)]
pub enum InstallError {
    #[error("Cannot write to {}: {cause}.", folder.display())]
    Write { folder: PathBuf, cause: io::Error },
    #[error("`{name}` is installed already. `pillion skills install --force` replaces it.")]
    AlreadyInstalled { name: String },
    #[error("Cannot copy `{name}`: {cause}.")]
    Copy { name: String, cause: io::Error },
    #[error(
        "There is no skill in {origin}. {}",
        first_warning.as_deref().unwrap_or("A skill is a folder with a SKILL.md.")
    )]
    NoSkills { origin: String, first_warning: Option<String> },
    #[error("{origin} is neither a folder nor a git URL.")]
    UnknownOrigin { origin: String },
    #[error("Cannot run git: {0}.")]
    StartGit(io::Error),
    #[error("git clone {status}: {}", one_line(output, 500))]
    Clone { status: pillion_process::Status, output: String },
    #[error("The repository has no folder `{folder}`.")]
    NoFolderInRepository { folder: String },
    #[error("Cannot remove {}: {cause}.", folder.display())]
    Remove { folder: PathBuf, cause: io::Error },
    #[error("Pillion did not install `{name}`. It is in {}.", folder.display())]
    NotInstalledByPillion { name: String, folder: PathBuf },
    #[error("There is no skill `{name}`.{suggestion}")]
    NoSuchSkill { name: String, suggestion: String },
}
