//! What is particular to macOS. All but `native` is compiled on Linux too, for its tests.

#![cfg_attr(not(target_os = "macos"), allow(dead_code))]

pub mod desktop;
mod family;
#[cfg(target_os = "macos")]
pub(super) mod native;
mod seatbelt;
mod sockets;
