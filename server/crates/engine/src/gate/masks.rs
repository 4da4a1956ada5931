//! Keeps secret values out of a call's result, and masks out of what a call runs.

use pillion_policy::{Access, ServiceKind};
use pillion_secrets::{mask_in_place, masker};

use super::{Gate, Passed, Stopped};

const ON_MASKS: &str = "`[NAME][masked]` stands for a secret value, which the real file or output has in its place. An \
                        edit that leaves a mask where it is keeps the value.";

fn has_mask(text: &str) -> bool {
    masker().masks_in(text).next().is_some()
}

impl Gate<'_> {
    /// This comes before the result is cut to size, which could leave half of a value.
    pub(super) fn mask(&self, passed: &mut Passed) {
        mask_in_place(&mut passed.result.content);
        if has_mask(&passed.result.content) {
            self.session.note_once(ON_MASKS.to_owned());
        }
    }

    /// A command or an MCP tool would take a mask for the value, and might write it to a file. An edit would put
    /// it into a file's name.
    pub(super) fn refuse_masks(&self, access: &Access) -> Result<(), Stopped> {
        if let Access::Write(targets) = access
            && let Some(target) = targets.iter().find(|target| has_mask(&target.named.to_string_lossy()))
        {
            let name = self.session.workspace().name(&target.named);
            return Err(Stopped::from(format!(
                "Not changed: a part of {name} is only the mask of a secret value."
            )));
        }
        let is_mcp = matches!(access, Access::Service(service) if service.kind == ServiceKind::Mcp);
        if !is_mcp && !matches!(access, Access::Execute(_) | Access::Input { .. }) {
            return Ok(());
        }
        match masker().masks_in(&self.card.input.to_string()).next() {
            Some(mask) => Err(Stopped::from(format!(
                "Not run: {mask} is only the mask of a secret value. Have the command take the value from its \
                 variable or its file, or change the file with an edit."
            ))),
            None => Ok(()),
        }
    }

    /// A command may have written a new secret, or with more than the usual rights, changed git's settings.
    pub(super) async fn look_after_command(&self, access: &Access) {
        let Access::Execute(execution) = access else { return };
        let guarding = &self.session.guarding;
        if !execution.only_reads {
            guarding.glance(self.session.paths()).await;
        }
        if execution.is_approved || execution.is_users || execution.unsandboxed || execution.network {
            guarding.forget_repository();
        }
    }
}
