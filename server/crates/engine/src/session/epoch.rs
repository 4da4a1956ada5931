//! Begins an epoch: the system prompt and the tools that requests start with from then on.

use pillion_model::ToolSpec;
use pillion_store::record::Entry;

use super::history::specs;
use super::turn::{Halt, Turn};
use crate::models::Model;
use crate::{Event, Session, prompt, tools};

impl Session {
    /// A tool's schema as the model is sent it in this epoch.
    pub(crate) fn offered_schema(&self, name: &str) -> Option<serde_json::Value> {
        let epoch = self.history.lock().context.epoch.clone()?;
        epoch.tools.iter().find(|tool| tool.name == name).map(|tool| tool.parameters.clone())
    }
}

impl Turn<'_> {
    /// A new epoch, if this model's requests cannot extend those of the last.
    pub(super) fn new_epoch(&self, model: &Model) -> Option<Entry> {
        let Some(epoch) = self.session.history.lock().context.epoch.clone() else {
            return Some(self.epoch(model, None));
        };
        if epoch.model != model.id {
            let why = self.session.state.lock().choice.lost_because.take().map(|why| format!(" {why}"));
            let notice =
                format!("Going on with {} in place of {}.{}", model.id, epoch.model, why.unwrap_or_default());
            self.session.emit(Event::Notice(notice));
        }
        let essential = |tools: &[ToolSpec]| {
            Vec::from_iter(tools.iter().filter(|tool| tools::is_essential(&tool.name)).cloned())
        };
        let is_same = epoch.model == model.id
            && epoch.wire == model.wire()
            && essential(&epoch.tools) == essential(&specs(tools::offered(model, self.session)));
        (!is_same).then(|| self.epoch(model, None))
    }

    /// `images` is how many of those so far stay, if not all do.
    pub(super) fn epoch(&self, model: &Model, images: Option<usize>) -> Entry {
        let (session, mode) = (self.session, self.session.mode());
        let git = session.state.lock().git.clone().map(|text| prompt::Section::new("git", text));
        let sections: Vec<_> = session.briefing().into_iter().chain(git).collect();
        Entry::Epoch {
            model: model.id.clone(),
            mode: mode.name().to_owned(),
            system: prompt::system(&session.workspace, &session.settings(), model, mode, &sections),
            tools: tools::with_mcp_tools(tools::offered(model, session), session),
            wire: model.wire(),
            images,
            topics: sections.into_iter().map(|section| section.topic).collect(),
        }
    }

    /// Old images go several at a time, since each removal costs the provider's cache.
    pub(super) async fn limit_images(&self, model: &Model) -> Result<(), Halt> {
        let session = self.session;
        let most = if session.takes_images() { session.settings().context.max_images } else { 0 };
        let (all, new) = {
            let context = &session.history.lock().context;
            (context.images(), context.new_images())
        };
        if all <= most {
            return Ok(());
        }
        let kept = new.clamp(most / 2, most);
        session.emit(match most {
            0 => Event::Notice(format!(
                "{} takes no images here, so it is sent none. Choose a model that does.",
                model.id
            )),
            _ if new > most => {
                Event::Notice(format!("Only the last {most} images are sent, which is `max_images`."))
            }
            _ => Event::Remark(format!("The model no longer sees the oldest {} images.", all - kept)),
        });
        Ok(session.record(vec![self.epoch(model, Some(kept))]).await?)
    }
}
