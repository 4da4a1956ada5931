//! The Markdown that users and projects keep for the agent: instructions, skills, commands, roles and memory.

pub mod commands;
mod error;
mod found;
mod front_matter;
mod imports;
mod install;
pub(crate) mod instructions;
pub mod memory;
pub mod roles;
mod section;
pub mod skills;
mod sources;

use std::path::PathBuf;

use pillion_config::{Config, ConfigLoader};

use self::commands::Command;
pub use self::error::{InstallError, MemoryError};
pub use self::found::Found;
use self::memory::Scope;
use self::roles::Role;
pub(crate) use self::section::Section;
use self::skills::Skill;
use self::sources::Sources;

/// The library of one workspace. It keeps nothing, and each call reads the files anew.
pub struct Library<'a>(Sources<'a>);

impl<'a> Library<'a> {
    pub fn new(settings: &'a Config, loader: &'a ConfigLoader) -> Self {
        Self(Sources::new(settings, loader))
    }

    /// The user's instructions, and then the project's from the top of its repository down.
    pub(crate) fn instructions(&self) -> Found<Section> {
        instructions::instructions(&self.0)
    }

    /// The instructions of these folders below the workspace's top.
    pub(crate) fn nested_instructions(&self, folders: &[PathBuf]) -> Found<Section> {
        instructions::nested_instructions(&self.0, folders)
    }

    /// The slash commands that stand for a prompt. They need no trust, since they are only text that the user sends.
    pub fn commands(&self) -> Found<Command> {
        commands::commands(&self.0)
    }

    /// The user's skills, and the project's once it is trusted.
    pub fn skills(&self) -> Found<Skill> {
        skills::skills(&self.0)
    }

    /// The explorer, the user's roles, and the project's once it is trusted.
    pub fn roles(&self) -> Found<Role> {
        roles::roles(&self.0)
    }

    /// The warnings on the files that every session reads.
    pub fn warnings(&self) -> Vec<String> {
        [
            self.instructions().warnings,
            self.skills().warnings,
            self.commands().warnings,
            self.roles().warnings,
        ]
        .concat()
    }

    /// The folder that `install` puts skills in.
    pub fn skills_folder(&self) -> PathBuf {
        skills::skills_folder(&self.0)
    }

    /// Installs the skills in a folder or at a git URL, which `#FOLDER` may follow. Returns their names.
    pub async fn install(&self, source: &str, replaces: bool) -> Result<Found<String>, InstallError> {
        install::install(&self.0, source, replaces).await
    }

    /// Removes a skill from the folder that `install` puts them in. Returns the skill's folder.
    pub fn remove_skill(&self, name: &str) -> Result<PathBuf, InstallError> {
        install::remove_skill(&self.0, name)
    }

    /// The file of notes. A project's is kept outside of the project, so that it is never committed.
    pub fn memory_file(&self, scope: Scope) -> PathBuf {
        memory::memory_file(&self.0, scope)
    }

    pub fn memory(&self, scope: Scope) -> Result<String, MemoryError> {
        memory::memory(&self.0, scope)
    }

    /// The notes of both scopes, for the system prompt.
    pub(crate) fn memories(&self) -> Found<Section> {
        memory::memories(&self.0)
    }

    /// Takes out the one note that has `old` in it, and adds `new` as a note.
    pub fn change_memory(
        &self,
        scope: Scope,
        old: Option<&str>,
        new: Option<&str>,
    ) -> Result<(), MemoryError> {
        memory::change_memory(&self.0, scope, old, new)
    }
}
