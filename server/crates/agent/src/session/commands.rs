//! The slash commands that stand for a prompt.

use std::sync::Arc;

use crate::library::commands::{Body, Command, filled};
use crate::{Event, Prompt, Session};

impl Session {
    pub fn commands(&self) -> Vec<Command> {
        self.engine.library(&self.settings()).commands().items
    }

    pub async fn find_command(&self, name: &str) -> Option<Command> {
        let _ = self.reload_settings();
        self.commands().into_iter().find(|command| command.name == name.to_lowercase())
    }

    /// Warns of the files that are of no use, and tells the door if the commands are no longer the same.
    pub(crate) fn look_for_commands(self: &Arc<Self>) {
        if self.parent.is_some() {
            return;
        }
        self.heeded(self.engine.library(&self.settings()).commands());
        let commands = self.commands();
        if std::mem::replace(&mut self.state.lock().commands, commands.clone()) != commands {
            self.emit(Event::CommandsChanged);
        }
    }

    /// Those that a door lists for its client, which is told of any change to them.
    pub fn listed_commands(&self) -> Vec<Command> {
        let commands = self.commands();
        self.state.lock().commands.clone_from(&commands);
        commands
    }

    /// The user and the history keep the words that were typed. The model gets what they stand for too.
    pub async fn expand_command(
        self: &Arc<Self>,
        command: &Command,
        argument: &str,
        mut prompt: Prompt,
    ) -> Result<Prompt, String> {
        match &command.body {
            Body::Template(template) => prompt.expansion = filled(template, argument),
            Body::Skill => {
                prompt.context += &format!("\nFollow this skill.\n{}", self.skill(&command.name, true)?)
            }
        }
        Ok(prompt)
    }
}
