//! Whether a server can take requests.

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Health {
    #[default]
    Starting,
    Ready,
    NeedsLogin,
    Failed(String),
}
