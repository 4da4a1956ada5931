//! Every method that both doors serve or send, with the types of its params and its result.
//!
//! Each method is a type without values, which implements [`Method`].

use agent_client_protocol_schema::v1 as acp;

use super::accounts::*;
use super::annotations::*;
use super::chat::*;
use super::common::*;
use super::editor::*;
use super::history::*;
use super::review::*;
use super::rewind::*;
use super::symbols::*;
use super::tasks::*;

/// A request or a notification.
pub trait Method {
    const NAME: &'static str;
    type Params;
    /// The result of a request. A notification has `()`.
    type Result;
}

/// What the TypeScript generator needs to know of the methods below.
#[cfg(test)]
pub(super) trait Visitor {
    /// Starts a group of methods.
    fn group(&mut self, name: &str, docs: &str);
    /// Returns the TypeScript name of one of Pillion's types.
    fn type_name<T: ts_rs::TS + 'static>(&mut self) -> String;
    /// Takes a method with the TypeScript names of its params and, for a request, its result.
    fn method(&mut self, name: &str, types: &[String]);
}

#[cfg(test)]
macro_rules! type_name {
    ($visitor:ident, acp::$name:ident) => {
        format!("acp.{}", stringify!($name))
    };
    ($visitor:ident, $name:ty) => {
        $visitor.type_name::<$name>()
    };
}

macro_rules! result_or_unit {
    () => {
        ()
    };
    ($result:ty) => {
        $result
    };
}

macro_rules! methods {
    ($(
        #[doc = $docs:literal]
        $group:ident {
            $($method:ident = $name:literal ($($params:ident)::+) $(-> $($result:ident)::+ $(<$inner:ident>)?)?;)*
        }
    )*) => {
        $($(
            #[doc = concat!("The method `", $name, "`.")]
            pub enum $method {}

            impl Method for $method {
                const NAME: &'static str = $name;
                type Params = $($params)::+;
                type Result = result_or_unit!($($($result)::+ $(<$inner>)?)?);
            }
        )*)*

        #[cfg(test)]
        pub(super) fn visit_all(visitor: &mut impl Visitor) {
            $(
                visitor.group(stringify!($group), $docs);
                $(
                    let types =
                        [type_name!(visitor, $($params)::+), $(type_name!(visitor, $($result)::+ $(<$inner>)?))?];
                    visitor.method($name, &types);
                )*
            )*
        }
    };
}

methods! {
    /// The requests that the server answers, each with its params and its result.
    Requests {
        NewSession = "session/new" (acp::NewSessionRequest) -> acp::NewSessionResponse;
        LoadSession = "session/load" (acp::LoadSessionRequest) -> acp::LoadSessionResponse;
        ResumeSession = "session/resume" (acp::ResumeSessionRequest) -> acp::ResumeSessionResponse;
        ListSessions = "session/list" (acp::ListSessionsRequest) -> acp::ListSessionsResponse;
        CloseSession = "session/close" (acp::CloseSessionRequest) -> Empty;
        DeleteSession = "session/delete" (acp::DeleteSessionRequest) -> Empty;
        Prompt = "session/prompt" (PromptParams) -> acp::PromptResponse;
        SetMode = "session/set_mode" (acp::SetSessionModeRequest) -> Empty;
        SetConfigOption = "session/set_config_option" (acp::SetSessionConfigOptionRequest)
            -> acp::SetSessionConfigOptionResponse;
        SetTitle = "session/set_title" (acp::SetSessionTitleRequest) -> acp::SetSessionTitleResponse;

        Search = "_pillion/session/search" (SearchParams) -> SearchResult;
        Fork = "_pillion/session/fork" (ForkParams) -> acp::SessionInfo;
        Rename = "_pillion/session/rename" (RenameParams) -> Empty;
        Export = "_pillion/session/export" (ExportParams) -> ExportResult;

        Edit = "_pillion/edit" (EditParams) -> acp::PromptResponse;
        Mentions = "_pillion/mentions" (MentionsParams) -> MentionsResult;
        Withdraw = "_pillion/queue/withdraw" (WithdrawParams) -> WithdrawResult;

        ListReview = "_pillion/review/list" (ReviewListParams) -> ReviewListResult;
        ReviewText = "_pillion/review/text" (ReviewTextParams) -> Option<ReviewTextResult>;
        Decide = "_pillion/review/decide" (DecideParams) -> DecideResult;

        ListAnnotations = "_pillion/annotations/list" (SessionParams) -> AnnotationListResult;
        RemoveAnnotations = "_pillion/annotations/remove" (RemoveAnnotationsParams) -> RemoveAnnotationsResult;
        AddComment = "_pillion/comments/add" (AddCommentParams) -> Annotation;
        SendComments = "_pillion/comments/send" (SessionParams) -> SendCommentsResult;

        RewindTurns = "_pillion/rewind/turns" (SessionParams) -> RewindTurnsResult;
        PreviewRewind = "_pillion/rewind/preview" (RewindPreviewParams) -> RewindPreview;
        ConfirmRewind = "_pillion/rewind/confirm" (RewindConfirmParams) -> Empty;

        ListTasks = "_pillion/task/list" (SessionParams) -> TaskListResult;
        FollowTask = "_pillion/task/follow" (TaskFollowParams) -> Task;
        UnfollowTask = "_pillion/task/unfollow" (TaskParams) -> Task;
        WriteToTask = "_pillion/task/write" (TaskWriteParams) -> Task;
        CloseTaskStdin = "_pillion/task/close_stdin" (TaskParams) -> Task;
        ResizeTask = "_pillion/task/resize" (TaskResizeParams) -> Task;
        StopTask = "_pillion/task/stop" (TaskParams) -> Task;
        Sandbox = "_pillion/sandbox" (SessionParams) -> SandboxResult;

        Providers = "_pillion/providers" (Empty) -> ProvidersResult;
        Key = "_pillion/key" (KeyParams) -> Empty;
        BeginSignIn = "_pillion/chatgpt/begin" (Empty) -> BeginSignInResult;
        WaitForSignIn = "_pillion/chatgpt/wait" (Empty) -> WaitForSignInResult;
        PasteSignIn = "_pillion/chatgpt/paste" (PasteSignInParams) -> Empty;
        CancelSignIn = "_pillion/chatgpt/cancel" (Empty) -> Empty;
        SignOut = "_pillion/chatgpt/sign_out" (Empty) -> SignOutResult;
    }

    /// The notifications that the server takes, each with its params.
    NotificationsToServer {
        Cancel = "session/cancel" (acp::CancelNotification);
        Diagnostics = "_pillion/diagnostics" (DiagnosticsParams);
        Formatted = "_pillion/formatted" (FormattedParams);
        Select = "_pillion/selection" (Selection);
        Notebooks = "_pillion/notebooks" (NotebooksParams);
    }

    /// The requests that the server sends, each with its params and its result.
    RequestsFromServer {
        RequestPermission = "session/request_permission" (acp::RequestPermissionRequest)
            -> acp::RequestPermissionResponse;
        Save = "_pillion/save" (SaveParams) -> Option<SaveResult>;
        Symbols = "_pillion/symbols" (SymbolsParams) -> SymbolsResult;
    }

    /// The notifications that the server sends, each with its params.
    NotificationsFromServer {
        Update = "session/update" (acp::SessionNotification);
        SessionStarted = "_pillion/session/started" (SessionStartedParams);
        SessionClosed = "_pillion/session/closed" (SessionClosedParams);
        SessionsChanged = "_pillion/sessions/changed" (Empty);
        TurnStarted = "_pillion/turn/started" (TurnStartedParams);
        TurnEnded = "_pillion/turn/ended" (TurnEndedParams);
        QueueChanged = "_pillion/queue/changed" (QueueChangedParams);
        PermissionWithdrawn = "_pillion/permission_withdrawn" (PermissionWithdrawnParams);
        ReviewChanged = "_pillion/review/changed" (Empty);
        AnnotationsChanged = "_pillion/annotations/changed" (Empty);
        Findings = "_pillion/findings" (FindingsParams);
        RewindDone = "_pillion/rewind/done" (RewindDoneParams);
        Merged = "_pillion/merged" (MergedParams);
        CancelSymbols = "_pillion/symbols/cancel" (CancelSymbolsParams);
        Show = "_pillion/show" (ShowParams);
        TaskChanged = "_pillion/task/changed" (Task);
        TaskOutput = "_pillion/task/output" (TaskOutputParams);
    }
}
