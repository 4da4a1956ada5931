//! Copies skills into the user's folder, from another folder or from a git repository, and removes them.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use pillion_process::{Owned, Spec, Task};
use pillion_text::one_line;
use pillion_workspace::{expand_home, path_outside, read_text, resolve};

use super::skills::{self, Skill};
use super::{Found, Library};

const CLONE_LIMIT: Duration = Duration::from_secs(120);
const MOST_FILES: usize = 2000;
const MOST_BYTES: u64 = 32 << 20;

impl Library<'_> {
    /// `source` is a folder or a git URL, which `#FOLDER` may follow. Gives the names of all the skills in it.
    pub async fn install(&self, source: &str, replaces: bool) -> Result<Found<String>, String> {
        let target = self.skills_folder();
        let failed = |error: io::Error| format!("Cannot write to {}: {error}.", target.display());
        std::fs::create_dir_all(&target).map_err(failed)?;
        // Hidden, and on the same file system, so that a skill is there whole or not at all.
        let staging = tempfile::tempdir_in(&target).map_err(failed)?;
        let local = self.root().join(expand_home(Path::new(source.trim())));
        let from = match local.exists() {
            true if local.ends_with(skills::FILE) => resolve(&local.with_file_name("")),
            true => resolve(&local),
            false => self.fetch(source.trim(), staging.path()).await?,
        };
        let (mut found, mut staged) = (Found::default(), Vec::new());
        let hidden = super::PROJECT_FOLDERS.iter().flat_map(|name| skills::folders(&from.join(name)));
        for folder in skills::folders(&from).into_iter().chain(hidden) {
            let file = folder.join(skills::FILE);
            let text = match resolve(&file).starts_with(&from) && !file.is_symlink() {
                true => read_text(&file).map_err(|error| error.to_string()),
                false => Err("it is a link".to_owned()),
            };
            match text.and_then(|text| Skill::parse(&folder, &text.unwrap_or_default(), false)) {
                Ok((skill, _)) if found.items.contains(&skill.name) => {}
                Ok((skill, _)) if target.join(&skill.name).exists() && !replaces => {
                    let name = skill.name;
                    return Err(format!(
                        "`{name}` is installed already. `pillion skills install --force` replaces it."
                    ));
                }
                Ok((skill, _)) => {
                    let copy = staging.path().join(format!("new-{}", skill.name));
                    self.copy(&folder, &copy, &mut (MOST_FILES, MOST_BYTES), &mut found.warnings)
                        .map_err(|error| format!("Cannot copy `{}`: {error}.", skill.name))?;
                    staged.push(copy);
                    found.items.push(skill.name);
                }
                Err(why) => found.warnings.push(self.unused(file.strip_prefix(&from).unwrap_or(&file), &why)),
            }
        }
        if staged.is_empty() {
            let why = found.warnings.first().map_or("A skill is a folder with a SKILL.md.", String::as_str);
            return Err(format!("There is no skill in {source}. {why}"));
        }
        for (copy, name) in staged.iter().zip(&found.items) {
            let (place, old) = (target.join(name), staging.path().join(format!("old-{name}")));
            let _ = std::fs::rename(&place, &old);
            std::fs::rename(copy, &place)
                .inspect_err(|_| drop(std::fs::rename(old, &place)))
                .map_err(failed)?;
        }
        Ok(found)
    }

    /// Only one that `install` could have put there.
    pub fn remove_skill(&self, name: &str) -> Result<PathBuf, String> {
        let (target, all) = (self.skills_folder(), self.skills().items);
        let known = all.iter().find(|skill| skill.name == name);
        let is_meant = |folder: &PathBuf| {
            folder.ends_with(name) || known.is_some_and(|skill| skill.folder == resolve(folder))
        };
        match (super::entries(&target).into_iter().find(is_meant), known) {
            (Some(folder), _) => std::fs::remove_dir_all(&folder)
                .map(|()| folder.clone())
                .map_err(|error| format!("Cannot remove {}: {error}.", folder.display())),
            (None, Some(skill)) => {
                Err(format!("Pillion did not install `{name}`. It is in {}.", skill.folder.display()))
            }
            (None, None) => {
                let hint = pillion_text::suggestion(name, all.iter().map(|skill| &*skill.name));
                Err(format!("There is no skill `{name}`.{hint}"))
            }
        }
    }

    async fn fetch(&self, source: &str, staging: &Path) -> Result<PathBuf, String> {
        let (url, inside) = source.split_once('#').unwrap_or((source, ""));
        if !url.contains(':') {
            return Err(format!("{source} is neither a folder nor a git URL."));
        }
        // A skill with no name of its own gets the repository's.
        let name = url.trim_end_matches('/').rsplit(['/', ':']).next().unwrap_or_default();
        let clone = staging.join("clone").join(name.trim_end_matches(".git").replace('.', "-"));
        let variables = [
            ("URL", url.to_owned()),
            ("CLONE", clone.to_string_lossy().into_owned()),
            ("GIT_ALLOW_PROTOCOL", "https:http:ssh:git:file".to_owned()),
            ("PATH", path_outside(self.root()).to_string_lossy().into_owned()),
        ];
        let spec = Spec {
            command: r#"git clone --quiet --depth 1 -- "$URL" "$CLONE""#.to_owned(),
            folder: staging.to_owned(),
            lifetime: CLONE_LIMIT,
            withheld: self.settings.key_variables(),
            variables: variables.map(|(name, value)| (name.to_owned(), value)).into(),
            ..Spec::default()
        };
        let task = Task::start(String::new(), spec).map_err(|error| format!("Cannot run git: {error}."))?;
        let Owned(task) = &Owned(task);
        task.ended().await;
        if task.status().exit_code != Some(0) {
            return Err(format!("git clone {}: {}", task.status(), one_line(&task.recent(2000).text, 500)));
        }
        let folder = resolve(&clone.join(inside));
        let is_there = folder.starts_with(resolve(&clone)) && folder.is_dir();
        is_there.then_some(folder).ok_or(format!("The repository has no folder `{inside}`."))
    }

    fn copy(
        &self,
        from: &Path,
        to: &Path,
        room: &mut (usize, u64),
        warnings: &mut Vec<String>,
    ) -> io::Result<()> {
        std::fs::create_dir(to)?;
        for entry in std::fs::read_dir(from)? {
            let (entry, most) = (entry?, MOST_BYTES >> 20);
            let (about, path, copy) = (entry.metadata()?, entry.path(), to.join(entry.file_name()));
            let left = room.0.checked_sub(1).zip(room.1.checked_sub(about.len()));
            *room = left.ok_or(io::Error::other(format!("it has over {MOST_FILES} files or {most} MiB")))?;
            if entry.file_name() == ".git" {
                continue;
            } else if about.is_dir() {
                self.copy(&path, &copy, room, warnings)?;
            } else if about.is_file() && !self.paths.holds_secrets(&path) {
                std::fs::copy(path, copy)?;
            } else {
                warnings
                    .push(self.unused(entry.file_name().as_ref(), "links and secret files are not copied"));
            }
        }
        Ok(())
    }
}
