//! Before a command starts, asks what holds for all of the project's commands.

use std::sync::Arc;

use pillion_policy::{Access, Consent, Execution, Found, Rule, Verdict};
use pillion_store::record::Decider;
use pillion_text::exact_line;
use serde_json::json;

use super::{Gate, Stopped};
use crate::wording::listed_files;
use crate::{Answer, CallStatus, Protection, Question};

const ON_SECRETS: [&str; 3] = [
    "A build or a test may need them, and can give a wrong result without them.",
    "Commands can then read them, but not change them. Their values are masked in what commands print.",
    "A command could still print a value in another form, or send it where it has the network.",
];
const ON_LANDLOCK: &str = "A command could read these, and a hostile one could change them. `pillion doctor` says how \
                           to get the full sandbox.";

impl Gate<'_> {
    /// Returns the files that the sandbox must guard, if they have just been looked for.
    pub(super) async fn settle_consents(
        &self,
        verdict: &Verdict,
        execution: &Execution,
    ) -> Result<Option<Found>, Stopped> {
        let session = self.session;
        let protection = session.protection().await;
        let runs_unasked = matches!(verdict, Verdict::Run(Decider::Mode | Decider::User, _));
        let is_full = protection == Protection::Namespaces;
        let may_ask = match protection {
            Protection::Namespaces => execution.may_load_secrets(),
            Protection::Landlock(Some(_)) => runs_unasked && !execution.unsandboxed,
            _ => false,
        };
        if !may_ask {
            return Ok(None);
        }
        let _asking = session.guarding.asking.lock().await;
        let found = session.guarding.survey(session.paths()).await.map_err(|error| error.to_string())?;
        let consent = {
            let settings = session.settings();
            let policy = session.policy(&settings);
            match is_full {
                true => policy.consent_to_secrets(&found, &session.guarding.declined()),
                false => policy.consent_to_landlock(&found),
            }
        };
        match consent {
            None => return Ok(Some(found)),
            Some(consent) if is_full => self.ask_about_secrets(consent).await,
            Some(consent) => self.ask_about_landlock(consent).await?,
        }
        Ok(None)
    }

    /// The access with the files that the sandbox must guard. None if it has them already, or needs none.
    pub(super) async fn surveyed(&self, access: &Access) -> Result<Option<Access>, Stopped> {
        let session = self.session;
        let Access::Execute(execution) = access else { return Ok(None) };
        let has_sandbox =
            matches!(session.last_protection(), Some(Protection::Namespaces | Protection::Landlock(_)));
        if !has_sandbox || execution.found.is_some() || execution.unsandboxed || execution.is_users {
            return Ok(None);
        }
        let found = session.guarding.survey(session.paths()).await.map_err(|error| error.to_string())?;
        Ok(Some(Access::Execute(Execution { found: Some(found), ..execution.clone() })))
    }

    /// Whatever the answer, the command then runs.
    async fn ask_about_secrets(&self, consent: Consent) {
        let session = self.session;
        let names = listed_files(session.workspace(), &consent.files);
        if !session.top().has_user() {
            let flags = Rule::as_flags(&consent.rules);
            session.warn_once(format!("Commands cannot open the secret {names}. {flags} would let them."));
            return session.guarding.decline(consent.rules);
        }
        let title = format!("Let commands read the secret {names}");
        match self.ask_consent("secrets", title, &consent, &ON_SECRETS).await {
            Answer::Deny { .. } => session.decline_for_good(consent.rules),
            Answer::Nobody { .. } => session.guarding.decline(consent.rules),
            _ => {}
        }
    }

    async fn ask_about_landlock(&self, consent: Consent) -> Result<(), Stopped> {
        let names = listed_files(self.session.workspace(), &consent.files);
        let answer = if self.session.top().has_user() {
            let title = format!("Run commands unasked, though this sandbox cannot guard {names}");
            self.ask_consent("sandbox", title, &consent, &[ON_LANDLOCK]).await
        } else {
            let flags = Rule::as_flags(&consent.rules);
            let why = format!("this sandbox cannot guard {names}; {flags} would allow it");
            Answer::Nobody { reason: format!("nobody is there to approve it ({why}).") }
        };
        self.granted(answer, Some(consent.rules[0].to_string())).await.map(drop)
    }

    /// Puts a yes into effect, for the session or for the project.
    async fn ask_consent(&self, topic: &str, title: String, consent: &Consent, facts: &[&str]) -> Answer {
        let session = self.session.top();
        let input = json!({ "rules": Vec::from_iter(consent.rules.iter().map(Rule::to_string)) });
        let mut shown = session.show_question(topic, exact_line(&title), Vec::new(), input);
        let question = Question::Permission {
            why: None,
            always: consent.rules.clone(),
            exact: Vec::new(),
            diffs: Arc::default(),
            facts: facts.iter().map(ToString::to_string).collect(),
        };
        let answer = session.ask(&shown.card, question).await;
        match answer {
            Answer::Always => {
                session.allow_for_good(&consent.rules);
                shown.end(CallStatus::Done, "allowed in this project".to_owned());
            }
            Answer::Once => shown.end(CallStatus::Done, "allowed in this session".to_owned()),
            _ => shown.end(CallStatus::Denied, "not allowed".to_owned()),
        }
        if matches!(answer, Answer::Once | Answer::Always) {
            session.guarding.grant(consent.rules.clone());
        }
        answer
    }
}
