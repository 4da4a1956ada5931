//! The wire formats that Pillion speaks.
//!
//! A new one is a module with an `Adapter`, and a line in `apis!` below.

mod adapter;
mod anthropic;
mod chat;
mod gemini;
pub(crate) mod ollama;
mod responses;

use schemars::JsonSchema;
use serde::Deserialize;

use self::adapter::Adapter;
pub(crate) use self::adapter::StreamFormat;

/// Makes the enum `Api` from lines of a variant, its name in the settings, and its adapter.
macro_rules! apis {
    ($($variant:ident, $name:literal, $adapter:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
        pub enum Api {
            $(#[serde(rename = $name)] $variant,)*
        }

        impl Api {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name by which the settings choose this API.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            pub(crate) fn adapter(self) -> &'static dyn Adapter {
                match self {
                    $(Self::$variant => &$adapter,)*
                }
            }
        }
    };
}

apis! {
    Chat, "chat", chat::Chat;
    Responses, "responses", responses::Responses;
    Anthropic, "anthropic", anthropic::Anthropic;
    Gemini, "gemini", gemini::Gemini;
    Ollama, "ollama", ollama::Ollama;
}
