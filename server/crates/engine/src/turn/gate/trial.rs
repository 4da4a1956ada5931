//! Decides whether a command that would wait for the proposals can run on them.

use pillion_policy::{Access, Execution, Verdict};
use pillion_process::{SANDBOX_KINDS, SandboxKind};
use pillion_protocol::TrialOffer;
use pillion_store::record::Decider;

use super::call::Gate;
use crate::client::ClientKind;
use crate::trials;

/// A command as it would run on the proposals, and what the policy says of that.
pub(super) struct Trial {
    pub execution: Execution,
    pub verdict: Verdict,
}

impl Trial {
    /// `None` if the command must wait. `real_verdict` is the one for running it on the real files.
    pub async fn of(gate: Gate<'_>, execution: &Execution, real_verdict: &Verdict) -> Option<Self> {
        let thread = gate.thread();
        let config = &gate.turn.config;
        // Only Linux has layers. Elsewhere it is usual that a command waits, which needs no warning.
        if !SANDBOX_KINDS.contains(&SandboxKind::Namespaces) {
            return None;
        }
        // An ACP editor has no review in which a trial's changes could show.
        if execution.needs_real_files || thread.shared.project.client().kind == ClientKind::Acp {
            return None;
        }
        let execution = Execution {
            is_trial: true,
            tries_with_host_ports: matches!(real_verdict, Verdict::Run(Decider::Rule | Decider::Mode, _)),
            // What a trial removes is only proposed for deletion.
            losses: Default::default(),
            ..execution.clone()
        };
        let verdict = thread.policy(config).judge(&Access::Execute(execution.clone()));
        if matches!(verdict, Verdict::Forbidden(..)) {
            return None;
        } else if let Some(why) = trials::why_unavailable(thread, config).await {
            if !execution.only_reads {
                thread
                    .events
                    .warn_once(format!("Commands cannot be tried on the proposals here, since {why}."));
            }
            return None;
        }
        Some(Self { execution, verdict })
    }

    pub fn access(&self) -> Access {
        Access::Execute(self.execution.clone())
    }

    pub fn offer(&self) -> TrialOffer {
        match &self.verdict {
            Verdict::Ask(ask) if ask.always.is_empty() => TrialOffer::Once,
            _ => TrialOffer::OnceOrAlways,
        }
    }
}
