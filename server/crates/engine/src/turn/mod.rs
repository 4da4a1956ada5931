//! One turn of a thread, from its prompt to its ending.
//!
//! `run` opens and ends it. `work` goes round: a `step` asks the model, and `calls` takes each of its calls through
//! the `gate`.

mod answer;
mod calls;
mod clearing;
mod compaction;
mod epoch;
mod failed_requests;
mod foreground;
mod gate;
mod goal;
mod hooks;
mod inline;
mod mentions;
mod news;
mod opening;
mod own_call;
mod repeats;
mod request;
mod results;
mod reviewing;
mod run;
mod spending;
mod state;
mod step;
mod trust;
mod users_command;
mod work;
mod written_calls;

pub use self::inline::InlineError;
pub(crate) use self::inline::{inline_prompt, refining_prompt};
pub use self::mentions::{Place, SPECIAL_MENTIONS, mention_of};
pub(crate) use self::opening::close_interrupted_turn;
pub(crate) use self::request::search_events;
pub(crate) use self::run::run;
pub(crate) use self::state::HELD_ELSEWHERE;
pub(crate) use self::users_command::{run_users_command, users_call};
