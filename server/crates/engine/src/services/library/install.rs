//! Copies skills into the user's folder, from another folder or from a git repository, and removes them.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use pillion_config::folders::PROJECT_FOLDERS;
use pillion_process::{Program, RunningProgram, State, Status};
use pillion_text::suggestion;
use pillion_workspace::{expand_home, read_text, resolve, resolve_chosen, search_path_outside};

use super::error::{FileProblem, InstallError};
use super::found::Found;
use super::skills::{self, Skill};
use super::sources::{Sources, entries};

const CLONE_LIMIT: Duration = Duration::from_secs(120);
const MOST_FILES: usize = 2000;
const MOST_BYTES: u64 = 32 << 20;

pub(super) async fn install(
    sources: &Sources<'_>,
    source: &str,
    replaces: bool,
) -> Result<Found<String>, InstallError> {
    let target = skills::skills_folder(sources);
    let failed = |cause| InstallError::Write { folder: target.clone(), cause };
    std::fs::create_dir_all(&target).map_err(failed)?;
    // The staging folder is hidden and on the same file system, so that a skill is there whole or not at all.
    let staging = tempfile::tempdir_in(&target).map_err(failed)?;
    let local = sources.root().join(expand_home(Path::new(source.trim())));
    let from = match local.exists() {
        true if local.ends_with(skills::FILE) => resolve_chosen(&local.with_file_name("")),
        true => resolve_chosen(&local),
        false => fetch(sources, source.trim(), staging.path()).await?,
    };
    let mut found = Found::default();
    let mut staged = Vec::new();
    let hidden = PROJECT_FOLDERS.iter().flat_map(|name| skills::folders(&from.join(name)));
    for folder in skills::folders(&from).into_iter().chain(hidden) {
        let file = folder.join(skills::FILE);
        let text = match resolve(&file).starts_with(&from) && !file.is_symlink() {
            true => read_text(&file).map_err(FileProblem::from),
            false => Err(FileProblem::Link),
        };
        match text.and_then(|text| Skill::parse(&folder, &text.unwrap_or_default(), false)) {
            Ok((skill, _)) if found.items.contains(&skill.name) => {}
            Ok((skill, _)) if target.join(&skill.name).exists() && !replaces => {
                return Err(InstallError::AlreadyInstalled { name: skill.name });
            }
            Ok((skill, _)) => {
                let copy = staging.path().join(format!("new-{}", skill.name));
                copy_folder(sources, &folder, &copy, &mut (MOST_FILES, MOST_BYTES), &mut found.warnings)
                    .map_err(|cause| InstallError::Copy { name: skill.name.clone(), cause })?;
                staged.push(copy);
                found.items.push(skill.name);
            }
            Err(problem) => found
                .warnings
                .push(sources.unused(file.strip_prefix(&from).unwrap_or(&file), problem).to_string()),
        }
    }
    if staged.is_empty() {
        let first_warning = found.warnings.into_iter().next();
        return Err(InstallError::NoSkills { origin: source.to_owned(), first_warning });
    }
    for (copy, name) in staged.iter().zip(&found.items) {
        let place = target.join(name);
        let old = staging.path().join(format!("old-{name}"));
        let _ = std::fs::rename(&place, &old);
        std::fs::rename(copy, &place).inspect_err(|_| drop(std::fs::rename(old, &place))).map_err(failed)?;
    }
    Ok(found)
}

pub(super) fn remove_skill(sources: &Sources<'_>, name: &str) -> Result<PathBuf, InstallError> {
    let target = skills::skills_folder(sources);
    let all = skills::skills(sources).items;
    let known = all.iter().find(|skill| skill.name == name);
    let is_meant = |folder: &PathBuf| {
        folder.ends_with(name) || known.is_some_and(|skill| skill.folder == resolve(folder))
    };
    match (entries(&target).into_iter().find(is_meant), known) {
        (Some(folder), _) => std::fs::remove_dir_all(&folder)
            .map(|()| folder.clone())
            .map_err(|cause| InstallError::Remove { folder, cause }),
        (None, Some(skill)) => {
            Err(InstallError::NotInstalledByPillion { name: name.to_owned(), folder: skill.folder.clone() })
        }
        (None, None) => {
            let suggestion = suggestion(name, all.iter().map(|skill| &*skill.name));
            Err(InstallError::NoSuchSkill { name: name.to_owned(), suggestion })
        }
    }
}

/// Clones a repository into `staging`, and returns the folder in it that `source` names.
async fn fetch(sources: &Sources<'_>, source: &str, staging: &Path) -> Result<PathBuf, InstallError> {
    let (url, inside) = source.split_once('#').unwrap_or((source, ""));
    if !url.contains(':') {
        return Err(InstallError::UnknownOrigin { origin: source.to_owned() });
    }
    // A skill with no name of its own gets the repository's.
    let name = url.trim_end_matches('/').rsplit(['/', ':']).next().unwrap_or_default();
    let clone = staging.join("clone").join(name.trim_end_matches(".git").replace('.', "-"));
    let search_path = sources.settings.environment.get("PATH").unwrap_or_default();
    let variables = [
        ("GIT_TERMINAL_PROMPT", "0".to_owned()),
        ("GIT_ALLOW_PROTOCOL", "https:http:ssh:git:file".to_owned()),
        ("PATH", search_path_outside(search_path, sources.root()).to_string_lossy().into_owned()),
    ];
    let arguments =
        ["clone", "--quiet", "--depth", "1", "--", url, &clone.to_string_lossy()].map(str::to_owned);
    let program = Program {
        command: "git".to_owned(),
        arguments: arguments.into(),
        folder: staging.to_owned(),
        inherited: sources.settings.environment_without_keys(),
        variables: variables.map(|(name, value)| (name.to_owned(), value)).into(),
    };
    let (git, input, _output) = RunningProgram::start(&program).map_err(InstallError::StartGit)?;
    drop(input);
    let status = match tokio::time::timeout(CLONE_LIMIT, git.gone()).await {
        Ok(status) => status,
        Err(_) => {
            git.stop();
            Status { state: State::TimedOut, ..git.gone().await }
        }
    };
    if status.exit_code != Some(0) {
        return Err(InstallError::Clone { status, output: git.errors() });
    }
    let folder = resolve(&clone.join(inside));
    let is_there = folder.starts_with(resolve(&clone)) && folder.is_dir();
    is_there.then_some(folder).ok_or_else(|| InstallError::NoFolderInRepository { folder: inside.to_owned() })
}

/// Copies a skill's folder. `room` is how many more files and bytes may be copied.
fn copy_folder(
    sources: &Sources<'_>,
    from: &Path,
    to: &Path,
    room: &mut (usize, u64),
    warnings: &mut Vec<String>,
) -> io::Result<()> {
    std::fs::create_dir(to)?;
    for entry in std::fs::read_dir(from)? {
        let entry = entry?;
        let most = MOST_BYTES >> 20;
        let about = entry.metadata()?;
        let path = entry.path();
        let copy = to.join(entry.file_name());
        let left = room.0.checked_sub(1).zip(room.1.checked_sub(about.len()));
        *room = left.ok_or(io::Error::other(format!("it has over {MOST_FILES} files or {most} MiB")))?;
        if entry.file_name() == ".git" {
            continue;
        } else if about.is_dir() {
            copy_folder(sources, &path, &copy, room, warnings)?;
        } else if about.is_file() && !sources.paths.holds_secrets(&path) {
            std::fs::copy(path, copy)?;
        } else {
            warnings.push(sources.unused(entry.file_name().as_ref(), FileProblem::NotCopied).to_string());
        }
    }
    Ok(())
}
