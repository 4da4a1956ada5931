//! The kinds of sandbox that there are. `system::SANDBOX_KINDS` lists those of this system.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SandboxKind {
    /// The full sandbox of Linux, with processes and a network of its own.
    Namespaces,
    /// The fallback on Linux, for a kernel that refuses namespaces.
    Landlock,
    /// The sandbox of macOS.
    Seatbelt,
}

impl SandboxKind {
    /// Whether it can keep a file hidden or read-only within a folder that commands may write.
    pub fn guards_single_files(self) -> bool {
        self != Self::Landlock
    }
}
