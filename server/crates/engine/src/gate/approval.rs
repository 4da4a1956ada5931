//! Gets the yes that a verdict calls for, from the reviewer or the user, and records who gave it.

use std::sync::Arc;

use pillion_policy::{Access, Ask, Verdict};
use pillion_store::record::{Decider, Decision, Entry, Ruling, Usage};

use super::reviewer::Advice;
use super::{Gate, Stopped};
use crate::{Answer, CallStatus, Diff, Event, Mode, Question};

const ANSWERED_IN_WORDS: &str = "The user answers in their next message.";
const NO_REWIND: &str =
    "A rewind takes back what it changes in files that are not ignored, and nothing else.";

impl Gate<'_> {
    pub(super) async fn approve(
        &self,
        verdict: &Verdict,
        access: &Access,
        diffs: Arc<[Diff]>,
    ) -> Result<(), Stopped> {
        let ask @ Ask { always, exact, is_open_to_reviewer, .. } = match verdict {
            Verdict::Ask(ask) => ask,
            // Looking is what the agent does all day, and needs nobody's leave.
            Verdict::Run(Decider::Mode, _) if matches!(access, Access::Read(_) | Access::Session) => {
                return Ok(());
            }
            Verdict::Run(by, rule) => return self.record(Ruling::Allowed, *by, rule.clone(), None).await,
            _ => return Ok(()),
        };
        let (why, mut facts) = (ask.reason(), self.facts(access).await);
        let known: Vec<_> = facts.iter().chain([&why]).filter(|fact| !fact.is_empty()).cloned().collect();
        if *is_open_to_reviewer && let Some((opinion, bill)) = self.review(&known).await {
            let (reason, title) = (opinion.reason, &self.card.title);
            let ruling = match opinion.decision {
                Advice::Allow => Ruling::Allowed,
                Advice::Deny => Ruling::Denied,
                Advice::Ask => Ruling::PassedOn,
            };
            self.record(ruling, Decider::Reviewer, Some(reason.clone()), bill.usage).await?;
            match ruling {
                Ruling::Allowed => {
                    self.session.emit(Event::Notice(format!("The reviewer allowed: {title}. {reason}")));
                    return Ok(());
                }
                Ruling::Denied => {
                    return Err(Stopped(
                        CallStatus::Denied,
                        format!("Denied by the user's reviewer: {reason}"),
                    ));
                }
                _ => facts.push(format!("The reviewer leaves it to you: {reason}")),
            }
        }
        let why = Some(why).filter(|why| !why.is_empty());
        let question =
            Question::Permission { why, always: always.clone(), exact: exact.clone(), diffs, facts };
        let answer = self.session.ask(self.card, question.clone()).await;
        let rules = question.rules_saved_by(&answer);
        let names = rules.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
        self.granted(answer, (!rules.is_empty()).then(|| format!("always: {names}"))).await?;
        if !rules.is_empty() {
            self.session.allow_for_good(rules);
        }
        Ok(())
    }

    /// What the user should know besides the call itself.
    async fn facts(&self, access: &Access) -> Vec<String> {
        let execution = match access {
            Access::Execute(execution) => execution,
            Access::Input { task_id, .. } => {
                let task = self.session.task(task_id);
                let shown = |name, text: &str| format!("{name}: {}", pillion_text::exactly(text, 4096));
                let facts = task.iter().flat_map(|task| {
                    [shown("The task", &task.command), shown("Started in", &task.folder.to_string_lossy())]
                });
                return facts.chain([NO_REWIND.to_owned()]).collect();
            }
            // A title has room for only so much, and the reviewer sees only the first URL.
            Access::Service(service) if service.hops > 0 || !self.card.title.contains(&service.subject) => {
                return vec![pillion_text::exactly(&service.subject, 32 << 10)];
            }
            _ => return Vec::new(),
        };
        let protection = self.session.protection().await;
        let mut facts =
            vec![format!("Folder: {}", pillion_text::exactly(&execution.folder.to_string_lossy(), 4096))];
        facts.push(match execution {
            _ if execution.unsandboxed => "Sandbox: none. This command runs with all of your rights.".to_owned(),
            _ if execution.network => format!(
                "Sandbox: {}, but this command has your network, and may write to the package managers' caches.",
                protection.label()
            ),
            _ => self.session.describe(&protection),
        });
        let keys =
            self.card.input["env_keys"].as_array().into_iter().flatten().filter_map(|key| key.as_str());
        facts.extend(keys.map(|key| format!("It gets the variable {}.", pillion_text::exactly(key, 100))));
        facts.push(NO_REWIND.to_owned());
        facts
    }

    /// Puts the model's own question. A message that the user sends meanwhile is their answer.
    pub(super) async fn choice(&self, options: Vec<String>) -> Result<String, Stopped> {
        Ok(match self.choose(options, "Skip").await {
            None => ANSWERED_IN_WORDS.to_owned(),
            Some(Answer::Chosen(option)) => format!("The user chose: {option}"),
            Some(Answer::Deny { reason: Some(words) }) => format!("The user answered: {words}"),
            _ => "The user skipped the question. Decide yourself, and say what you assumed.".to_owned(),
        })
    }

    /// Only the user ends plan mode.
    pub(super) async fn leave_to_begin(&self) -> Result<String, Stopped> {
        if self.session.mode() != Mode::Plan {
            return Ok("This is not plan mode, so go ahead.".to_owned());
        } else if !self.session.has_user() {
            return Err("Nobody is there to approve it. Give the plan as your answer.".to_owned().into());
        }
        let label = |mode: &Mode| format!("Begin in {}", mode.name());
        let modes = &Mode::ALL[1..];
        Ok(match self.choose(modes.iter().map(label).collect(), "Keep planning").await {
            None => ANSWERED_IN_WORDS.to_owned(),
            Some(Answer::Chosen(option))
                if let Some(mode) = modes.iter().find(|mode| label(mode) == option) =>
            {
                self.record(Ruling::Allowed, Decider::User, Some(option), None).await?;
                self.session.set_mode(*mode);
                format!("Carry out the plan now. The user chose: {}", label(mode))
            }
            Some(Answer::Deny { reason: Some(words) }) => {
                format!("Keep planning. The user answered: {words}")
            }
            _ => "Stop here, and wait for the user's next message. They chose: Keep planning".to_owned(),
        })
    }

    async fn choose(&self, options: Vec<String>, refusal: &'static str) -> Option<Answer> {
        tokio::select! {
            biased;
            () = self.session.steered() => None,
            answer = self.session.ask(self.card, Question::Choice { options, refusal }) => Some(answer),
        }
    }

    /// Records an answer to a question, and stops the call if it is no.
    pub(super) async fn granted(&self, answer: Answer, detail: Option<String>) -> Result<Answer, Stopped> {
        let (by, reason) = match answer {
            Answer::Deny { reason } => (Decider::User, reason),
            Answer::Nobody { reason } => (Decider::Nobody, Some(reason)),
            answer => {
                return self.record(Ruling::Allowed, Decider::User, detail, None).await.map(|()| answer);
            }
        };
        self.record(Ruling::Denied, by, reason.clone(), None).await?;
        Err(Stopped(
            CallStatus::Denied,
            reason.map_or("Denied by the user.".to_owned(), |reason| format!("Denied: {reason}")),
        ))
    }

    /// Before the call takes effect, so that a crash cannot lose it.
    pub(super) async fn record(
        &self,
        ruling: Ruling,
        by: Decider,
        detail: Option<String>,
        usage: Option<Usage>,
    ) -> Result<(), Stopped> {
        let decision = Decision { call_id: self.card.id.clone(), ruling, by, detail, usage };
        let recorded = self.session.record_aside(Entry::Decision(decision)).await;
        recorded.map_err(|error| format!("Not run, since the decision could not be recorded. {error}").into())
    }
}
