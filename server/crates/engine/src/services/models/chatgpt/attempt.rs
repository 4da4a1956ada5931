//! One sign-in, from the page that the user opens to the stored tokens.

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use pillion_oauth::openid::Issuer;
use pillion_oauth::{
    Authorization, Callback, Client, Error, Listener, Login, PasteTarget, TokenFile, random_token,
};
use pillion_text::one_line;
use tokio_util::sync::CancellationToken;

use super::registration::{Account, Registration, RegistrationFile};

/// As the client id of a first sign-in, this has OpenAI register a client. The callback brings that one's id.
const REGISTERING_CLIENT: &str = "dynamic_agent_client";
const CALLBACK_PATH: &str = "/auth/callback";
const RESOURCE: &str = "https://api.openai.com/v1";
const IDENTITY_SCOPES: &str = "openid profile email offline_access";
/// The scope that lets requests use the plan. The user can sign in and still withhold it.
const PLAN_SCOPE: &str = "chatgpt.tokens.use.direct";

/// A sign-in that runs in a task of its own. Each clone is a handle on the same one.
#[derive(Clone)]
pub struct Attempt {
    url: String,
    returning_account: Option<String>,
    paste_target: PasteTarget,
    cancel: CancellationToken,
    outcome: Shared<BoxFuture<'static, Result<Option<String>, Error>>>,
}

/// What is needed to turn the browser's return into stored tokens.
struct Completion {
    issuer: Issuer,
    issuer_name: String,
    nonce: String,
    registration: Registration,
    registration_file: RegistrationFile,
    tokens: TokenFile,
}

impl Attempt {
    pub(super) async fn begin(
        issuer: Issuer,
        issuer_name: &str,
        registration_file: &RegistrationFile,
        tokens: &TokenFile,
    ) -> Result<Self, Error> {
        let registration = registration_file.read()?;
        // OpenAI must never see a host id that is not kept.
        registration_file.write(&registration)?;
        let nonce = random_token();
        let scope = format!("{IDENTITY_SCOPES} resource.invoke {PLAN_SCOPE}");
        let mut parameters = vec![
            ("scope", scope.as_str()),
            ("resource", RESOURCE),
            ("nonce", &nonce),
            ("ext_agent_host_id", &registration.host_id),
        ];
        match (&registration.client_id, &registration.account) {
            (None, _) => parameters.push(("agent_name_hint", "Pillion")),
            // The last try failed, perhaps since the user withheld the plan. OpenAI would not ask again by itself.
            (Some(_), None) => parameters.push(("prompt", "consent")),
            (Some(_), Some(_)) => {}
        }
        let client_id = registration.client_id.as_deref().unwrap_or(REGISTERING_CLIENT);
        let listener = Listener::open(CALLBACK_PATH).await?;
        let authorization =
            Authorization::new(&issuer.authorization_endpoint, client_id, listener, &parameters);

        let url = authorization.url().to_owned();
        let paste_target = authorization.paste_target();
        let returning_account = registration.account.as_ref().and_then(|account| account.email.clone());
        let completion = Completion {
            issuer,
            issuer_name: issuer_name.to_owned(),
            nonce,
            registration,
            registration_file: registration_file.clone(),
            tokens: tokens.clone(),
        };
        let cancel = CancellationToken::new();
        let task = tokio::spawn(cancel.clone().run_until_cancelled_owned(completion.run(authorization)));
        let outcome =
            task.map(|ended| ended.ok().flatten().unwrap_or(Err(Error::Cancelled))).boxed().shared();
        Ok(Self { url, returning_account, paste_target, cancel, outcome })
    }

    /// The page for the user to open.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The email address of the account that this sign-in is bound to, if one has signed in before.
    pub fn returning_account(&self) -> Option<&str> {
        self.returning_account.as_deref()
    }

    /// Takes the address that the browser ended on. A wrong one leaves the sign-in waiting.
    pub fn paste(&self, address: &str) -> Result<(), Error> {
        self.paste_target.paste(address)
    }

    pub fn cancel(&self) {
        self.cancel.cancel();
    }

    /// Waits until the tokens are stored, and gives the account's email address if OpenAI has told it.
    pub async fn outcome(&self) -> Result<Option<String>, Error> {
        self.outcome.clone().await
    }
}

impl Completion {
    async fn run(self, mut authorization: Authorization) -> Result<Option<String>, Error> {
        let callback = authorization.callback().await?;
        let outcome = self.redeem(authorization, &callback).await;
        callback.answer(outcome.is_ok()).await;
        outcome
    }

    async fn redeem(
        mut self,
        authorization: Authorization,
        callback: &Callback,
    ) -> Result<Option<String>, Error> {
        // A refusal comes without a client id, and is the more useful message.
        callback.code()?;
        let client = Client::public(&self.client_id(callback)?, &self.issuer.token_endpoint, RESOURCE);
        // The client exists now even if the rest fails, and the next try must not register a second one.
        self.registration.client_id = Some(client.id.clone());
        self.registration_file.write(&self.registration)?;

        let grant = authorization.redeem(&client, callback).await.map_err(|error| match error {
            Error::Refused(cause) => Error::Refused(format!(
                "{cause} If it fails again, the account's plan may not be eligible. \
                 `pillion logout chatgpt` lets you choose another account."
            )),
            error => error,
        })?;
        let identity = self.issuer.identify(&grant, &client.id, &self.nonce).await?;
        if self.registration.account.as_ref().is_some_and(|known| known.subject != identity.subject) {
            return Err(Error::Refused(
                "That is another ChatGPT account than last time. To change accounts, run \
                 `pillion logout chatgpt` first."
                    .into(),
            ));
        }
        if !grant.has_scope(PLAN_SCOPE) {
            self.registration.account = None;
            self.registration_file.write(&self.registration)?;
            return Err(Error::Refused(
                "ChatGPT did not let Pillion use your plan. Sign in again, and allow that in the browser."
                    .into(),
            ));
        }

        let email = identity.email.map(|email| one_line(&email, 200));
        self.tokens.save(&self.issuer_name, Login { client, tokens: grant.tokens() })?;
        self.registration.account = Some(Account { subject: identity.subject, email: email.clone() });
        self.registration_file.write(&self.registration)?;
        Ok(email)
    }

    /// A first sign-in's callback brings the client id. A later one's may repeat it, but not change it.
    fn client_id(&self, callback: &Callback) -> Result<String, Error> {
        let issued = callback.get("client_id").filter(|id| !id.is_empty() && id != REGISTERING_CLIENT);
        match (self.registration.client_id.clone(), issued) {
            (Some(known), Some(issued)) if known != issued => Err(Error::Failed(
                "ChatGPT answered for another client than Pillion's. Run `pillion logout chatgpt`, and sign in again."
                    .into(),
            )),
            (Some(id), _) | (None, Some(id)) => Ok(id),
            (None, None) => Err(Error::Failed("ChatGPT did not register Pillion. Sign in again.".into())),
        }
    }
}
