//! The git repository that a workspace is in, as far as the guards need to know it.

use std::path::{Path, PathBuf};

use pillion_workspace::{git_output, read_text, resolve};

/// The entries of a repository's own folder that say what git runs.
const CONTROL_FILES: [&str; 3] = ["hooks", "config", "config.worktree"];
/// The ends of the names of the settings that make a command that only reads start a program.
const PROGRAMS: [&str; 8] =
    [".clean", ".smudge", ".process", ".textconv", ".command", ".external", ".program", ".fsmonitor"];
const OUTPUT_FOLDERS: &str = "build dist out target tmp coverage .next .nuxt .output .svelte-kit .serverless";
const MOST_SUBMODULES: usize = 50;

pub(crate) struct Repository {
    /// The top of the work tree.
    pub top: PathBuf,
    /// Git's own folder, which is usually `.git`.
    pub folder: PathBuf,
}

impl Repository {
    /// Finds the repository of a workspace. A command can write a `.git` file, so one counts only
    /// if it names a worktree that points back, or
    /// a submodule of a repository above.
    pub fn around(root: &Path) -> Option<Self> {
        let top = pillion_workspace::work_tree(root)?;
        let own = top.join(".git");
        if own.symlink_metadata().ok()?.is_dir() {
            return Some(Self { top: top.to_owned(), folder: own });
        }
        let pointer = |file: &Path, prefix| {
            let text = read_text(file).ok()??;
            Some(resolve(&file.with_file_name(text.strip_prefix(prefix)?.trim())))
        };
        let named = pointer(&own, "gitdir:").filter(|named| !named.starts_with(root))?;
        let is_submodule = top.ancestors().skip(1).any(|above| named.starts_with(above.join(".git/modules")));
        let folder = if is_submodule && named.join("objects").is_dir() {
            &named
        } else {
            let points_back = pointer(&named.join("gitdir"), "")? == own;
            named.parent().filter(|parent| points_back && parent.ends_with("worktrees"))?.parent()?
        };
        Some(Self { top: top.to_owned(), folder: folder.to_owned() })
    }

    /// The repository's hooks and settings, and those of its submodules.
    pub fn control_files(&self) -> Vec<PathBuf> {
        with_submodules(&self.folder)
            .iter()
            .flat_map(|folder| CONTROL_FILES.map(|name| folder.join(name)))
            .collect()
    }
}

/// A repository's own folder, and those of its submodules within it.
pub(crate) fn with_submodules(folder: &Path) -> Vec<PathBuf> {
    let mut repositories = vec![folder.to_owned()];
    let mut waiting = vec![folder.join("modules")];
    while let Some(folder) = waiting.pop().filter(|_| repositories.len() < MOST_SUBMODULES) {
        let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
        let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        for path in folders.map(|entry| entry.path()) {
            let is_repository = path.join("HEAD").exists();
            waiting.push(if is_repository { path.join("modules") } else { path.clone() });
            repositories.extend(is_repository.then_some(path));
        }
    }
    repositories
}

pub(crate) async fn ask_git(folder: &Path, words: &[&str]) -> Option<String> {
    String::from_utf8(git_output(folder, words).await?).ok()
}

/// Whether git can look at the files here without starting a program that the repository's own settings
/// name. An archive of a project can bring those along, and a command can make a repository.
pub(crate) async fn runs_no_programs(folder: &Path) -> bool {
    let Some(settings) = ask_git(folder, &["config", "--list", "--show-scope", "--name-only"]).await else {
        return false;
    };
    let is_users =
        |line: &str| ["system\t", "global\t", "command\t"].iter().any(|scope| line.starts_with(scope));
    settings.lines().all(|line| is_users(line) || !PROGRAMS.iter().any(|end| line.ends_with(end)))
}

/// The files that git tracks at or under these paths, each with whether it holds only what git has anyway.
pub(crate) async fn tracked(root: &Path, paths: &[PathBuf]) -> Vec<(PathBuf, bool)> {
    let names = paths.iter().filter_map(|path| path.strip_prefix(root).ok()?.to_str());
    let list = async |option| {
        ask_git(root, &["ls-files", "-z", option, "--"].into_iter().chain(names.clone()).collect::<Vec<_>>())
            .await
    };
    let all = list("-v").await.unwrap_or_default();
    let changed =
        if !all.is_empty() && runs_no_programs(root).await { list("--modified").await } else { None };
    // Any other letter than H means that git has been told not to look at the file.
    let file = |entry: &str| {
        let (letter, name) = entry.split_once(' ')?;
        let is_same = letter == "H"
            && changed.as_ref().is_some_and(|changed| changed.split('\0').all(|other| other != name));
        Some((root.join(name), is_same)).filter(|(path, _)| path.is_file())
    };
    all.split('\0').filter_map(file).collect()
}

/// The files among `files` that hold exactly what the current commit has.
pub(crate) async fn committed(root: &Path, files: &[PathBuf]) -> Vec<PathBuf> {
    let unchanged = tracked(root, files).await.into_iter().filter(|(_, is_same)| *is_same);
    let mut files: Vec<_> = unchanged.map(|(path, _)| path).collect();
    if !files.is_empty() {
        let staged = ask_git(root, &["diff", "--cached", "--name-only", "--relative", "-z"]).await;
        files.retain(|path| {
            staged.as_ref().is_some_and(|staged| staged.split('\0').all(|name| root.join(name) != *path))
        });
    }
    files
}

/// The files among `files` that a build has put into an ignored folder of its output, as Next.js does with `.env`.
pub(crate) async fn build_output(root: &Path, files: &[PathBuf]) -> Vec<PathBuf> {
    let mut output = Vec::new();
    for file in files {
        let above = file.strip_prefix(root).into_iter().flat_map(|relative| relative.ancestors().skip(1));
        let folder =
            above.filter(|folder| OUTPUT_FOLDERS.split(' ').any(|name| folder.ends_with(name))).last();
        if let Some(folder) = folder.and_then(Path::to_str)
            && ask_git(root, &["--no-literal-pathspecs", "check-ignore", "--", folder])
                .await
                .is_some_and(|ignored| !ignored.is_empty())
        {
            output.push(file.clone());
        }
    }
    output
}
