//! The errors of the shared methods.

use pillion_engine::Unusable;

use crate::rpc::Error;

pub const NOT_FOUND: i64 = -32002;
pub const AUTH_REQUIRED: i64 = -32000;

impl From<pillion_engine::Error> for Error {
    fn from(error: pillion_engine::Error) -> Self {
        use pillion_engine::Error::*;
        let code = match error {
            NoSuchSession(_) => NOT_FOUND,
            AmbiguousSession(_) | Refused(_) | OtherWorkspace { .. } => Self::INVALID_PARAMS,
            Settings(_) | Store(_) => Self::INTERNAL,
        };
        Self::new(code, error)
    }
}

pub fn invalid(message: impl ToString) -> Error {
    Error::new(Error::INVALID_PARAMS, message)
}

pub fn refusal(unusable: Unusable) -> Error {
    Error::new(if unusable.needs_login { AUTH_REQUIRED } else { Error::INTERNAL }, unusable.message)
}
