//! The table that leads from a method's name to its handler.

use std::sync::Arc;

use agent_client_protocol_schema::v1 as acp;
use pillion_protocol::wire::methods::{self, Method};
use serde_json::Value;

use super::door::ApiDoor;
use super::extensions::{annotations, chat, editor, history, providers, review, rewind, sign_in, tasks};
use super::session::{config, lifecycle, list, prompt};
use crate::rpc::{self, Outcome};

/// Defines `handle`. Each handler takes the door and its method's params, and returns its method's result.
macro_rules! routes {
    ($($method:ident => $handler:path,)*) => {
        /// Answers a request, or takes a notification.
        pub async fn handle(door: Arc<dyn ApiDoor>, method: &str, params: Value) -> Outcome {
            // Lua cannot tell an empty object from an empty array.
            let params = match params {
                Value::Array(items) if items.is_empty() => Value::Object(Default::default()),
                params => params,
            };
            match method {
                $(methods::$method::NAME => {
                    let params: <methods::$method as Method>::Params = rpc::params(params)?;
                    let result: <methods::$method as Method>::Result = $handler(&door, params).await?;
                    rpc::result(result)
                })*
                _ => Err(rpc::Error::unknown_method(method)),
            }
        }
    };
}

routes! {
    NewSession => lifecycle::new,
    LoadSession => lifecycle::load,
    ResumeSession => lifecycle::resume,
    CloseSession => lifecycle::close,
    DeleteSession => lifecycle::delete,
    ListSessions => list::list,
    Prompt => prompt::prompt,
    Cancel => prompt::cancel,
    SetMode => config::set_mode,
    SetConfigOption => config::set_option,
    SetTitle => config::set_title,

    Search => history::search,
    Fork => history::fork,
    Rename => history::rename,
    Export => history::export,

    Edit => chat::edit,
    Mentions => chat::mentions,
    Withdraw => chat::withdraw,

    Diagnostics => editor::diagnostics,
    Formatted => editor::formatted,
    Select => editor::select,
    Notebooks => editor::notebooks,

    ListReview => review::list,
    ReviewText => review::text,
    Decide => review::decide,

    ListAnnotations => annotations::list,
    RemoveAnnotations => annotations::remove,
    AddComment => annotations::add_comment,
    SendComments => annotations::send_comments,

    RewindTurns => rewind::turns,
    PreviewRewind => rewind::preview,
    ConfirmRewind => rewind::confirm,

    ListTasks => tasks::list,
    FollowTask => tasks::follow,
    UnfollowTask => tasks::unfollow,
    WriteToTask => tasks::write,
    CloseTaskStdin => tasks::close_stdin,
    ResizeTask => tasks::resize,
    StopTask => tasks::stop,
    Sandbox => tasks::sandbox,

    Providers => providers::list,
    Key => providers::lend_key,
    BeginSignIn => sign_in::begin,
    WaitForSignIn => sign_in::wait,
    PasteSignIn => sign_in::paste,
    CancelSignIn => sign_in::cancel,
    SignOut => sign_in::sign_out,
}

/// Announces the optional ones among ACP's methods above, and the kinds of content that they take.
pub fn capabilities() -> acp::AgentCapabilities {
    let sessions = acp::SessionCapabilities::new()
        .list(acp::SessionListCapabilities::new())
        .resume(acp::SessionResumeCapabilities::new())
        .additional_directories(acp::SessionAdditionalDirectoriesCapabilities::new())
        .delete(acp::SessionDeleteCapabilities::new())
        .close(acp::SessionCloseCapabilities::new())
        .title(acp::SessionTitleCapabilities::new());
    let prompts = acp::PromptCapabilities::new().embedded_context(true).image(true);
    acp::AgentCapabilities::new()
        .load_session(true)
        .mcp_capabilities(acp::McpCapabilities::new().http(true))
        .prompt_capabilities(prompts)
        .session_capabilities(sessions)
}
