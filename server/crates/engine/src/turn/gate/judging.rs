//! Finds out what the policy must know of a call, and gets its verdict.

use pillion_policy::mcp_names::resources_name;
use pillion_policy::{Access, CommandUse, Effect, ServiceKind, Verdict};
use pillion_protocol::Mode;
use pillion_store::record::Decider;

use super::call::{Gate, Stopped};
use crate::commands::spec::{announce_protection, protection};
use crate::shared::sandbox::Protection;
use crate::tools;

/// Returns the verdict, and the access with what has been found out about it. A forbidden call stops here.
pub(super) async fn judge(gate: Gate<'_>, access: &Access) -> Result<(Access, Verdict), Stopped> {
    let thread = gate.thread();
    let shared = &thread.shared;
    let config = &gate.turn.config;
    if let Some(why) = beyond_role(gate, access).filter(|_| gate.is_counted) {
        gate.unless_forbidden(Verdict::Forbidden(Decider::Rule, why.to_owned())).await?;
    }
    let mut access = access.clone();
    let runs = matches!(access, Access::Execute(_) | Access::Input { .. });
    let protection = if runs { protection(shared, config).await } else { Protection::Off };
    if matches!(access, Access::Execute(_) | Access::Write(_)) {
        shared.guard.load_git_settings(&shared.paths(config)).await;
    }
    let mut policy = thread.policy(config);
    policy.lacks_sandbox = matches!(protection, Protection::Missing(_));
    match &mut access {
        Access::Execute(execution) => {
            execution.shell = config.agents_shell();
            execution.call_id.clone_from(&gate.card.id);
            execution.needs_real_files = policy.needs_real_files(execution);
            let given = if config.sandbox.network { CommandUse::Network } else { CommandUse::Shell };
            execution.guarded_as = execution.reach().max(given);
            // What a command has anyway needs no question.
            execution.unsandboxed &= protection.confines();
            execution.network &=
                protection.confines() && protection != Protection::Wrapper && !config.sandbox.network;
            execution.only_reads = policy.only_reads(execution).await;
            execution.losses = policy.losses(execution).await;
        }
        Access::Input { task_id, reaches_further, is_trial, has_host_ports } => {
            let reach = shared.tasks.reach(task_id);
            *reaches_further = reach.is_further;
            *is_trial = reach.is_trial;
            *has_host_ports = reach.bounds.is_some_and(|bounds| !bounds.host_ports.is_empty());
        }
        Access::Service(service) if service.kind == ServiceKind::Fetch => {
            let main = thread.main();
            service.is_unnamed_host =
                !main.log.conversation().prompts.iter().any(|prompt| service.is_named_in(prompt));
        }
        // Only in plan mode does it matter whether an MCP server calls its tool read-only.
        Access::Service(service) if service.effect == Effect::Execute && policy.mode == Mode::Plan => {
            service.effect = tools::effect_of(&shared.mcp, service).await;
        }
        _ => {}
    }
    let verdict = gate.unless_forbidden(policy.judge(&access)).await?;
    if runs {
        announce_protection(thread, config).await;
    }
    Ok((access, verdict))
}

/// Why a subagent's role, or that of one above it, does not allow a call.
fn beyond_role(gate: Gate<'_>, access: &Access) -> Option<&'static str> {
    let has = |tool: &str| gate.thread().role_has_tool(tool);
    match access {
        _ if !has(&gate.card.tool) => Some("your role does not have that tool"),
        // A tool that mostly reads may also write, as `symbols` does in a rename.
        Access::Write(_) if !has("edit") && !has("write") => Some("your role changes no files"),
        Access::Service(service)
            if gate.card.tool == "mcp" && !has(&resources_name(service.words.first()?)) =>
        {
            Some("your role does not have that server's resources")
        }
        _ => None,
    }
}
