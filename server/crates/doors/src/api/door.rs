//! What the shared methods need of a door.

use super::relay::Relay;
use crate::live::Door;

pub trait ApiDoor: Door {
    /// The relay to the client. A stock LSP editor has none, since it does not understand `session/update`.
    fn relay(&self) -> Option<&Relay>;
}
