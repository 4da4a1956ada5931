//! What every change to the files is given by its caller.

use tokio_util::sync::CancellationToken;

use crate::review::ledger::Ledger;

/// Where a change is recorded, and what stops it.
#[derive(Clone, Copy)]
pub struct Operation<'a> {
    pub ledger: &'a dyn Ledger,
    pub cancel: &'a CancellationToken,
}
