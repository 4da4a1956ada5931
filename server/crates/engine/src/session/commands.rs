//! The slash commands that stand for a prompt.

use std::sync::Arc;

use crate::library::commands::{Body, Command, filled};
use crate::{Event, Prompt, Session};

impl Session {
    pub fn commands(&self) -> Vec<Command> {
        [self.engine.library(&self.settings()).commands().items, self.mcp_commands()].concat()
    }

    pub async fn find_command(self: &Arc<Self>, name: &str) -> Option<Command> {
        let _ = self.reload_settings();
        self.await_mcp_command(name).await;
        self.commands().into_iter().find(|command| command.name == name.to_lowercase())
    }

    /// Warns of the files that are of no use too.
    pub(crate) fn look_for_commands(self: &Arc<Self>) {
        let top = self.top();
        top.heeded(top.engine.library(&top.settings()).commands());
        top.announce_commands();
    }

    /// Tells the door if they are no longer those that it has listed.
    pub(crate) fn announce_commands(self: &Arc<Self>) {
        let listed = self.state.lock().commands.clone();
        if listed.is_some_and(|listed| listed != self.commands()) {
            self.emit(Event::CommandsChanged);
        }
    }

    /// Those that a door lists for its client, which is told of any change to them.
    pub fn listed_commands(&self) -> Vec<Command> {
        let commands = self.commands();
        self.state.lock().commands = Some(commands.clone());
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
            // A server's text mentions no file of the user's.
            Body::Mcp { server, prompt: named } => {
                prompt.context += &format!(
                    "\nThat command stands for this request:\n{}",
                    self.mcp_prompt(server, named, argument).await?
                );
            }
            Body::Skill => {
                prompt.context += &format!("\nFollow this skill.\n{}", self.skill(&command.name, true)?)
            }
        }
        Ok(prompt)
    }
}
