//! What OpenAI knows this installation by. It holds no secret, and outlasts the tokens.

use std::io;
use std::path::PathBuf;

use pillion_oauth::Error;
use pillion_process::system::private;
use serde::{Deserialize, Serialize};

use crate::random_id;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Registration {
    /// Names this installation, whichever account signs in.
    pub host_id: String,
    /// The id that OpenAI has issued for one account and its workspace.
    pub client_id: Option<String>,
    /// Who last signed in with that client id.
    pub account: Option<Account>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Account {
    pub subject: String,
    pub email: Option<String>,
}

#[derive(Clone)]
pub(super) struct RegistrationFile(pub PathBuf);

impl RegistrationFile {
    /// If the file is missing or damaged, this is a new registration, which is not written yet.
    pub fn read(&self) -> Result<Registration, Error> {
        let stored = match std::fs::read(&self.0) {
            Ok(bytes) => serde_json::from_slice(&bytes).ok(),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(Error::Failed(format!("Cannot read {}: {error}.", self.0.display()))),
        };
        Ok(stored.unwrap_or_else(|| Registration { host_id: new_host_id(), client_id: None, account: None }))
    }

    pub fn write(&self, registration: &Registration) -> Result<(), Error> {
        private::replace_for_good(&self.0, format!("{:#}\n", serde_json::json!(registration)).as_bytes())
            .map_err(|error| Error::Failed(format!("Cannot write {}: {error}.", self.0.display())))
    }

    /// Only the host id stays.
    pub fn forget_account(&self) -> Result<(), Error> {
        let registration = self.read()?;
        if registration.client_id.is_none() {
            return Ok(());
        }
        self.write(&Registration { client_id: None, account: None, ..registration })
    }
}

/// A random UUID as a URN. The `4` is its version, and the `a` its variant.
fn new_host_id() -> String {
    format!(
        "urn:uuid:{}-{}-4{}-a{}-{}",
        random_id(8),
        random_id(4),
        random_id(3),
        random_id(3),
        random_id(12)
    )
}
