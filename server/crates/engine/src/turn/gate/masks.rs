//! Keeps secret values out of a call's result, and masks out of what a call runs.

use pillion_policy::{Access, ServiceKind};
use pillion_secrets::{mask_in_place, masker};

use super::call::{Gate, Passed, Stopped};

const ON_MASKS: &str = "`[NAME][masked]` stands for a secret value, which the real file or output has in its place. An \
                        edit that leaves a mask where it is keeps the value.";

fn has_mask(text: &str) -> bool {
    masker().masks_in(text).next().is_some()
}

/// Masks a result. This comes before the result is cut to size, which could leave half of a value.
pub(super) fn mask_result(gate: Gate<'_>, passed: &mut Passed) {
    mask_in_place(&mut passed.result.content);
    if has_mask(&passed.result.content) {
        gate.thread().note_once(ON_MASKS.to_owned());
    }
}

/// A command or an MCP tool would take a mask for the value, and might write it to a file. An edit would put
/// it into a file's name.
pub(super) fn refuse_masks(gate: Gate<'_>, access: &Access) -> Result<(), Stopped> {
    if let Access::Write(targets) = access
        && let Some(target) = targets.iter().find(|target| has_mask(&target.named.to_string_lossy()))
    {
        let name = gate.thread().workspace().name(&target.named);
        return Err(Stopped::failed(format!(
            "Not changed: a part of {name} is only the mask of a secret value."
        )));
    }
    let is_mcp = matches!(access, Access::Service(service) if service.kind == ServiceKind::Mcp);
    if !is_mcp && !matches!(access, Access::Execute(_) | Access::Input { .. }) {
        return Ok(());
    }
    match masker().masks_in(&gate.card.input.to_string()).next() {
        Some(mask) => Err(Stopped::failed(format!(
            "Not run: {mask} is only the mask of a secret value. Have the command take the value from its \
                 variable or its file, or change the file with an edit."
        ))),
        None => Ok(()),
    }
}

/// A command may have written a new secret, or with more than the usual rights, changed git's settings.
pub(super) async fn learn_from_command(gate: Gate<'_>, access: &Access) {
    let Access::Execute(execution) = access else { return };
    let shared = &gate.thread().shared;
    if !execution.only_reads {
        shared.guard.learn_new_secrets(shared.paths(&gate.turn.config)).await;
    }
    if execution.is_approved || execution.is_users || execution.unsandboxed || execution.network {
        shared.guard.forget_repository();
    }
}
