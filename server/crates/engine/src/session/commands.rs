//! Carries out the commands that a door sends. Each has its own type of reply, which is a future if it must wait.

use std::io;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use pillion_config::Project;
use pillion_process::Task;
use pillion_protocol::command::*;
use pillion_protocol::{Annotation, AnnotationKind, Ending, Outcome, Prompt, Queued};
use pillion_text::Hunk;

use super::error::SessionError;
use super::handle::Session;
use super::life::Stop;
use super::rewind::RewindPreview;
use crate::client::Client;
use crate::review::{comments, decisions, outside};
use crate::services::mcp::Wanted;
use crate::{subagents, turn};

type Pending<T> = BoxFuture<'static, Result<T, SessionError>>;

pub trait Command {
    type Reply;

    #[doc(hidden)]
    fn carry_out(self, session: &Arc<Session>) -> Self::Reply;
}

/// A command whose meaning depends on the client that sends it.
pub trait ClientCommand {
    type Reply;

    #[doc(hidden)]
    fn carry_out(self, session: &Arc<Session>, client: &Arc<Client>) -> Self::Reply;
}

impl Session {
    pub fn send<C: Command>(self: &Arc<Self>, command: C) -> C::Reply {
        self.log_command::<C>();
        command.carry_out(self)
    }

    pub fn send_from<C: ClientCommand>(self: &Arc<Self>, client: &Arc<Client>, command: C) -> C::Reply {
        self.log_command::<C>();
        command.carry_out(self, client)
    }

    fn log_command<C>(&self) {
        let name = std::any::type_name::<C>().rsplit("::").next();
        tracing::debug!(session = self.id(), command = name, "command received");
    }
}

impl ClientCommand for Submit {
    /// The turn goes on if this is dropped.
    type Reply = BoxFuture<'static, Ending>;

    fn carry_out(self, session: &Arc<Session>, client: &Arc<Client>) -> Self::Reply {
        if !session.is_busy() {
            session.attendance.work_begins();
        }
        let mut prompt = self.0;
        if prompt.kind.is_message() {
            prompt.comments = session.shared.annotations.ids(AnnotationKind::Comment);
        }
        session.main.submit(prompt, Some(client.clone())).boxed()
    }
}

impl ClientCommand for RunCommand {
    /// Resolves when the command has ended or become a task. The command goes on if this is dropped.
    type Reply = BoxFuture<'static, Option<Outcome>>;

    fn carry_out(self, session: &Arc<Session>, client: &Arc<Client>) -> Self::Reply {
        if !session.has_work() {
            session.attendance.work_begins();
        }
        let cancel = session.users_commands.lock().clone();
        let running = turn::run_users_command(session.main.clone(), self.0, client.clone(), cancel);
        tokio::spawn(running).map(Result::ok).boxed()
    }
}

impl Command for StopAll {
    /// Resolves when the work has ended.
    type Reply = BoxFuture<'static, ()>;

    fn carry_out(self, session: &Arc<Session>) -> Self::Reply {
        let session = session.clone();
        Box::pin(async move { session.stop_work(Stop::Cancel).await })
    }
}

impl Command for Detach {
    type Reply = ();

    fn carry_out(self, session: &Arc<Session>) {
        session.attendance.detach(session.is_busy());
    }
}

impl Command for Cancel {
    type Reply = ();

    fn carry_out(self, session: &Arc<Session>) {
        std::mem::take(&mut *session.users_commands.lock()).cancel();
        session.main.queue.cancel_running();
    }
}

impl Command for CancelAll {
    type Reply = ();

    fn carry_out(self, session: &Arc<Session>) {
        Cancel.carry_out(session);
        session.main.queue.cancel_all();
    }
}

impl Command for CancelPrompt {
    /// Whether the prompt was running or waiting.
    type Reply = bool;

    fn carry_out(self, session: &Arc<Session>) -> bool {
        session.main.queue.cancel_prompt(&self.0)
    }
}

impl Command for Withdraw {
    /// The prompts that were taken back.
    type Reply = Vec<Queued>;

    fn carry_out(self, session: &Arc<Session>) -> Self::Reply {
        // The process may end between two withdrawals, or before an answer is out. So the session's next owner
        // hands out the held prompts.
        if session.shared.closing.is_cancelled() {
            return Vec::new();
        }
        session.main.queue.withdraw(self.0.as_deref())
    }
}

impl Command for AnswerQuestion {
    /// False if the question is gone, or does not take this answer.
    type Reply = bool;

    fn carry_out(self, session: &Arc<Session>) -> bool {
        session.shared.approvals.answer(self.0, self.1)
    }
}

impl Command for SetMode {
    type Reply = ();

    fn carry_out(self, session: &Arc<Session>) {
        session.main.set_mode(self.0);
    }
}

impl Command for SetModel {
    type Reply = Result<(), SessionError>;

    fn carry_out(self, session: &Arc<Session>) -> Self::Reply {
        Ok(session.main.model.set(&session.config(), &self.0)?)
    }
}

impl Command for SetEffort {
    type Reply = ();

    fn carry_out(self, session: &Arc<Session>) {
        session.main.model.set_effort(self.0);
    }
}

impl ClientCommand for SetOtherFolders {
    type Reply = ();

    fn carry_out(self, session: &Arc<Session>, client: &Arc<Client>) {
        session.shared.checkout.set_other_folders(client.id, self.0);
    }
}

impl Command for Decide {
    /// How many hunks were decided.
    type Reply = Pending<usize>;

    fn carry_out(self, session: &Arc<Session>) -> Self::Reply {
        let main = session.main.clone();
        Box::pin(async move {
            let is_chosen = |hunk: &Hunk| self.hunks.as_ref().is_none_or(|ids| ids.contains(&hunk.id));
            Ok(decisions::decide(&main, self.kind, self.decision, self.reason.as_deref(), is_chosen).await?)
        })
    }
}

impl Command for AddComment {
    type Reply = Pending<Annotation>;

    fn carry_out(self, session: &Arc<Session>) -> Self::Reply {
        let shared = session.shared.clone();
        Box::pin(async move { Ok(comments::add(&shared, &self.path, self.lines, &self.text).await?) })
    }
}

impl Command for RemoveAnnotations {
    /// How many of them were there.
    type Reply = usize;

    fn carry_out(self, session: &Arc<Session>) -> usize {
        session.shared.annotations.remove(&self.0)
    }
}

impl Command for PreviewRewind {
    type Reply = Pending<Arc<RewindPreview>>;

    fn carry_out(self, session: &Arc<Session>) -> Self::Reply {
        let session = session.clone();
        Box::pin(async move { session.rewinds.preview(self.0, self.1).await })
    }
}

impl Command for ConfirmRewind {
    /// The preview that was carried out.
    type Reply = Pending<Arc<RewindPreview>>;

    fn carry_out(self, session: &Arc<Session>) -> Self::Reply {
        let session = session.clone();
        Box::pin(async move { session.rewinds.confirm(self.0, self.1).await })
    }
}

impl Command for CancelRewind {
    /// Whether there was a preview.
    type Reply = bool;

    fn carry_out(self, session: &Arc<Session>) -> bool {
        session.rewinds.cancel()
    }
}

impl Command for Allow {
    type Reply = Pending<()>;

    fn carry_out(self, session: &Arc<Session>) -> Self::Reply {
        let shared = session.shared.clone();
        Box::pin(async move { Ok(shared.allow(&[self.0.parse()?]).await?) })
    }
}

impl Command for Revoke {
    /// Whether the rule was there.
    type Reply = Pending<bool>;

    fn carry_out(self, session: &Arc<Session>) -> Self::Reply {
        let shared = session.shared.clone();
        Box::pin(async move {
            let rule = self.0.parse()?;
            let was_granted = shared.guard.revoke(&rule);
            Ok(shared.project.revoke(rule).await? || was_granted)
        })
    }
}

impl Command for Trust {
    /// The settings that are now trusted.
    type Reply = Pending<Project>;

    fn carry_out(self, session: &Arc<Session>) -> Self::Reply {
        let project = session.shared.project.clone();
        Box::pin(async move {
            let settings = project.reload().await?.project.clone().ok_or(SessionError::NothingToTrust)?;
            project.trust(settings.clone()).await?;
            Ok(settings)
        })
    }
}

impl Command for StopSubagent {
    type Reply = Result<(), SessionError>;

    fn carry_out(self, session: &Arc<Session>) -> Self::Reply {
        subagents::running(&session.main, &self.0)?.queue.stop_for_good();
        Ok(())
    }
}

impl Command for MessageSubagent {
    type Reply = Result<(), SessionError>;

    fn carry_out(self, session: &Arc<Session>) -> Self::Reply {
        let prompt = Prompt {
            text: self.text,
            context: "This message is from the user.".to_owned(),
            ..Prompt::default()
        };
        drop(subagents::running(&session.main, &self.name)?.submit(prompt, None));
        Ok(())
    }
}

impl Command for StopTask {
    type Reply = ();

    fn carry_out(self, session: &Arc<Session>) {
        if let Some(task) = session.task(&self.0) {
            task.stop();
        }
    }
}

fn task_to_type_into(session: &Session, id: &str) -> io::Result<Arc<Task>> {
    session.task(id).ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, "it has ended"))
}

impl Command for WriteToTask {
    type Reply = BoxFuture<'static, io::Result<()>>;

    fn carry_out(self, session: &Arc<Session>) -> Self::Reply {
        let task = task_to_type_into(session, &self.0);
        Box::pin(async move { task?.write(&self.1).await })
    }
}

impl Command for CloseTaskInput {
    type Reply = BoxFuture<'static, io::Result<()>>;

    fn carry_out(self, session: &Arc<Session>) -> Self::Reply {
        let task = task_to_type_into(session, &self.0);
        Box::pin(async move { task?.close_stdin().await })
    }
}

impl Command for ResizeTask {
    type Reply = io::Result<()>;

    fn carry_out(self, session: &Arc<Session>) -> Self::Reply {
        task_to_type_into(session, &self.id)?.resize(self.columns, self.rows)
    }
}

/// Starts the MCP servers that the client names. They outrank the settings' servers of the same names.
pub struct SetMcpServers(pub Vec<Wanted>);

impl ClientCommand for SetMcpServers {
    type Reply = ();

    fn carry_out(self, session: &Arc<Session>, client: &Arc<Client>) {
        session.shared.mcp.set_from_client(client.id, self.0);
        session.start_mcp_servers();
    }
}

impl Command for RestartMcpServer {
    type Reply = Result<(), SessionError>;

    fn carry_out(self, session: &Arc<Session>) -> Self::Reply {
        session.shared.mcp.get(&self.0)?.server.restart();
        Ok(())
    }
}

impl Command for StopRepl {
    /// Whether Python was running.
    type Reply = bool;

    fn carry_out(self, session: &Arc<Session>) -> bool {
        session.main.repl.stop()
    }
}

impl Command for LogInToMcpServer {
    /// The page to open. The user is told when the login has ended.
    type Reply = Pending<String>;

    fn carry_out(self, session: &Arc<Session>) -> Self::Reply {
        let shared = session.shared.clone();
        Box::pin(async move {
            let connected = shared.mcp.get(&self.0)?;
            let login = shared.services.mcp.begin_login(connected.wanted()).await?;
            let page = login.url().to_owned();
            let server = Arc::downgrade(&connected.server);
            let subscribers = Arc::downgrade(&shared.subscribers);
            tokio::spawn(async move {
                let said = match login.finish().await {
                    Ok(()) => {
                        server.upgrade().inspect(|server| server.restart());
                        format!("You are logged in to `{}`.", self.0)
                    }
                    Err(error) => error.to_string(),
                };
                subscribers.upgrade().inspect(|subscribers| subscribers.notice(said));
            });
            Ok(page)
        })
    }
}

impl Command for FileTouched {
    type Reply = BoxFuture<'static, ()>;

    fn carry_out(self, session: &Arc<Session>) -> Self::Reply {
        let main = session.main.clone();
        Box::pin(async move { outside::look_at(&main, &self.0).await })
    }
}

impl Command for FileRenamed {
    type Reply = BoxFuture<'static, ()>;

    fn carry_out(self, session: &Arc<Session>) -> Self::Reply {
        let main = session.main.clone();
        Box::pin(async move { outside::renamed(&main, &self.from, &self.to).await })
    }
}

impl Command for FileFormatted {
    type Reply = BoxFuture<'static, ()>;

    fn carry_out(self, session: &Arc<Session>) -> Self::Reply {
        let main = session.main.clone();
        Box::pin(
            async move { outside::formatted(&main, &self.path, self.from_version, self.to_version).await },
        )
    }
}

impl Command for Leave {
    type Reply = ();

    fn carry_out(self, session: &Arc<Session>) {
        session.ready_sessions.leave(&session.main);
    }
}
