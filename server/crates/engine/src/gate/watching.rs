//! Decides which calls may change files behind Pillion's back, and has the files watched around them.

use std::sync::Arc;

use pillion_policy::{Access, Effect, ServiceKind};
use pillion_workspace::Witness;

use super::{Gate, Stopped};
use crate::hooks::Moment;
use crate::session::WatchedCall;
use crate::{CallKind, Diff, Session};

pub(super) struct Watch {
    _call: WatchedCall,
    /// For work that has no process of its own in the sandbox.
    unseen_writer: Option<Witness>,
}

impl Watch {
    /// Returns what has changed.
    pub async fn end(mut self, session: &Arc<Session>) -> Vec<Diff> {
        self.unseen_writer = None;
        session.after_command(true).await
    }
}

impl Gate<'_> {
    /// `None` for a call that changes no file, or only as the user's own work.
    pub(super) async fn watch_files(&self, access: &Access) -> Result<Option<Watch>, Stopped> {
        let session = self.session;
        let call = match access {
            Access::Execute(execution) if execution.may_write() => session.before_command().await?,
            Access::Input { .. } => session.before_command().await?,
            Access::Session if self.card.kind == CallKind::Execute => session.watch_call(),
            Access::Service(service)
                if service.kind == ServiceKind::Mcp && service.effect == Effect::Execute =>
            {
                return Ok(Some(self.watch_unseen_writer().await?));
            }
            _ => return Ok(None),
        };
        Ok(Some(Watch { _call: call, unseen_writer: None }))
    }

    async fn watch_unseen_writer(&self) -> Result<Watch, String> {
        let call = self.session.before_command().await?;
        Ok(Watch { _call: call, unseen_writer: Some(self.session.unseen_writer()) })
    }

    /// A hook after an edit is often a formatter. So it finds the edit saved, and its changes are the agent's.
    pub(super) async fn with_hooks_watched<T>(&self, hooks: impl Future<Output = T>) -> T {
        let (session, card) = (self.session, self.card);
        if card.kind != CallKind::Edit || !session.has_hooks(Moment::AfterTool, &card.tool) {
            return hooks.await;
        }
        session.save_edits().await;
        let watch = self.watch_unseen_writer().await;
        let said = hooks.await;
        // If the files could not be kept, the turn ends with that after this call.
        if let Ok(watch) = watch {
            watch.end(session).await;
        }
        said
    }
}
