// Generated from server/crates/protocol/src/wire by `PILLION_UPDATE=1 cargo test schema`. Do not edit.

import type * as acp from "@agentclientprotocol/sdk";

/** The requests that the server answers, each with its params and its result. */
export interface Requests {
  "session/new": [acp.NewSessionRequest, acp.NewSessionResponse];
  "session/load": [acp.LoadSessionRequest, acp.LoadSessionResponse];
  "session/resume": [acp.ResumeSessionRequest, acp.ResumeSessionResponse];
  "session/list": [acp.ListSessionsRequest, acp.ListSessionsResponse];
  "session/close": [acp.CloseSessionRequest, Empty];
  "session/delete": [acp.DeleteSessionRequest, Empty];
  "session/prompt": [PromptParams, acp.PromptResponse];
  "session/set_mode": [acp.SetSessionModeRequest, Empty];
  "session/set_config_option": [acp.SetSessionConfigOptionRequest, acp.SetSessionConfigOptionResponse];
  "session/set_title": [acp.SetSessionTitleRequest, acp.SetSessionTitleResponse];
  "_pillion/session/search": [SearchParams, SearchResult];
  "_pillion/session/fork": [ForkParams, acp.SessionInfo];
  "_pillion/session/rename": [RenameParams, Empty];
  "_pillion/session/export": [ExportParams, ExportResult];
  "_pillion/edit": [EditParams, acp.PromptResponse];
  "_pillion/mentions": [MentionsParams, MentionsResult];
  "_pillion/queue/withdraw": [WithdrawParams, WithdrawResult];
  "_pillion/review/list": [ReviewListParams, ReviewListResult];
  "_pillion/review/text": [ReviewTextParams, ReviewTextResult | null];
  "_pillion/review/decide": [DecideParams, DecideResult];
  "_pillion/annotations/list": [SessionParams, AnnotationListResult];
  "_pillion/annotations/remove": [RemoveAnnotationsParams, RemoveAnnotationsResult];
  "_pillion/comments/add": [AddCommentParams, Annotation];
  "_pillion/comments/send": [SessionParams, SendCommentsResult];
  "_pillion/rewind/turns": [SessionParams, RewindTurnsResult];
  "_pillion/rewind/preview": [RewindPreviewParams, RewindPreview];
  "_pillion/rewind/confirm": [RewindConfirmParams, Empty];
  "_pillion/task/list": [SessionParams, TaskListResult];
  "_pillion/task/follow": [TaskFollowParams, Task];
  "_pillion/task/unfollow": [TaskParams, Task];
  "_pillion/task/write": [TaskWriteParams, Task];
  "_pillion/task/close_stdin": [TaskParams, Task];
  "_pillion/task/resize": [TaskResizeParams, Task];
  "_pillion/task/stop": [TaskParams, Task];
  "_pillion/sandbox": [SessionParams, SandboxResult];
  "_pillion/providers": [Empty, ProvidersResult];
  "_pillion/key": [KeyParams, Empty];
  "_pillion/chatgpt/begin": [Empty, BeginSignInResult];
  "_pillion/chatgpt/wait": [Empty, WaitForSignInResult];
  "_pillion/chatgpt/paste": [PasteSignInParams, Empty];
  "_pillion/chatgpt/cancel": [Empty, Empty];
  "_pillion/chatgpt/sign_out": [Empty, SignOutResult];
}

/** The notifications that the server takes, each with its params. */
export interface NotificationsToServer {
  "session/cancel": acp.CancelNotification;
  "_pillion/diagnostics": DiagnosticsParams;
  "_pillion/formatted": FormattedParams;
  "_pillion/selection": Selection;
  "_pillion/notebooks": NotebooksParams;
}

/** The requests that the server sends, each with its params and its result. */
export interface RequestsFromServer {
  "session/request_permission": [acp.RequestPermissionRequest, acp.RequestPermissionResponse];
  "_pillion/save": [SaveParams, SaveResult | null];
  "_pillion/symbols": [SymbolsParams, SymbolsResult];
}

/** The notifications that the server sends, each with its params. */
export interface NotificationsFromServer {
  "session/update": acp.SessionNotification;
  "_pillion/session/started": SessionStartedParams;
  "_pillion/session/closed": SessionClosedParams;
  "_pillion/sessions/changed": Empty;
  "_pillion/turn/started": TurnStartedParams;
  "_pillion/turn/ended": TurnEndedParams;
  "_pillion/queue/changed": QueueChangedParams;
  "_pillion/permission_withdrawn": PermissionWithdrawnParams;
  "_pillion/review/changed": Empty;
  "_pillion/annotations/changed": Empty;
  "_pillion/findings": FindingsParams;
  "_pillion/rewind/done": RewindDoneParams;
  "_pillion/merged": MergedParams;
  "_pillion/symbols/cancel": CancelSymbolsParams;
  "_pillion/show": ShowParams;
  "_pillion/task/changed": Task;
  "_pillion/task/output": TaskOutputParams;
}

/**
 * Adds a comment, which goes with its session's next prompt.
 */
export type AddCommentParams = {
/**
 * The open session that is meant. By default it is the one with a hunk on these lines, or else the current one.
 */
sessionId?: string | null, uri: string,
/**
 * The comment is about the whole lines of this range.
 */
range: Range, text: string, };

/**
 * The `_meta.pillion` of an `agent_message_chunk` that is not the model's text.
 */
export type AgentMessageMeta = {
/**
 * Pillion's own words, as plain text.
 */
notice?: string,
/**
 * Whether the model's next text starts a new reply, instead of going on where it was.
 */
endsReply?: boolean,
/**
 * Whether the chunk is a slash command's whole answer, as Markdown.
 */
answer?: boolean, };

/**
 * Words that are attached to lines of a file.
 */
export type Annotation = { id: number, sessionId: string, kind: AnnotationKind, uri: string,
/**
 * The whole lines that it is on now.
 */
range: Range,
/**
 * Plain text, which must not be shown as markup.
 */
text: string, };

/**
 * A `comment` is the user's and waits to be sent. A `finding` is the model's, from a `/review`.
 */
export type AnnotationKind = "comment" | "finding";

/**
 * The comments and the findings. Each session's are in the order in which they were made.
 */
export type AnnotationListResult = { annotations: Array<Annotation>, };

/**
 * A sign-in that has begun.
 */
export type BeginSignInResult = {
/**
 * The page that the user must open.
 */
url: string,
/**
 * The email address that the sign-in is bound to, if the user has signed in before.
 */
account: string | null, };

/**
 * The `_meta.pillion` of the `tool_call_update` that ends a call.
 */
export type CallEndedMeta = { status: CallStatus,
/**
 * A few words on the result, such as `exit code 1`. They may be empty.
 */
gist: string, patches: Array<Patch>,
/**
 * How many more files the call has changed than `patches` has room for.
 */
patchesLeftOut: number, };

/**
 * The `_meta.pillion` of a `tool_call`.
 */
export type CallStartedMeta = {
/**
 * The tool's name.
 */
tool: string,
/**
 * Whether the call is the user's own `!command`.
 */
byUser: boolean,
/**
 * The subagent that made the call.
 */
agent: string | null, };

/**
 * How a tool call has ended.
 */
export type CallStatus = "done" | "proposed" | "failed" | "denied" | "forbidden" | "cancelled" | "interrupted";

/**
 * Nobody waits for the answer to this `_pillion/symbols` any more.
 */
export type CancelSymbolsParams = { id: number, };

/**
 * What happened to a file.
 */
export type ChangeKind = "created" | "changed" | "deleted";

/**
 * What a turn did to one file.
 */
export type ChangedFile = {
/**
 * The file's path, relative to the session's folder if it is inside.
 */
name: string,
/**
 * The name that a moved file had.
 */
from: string | null, change: ChangeKind, standing: Standing,
/**
 * How many lines were added. It is null for a binary file or a link.
 */
added: number | null,
/**
 * How many lines were removed. It is null for a binary file or a link.
 */
removed: number | null, };

/**
 * A file with the text that it has on disk.
 */
export type ClosedFile = { uri: string, text: string, };

/**
 * Decides hunks. With neither `hunks` nor `uri`, it means all that the decision fits.
 */
export type DecideParams = {
/**
 * The open session that is meant. By default it is all of them.
 */
sessionId?: string | null, decision: Decision,
/**
 * The ids of the hunks that are meant.
 */
hunks?: Array<number> | null,
/**
 * The file whose hunks are meant.
 */
uri?: string | null,
/**
 * The user's reason, which goes to the model.
 */
reason?: string | null, };

/**
 * What a decision has covered.
 */
export type DecideResult = {
/**
 * How many hunks were decided.
 */
decided: number, };

/**
 * What to do with a hunk. Only the decisions `over_typing` replace text that the user has typed.
 */
export type Decision = "accept" | "reject" | "accept_over_typing" | "keep" | "revert" | "revert_over_typing";

/**
 * The whole `_meta` of the outcome that denies a permission request.
 */
export type DenialMeta = {
/**
 * The user's reason, which goes to the model.
 */
reason?: string | null, };

/**
 * The fields of LSP's diagnostic that the server reads. Any others are ignored.
 */
export type Diagnostic = { range: Range,
/**
 * As in LSP, 1 is an error and 2 a warning. The default is 1.
 */
severity?: number | null, message: string, source?: string | null, };

/**
 * All that the editor's other language servers have found in one file.
 */
export type DiagnosticsParams = { uri: string,
/**
 * The version of the text that the diagnostics were found in. By default it is the present one.
 */
version?: number | null, diagnostics: Array<Diagnostic>, };

/**
 * Asks for an inline edit. Without `uri` and `range`, it refines the last one.
 */
export type EditParams = {
/**
 * The open session that is meant. By default the server picks one, or starts one.
 */
sessionId?: string | null, instruction: string, uri?: string | null,
/**
 * The part to edit, which is extended to whole lines.
 */
range?: Range | null, };

/**
 * The params or the result of a method that has none.
 */
export type Empty = Record<symbol, never>;

/**
 * The `capabilities.experimental` that a client sends in LSP's `initialize`.
 */
export type ExperimentalClientCapabilities = {
/**
 * By this a plugin announces itself.
 */
pillion?: PluginCapabilities | null, };

/**
 * The `capabilities.experimental` that the server answers LSP's `initialize` with.
 */
export type ExperimentalServerCapabilities = { pillion: acp.AgentCapabilities, };

/**
 * The form of an exported session.
 */
export type ExportFormat = "markdown" | "json";

/**
 * Asks for a stored session as text.
 */
export type ExportParams = { sessionId: string,
/**
 * The form of the text. The default is Markdown.
 */
format?: ExportFormat | null, };

/**
 * An exported session.
 */
export type ExportResult = { text: string, };

/**
 * The creation or deletion of a file. A move is one of each, and each has the URI of the other.
 */
export type FileChange = { "change": "created", movedFrom: string | null, } | { "change": "deleted", movedTo: string | null, };

/**
 * A `/review` has ended.
 */
export type FindingsParams = { sessionId: string,
/**
 * How many findings have a place in a file.
 */
count: number, };

/**
 * Copies a stored session.
 */
export type ForkParams = { sessionId: string,
/**
 * The turn that the copy ends with. By default it is the last.
 */
turn?: number | null, };

/**
 * A formatter has changed a document, in a save that the server did not ask for.
 */
export type FormattedParams = {
/**
 * The open session that is meant. By default it is all of them.
 */
sessionId?: string | null, uri: string,
/**
 * The document's version just before the formatter's changes.
 */
from: number,
/**
 * The document's version just after them.
 */
to: number, };

/**
 * The versions of a document just before and just after a formatter's changes.
 */
export type FormattedVersions = { from: number, to: number, };

/**
 * A row of `session/list`, with the text that matched a search.
 */
export type FoundSession = acp.SessionInfo & { excerpt: string };

/**
 * One change of the agent's that waits for a decision.
 */
export type Hunk = {
/**
 * The id is new whenever the agent changes the hunk, so a decision never applies to text that was not shown.
 */
id: number, kind: HunkKind,
/**
 * Whether somebody has typed in the hunk.
 */
conflicted: boolean,
/**
 * Why the hunk has no lines to draw. It is null for ordinary lines.
 */
opaque: Opaque | null,
/**
 * The first turn whose work is in the hunk.
 */
turn: number,
/**
 * The hunk's whole lines in the document.
 */
range: Range,
/**
 * The text that accepting a proposal, or reverting an applied hunk, would put in `range`.
 */
other: string,
/**
 * The words of the document that differ from `other`.
 */
words: Array<Range>,
/**
 * The words of `other` that differ from the document.
 */
otherWords: Array<Range>,
/**
 * The edits that turn the document's words into those of `other`.
 */
swaps: Array<TextEdit>,
/**
 * What happens to the file as a whole, if anything.
 */
file: FileChange | null,
/**
 * The hunk's place among the hunks that are decided together with it, if there are any.
 */
part?: Part,
/**
 * What changes besides the name, if the hunk is one end of a move.
 */
move?: Move, };

/**
 * Whether a hunk's new text is only proposed, or is in the document already.
 */
export type HunkKind = "proposed" | "applied";

/**
 * A file in which a rewind leaves the agent's work.
 */
export type KeptFile = { path: string,
/**
 * The reason, for people.
 */
why: string, };

/**
 * Lends a key to the server's process, or takes it back.
 */
export type KeyParams = { provider: string,
/**
 * The key to lend. Without one, the key that was lent before is taken back.
 */
key?: string | null,
/**
 * Whether to try the key first, and to fail if the provider refuses it.
 */
check?: boolean | null, };

/**
 * The trial that says most about the text that one session has under review.
 */
export type LastRun = { sessionId: string, command: string, standing: RunStanding,
/**
 * One sentence that says all of this.
 */
line: string, };

/**
 * One completion of a mention.
 */
export type MentionItem = {
/**
 * The text to put after the `@`.
 */
text: string,
/**
 * What the item is, such as `file` or `folder`.
 */
detail: string, };

/**
 * Asks what may follow an `@`.
 */
export type MentionsParams = {
/**
 * The open session that is meant. By default it is the current one.
 */
sessionId?: string | null,
/**
 * What has been typed after the `@`.
 */
query: string,
/**
 * How many items to return at most. The default is 50.
 */
limit?: number | null, };

/**
 * What may follow an `@`, best first.
 */
export type MentionsResult = { items: Array<MentionItem>,
/**
 * Whether the folder was too large to list.
 */
incomplete: boolean, };

/**
 * The server has merged a command's change on disk into a document's unsaved typing.
 */
export type MergedParams = { uri: string,
/**
 * The text that is on disk now.
 */
text: string, };

/**
 * How a moved file differs from what it was under its old name.
 */
export type Move = {
/**
 * Whether the file is at this end now: the old end of a proposed move, or the new end of an applied one.
 */
isHere: boolean,
/**
 * Whether somebody has typed in either end.
 */
hasConflict: boolean,
/**
 * How many lines the file gains.
 */
added: number,
/**
 * How many lines the file loses.
 */
removed: number,
/**
 * The lines to draw in place of the whole hunk. It is empty unless `isHere`.
 */
edits: Array<MoveEdit>, };

/**
 * Lines that change along with a move. The fields mean what those of a hunk do.
 */
export type MoveEdit = { range: Range, other: string, words: Array<Range>, otherWords: Array<Range>, swaps: Array<TextEdit>, };

/**
 * The files that have unsaved changes in a notebook editor, whose cells are no document of LSP's.
 */
export type NotebooksParams = {
/**
 * The URIs of all of them. The list replaces the last one.
 */
unsaved: Array<string>, };

/**
 * Why a hunk has no lines: its file is `binary` or a link, or only its `form` (mode or encoding) has changed.
 */
export type Opaque = "binary" | "form";

/**
 * A hunk's place among the parts of one change, which make no sense alone.
 */
export type Part = {
/**
 * The number that the parts of one change share.
 */
link: number,
/**
 * Counted from one, from the top of the file.
 */
number: number, count: number,
/**
 * Whether somebody has typed in any of the parts. `accept` and `revert` then pass over all of them.
 */
hasConflict: boolean, };

/**
 * A turn of the conversation as it stands.
 */
export type PastTurn = {
/**
 * The turn's number, which never changes.
 */
turn: number, prompt: string, };

/**
 * Completes a sign-in whose browser runs on another machine.
 */
export type PasteSignInParams = {
/**
 * The address that the browser ended on.
 */
address: string, };

/**
 * A change to one file.
 */
export type Patch = {
/**
 * The file's absolute path.
 */
path: string,
/**
 * The file's path, relative to the session's folder if it is inside.
 */
name: string,
/**
 * The change as a unified diff.
 */
diff: string, };

/**
 * The `_meta.pillion` of a `session/request_permission`.
 */
export type PermissionMeta = { kind: QuestionKind,
/**
 * One line that sums the question up.
 */
line: string,
/**
 * The subagent that asks.
 */
agent: string | null,
/**
 * The changes that the call would make.
 */
patches: Array<Patch>, };

/**
 * A permission request was answered elsewhere, or is no longer needed.
 */
export type PermissionWithdrawnParams = { sessionId: string, toolCallId: string, };

/**
 * What a plugin can do beyond what every plugin must.
 */
export type PluginCapabilities = {
/**
 * The plugin answers `_pillion/symbols`.
 */
symbols?: boolean | null, };

/**
 * A place in a document, as in LSP.
 */
export type Position = {
/**
 * The line, counted from zero.
 */
line: number,
/**
 * The column, counted from zero in the encoding that was agreed on, or in UTF-16 over ACP.
 */
character: number, };

/**
 * The `_meta.pillion` of a prompt.
 */
export type PromptMeta = {
/**
 * The name by which the messages on turns and on the queue refer to this prompt.
 */
id?: string | null,
/**
 * Whether the prompt waits for the end of the running turn, instead of steering it.
 */
queue?: boolean | null,
/**
 * Where the user's cursor is, and what is selected there.
 */
active?: Selection | null, };

/**
 * The whole `_meta` of a prompt.
 */
export type PromptMetaField = { pillion?: PromptMeta | null, };

/**
 * ACP's `PromptRequest`, with Pillion's `_meta` and with room for content that cannot be read.
 */
export type PromptParams = { sessionId: string, prompt: acp.ContentBlock[], _meta?: PromptMetaField | null, };

/**
 * A provider of models.
 */
export type Provider = {
/**
 * The provider's name in the settings and in a model's id.
 */
name: string,
/**
 * The provider's name for people.
 */
title: string,
/**
 * The address of the page on which the user can make a key.
 */
keyPage: string | null,
/**
 * Whether the provider takes a sign-in in place of a key.
 */
signsIn: boolean,
/**
 * Where the provider's key comes from now, in words. It is never the key itself.
 */
key: string | null, };

/**
 * The providers that can take a key or a sign-in.
 */
export type ProvidersResult = { providers: Array<Provider>,
/**
 * The path of the user's own settings file.
 */
settingsFile: string, };

/**
 * A port of the sandbox that can be reached from outside it.
 */
export type PublishedPort = { inside: number, outside: number, };

/**
 * What a permission request is about.
 */
export type QuestionKind = "permission" | "trust" | "spending" | "undecided" | "unsaved" | "choice";

/**
 * The prompts that now wait for the running turn, in order.
 */
export type QueueChangedParams = { sessionId: string, messages: Array<QueuedPrompt>, };

/**
 * A prompt that waits for the running turn.
 */
export type QueuedPrompt = { id: string, text: string,
/**
 * Whether the prompt goes to the model at its next step, and not after the turn.
 */
steers: boolean,
/**
 * Whether the turn that it waited for was interrupted. It will not run, so withdraw it and give the user its text.
 */
held: boolean, };

/**
 * A part of a document, as in LSP. It does not include its end.
 */
export type Range = { start: Position, end: Position, };

/**
 * Removes comments, and dismisses findings.
 */
export type RemoveAnnotationsParams = { ids: Array<number>, };

/**
 * What a removal has covered.
 */
export type RemoveAnnotationsResult = {
/**
 * How many of them were still there.
 */
removed: number, };

/**
 * Gives a stored session another title.
 */
export type RenameParams = { sessionId: string, title: string, };

/**
 * Asks for the hunks that wait for a decision.
 */
export type ReviewListParams = {
/**
 * The open session that is meant. By default it is all of them.
 */
sessionId?: string | null,
/**
 * The file that is meant. By default it is all of them.
 */
uri?: string | null, };

/**
 * The files that have hunks.
 */
export type ReviewListResult = { files: Array<ReviewedFile>,
/**
 * One for each session whose proposals have been tried, whichever file was asked for.
 */
lastRuns: Array<LastRun>, };

/**
 * Asks for both sides of a file's review.
 */
export type ReviewTextParams = {
/**
 * The open session that is meant. By default it is all of them.
 */
sessionId?: string | null, uri: string, };

/**
 * Both sides of a file's review.
 */
export type ReviewTextResult = {
/**
 * The file without its applied hunks. At the new end of a move, it is the file at the old end.
 */
before: string,
/**
 * The file with its proposals. At the old end of a move, it is the file at the new end.
 */
after: string, };

/**
 * The hunks that one session has in one file.
 */
export type ReviewedFile = { sessionId: string, uri: string,
/**
 * The version of the document that the ranges are in. It is null if the file is closed.
 */
version: number | null, hunks: Array<Hunk>, };

/**
 * Carries out the rewind that was previewed.
 */
export type RewindConfirmParams = {
/**
 * The open session that is meant. By default it is the current one.
 */
sessionId?: string | null,
/**
 * The preview's id.
 */
id: number,
/**
 * Whether to rewind the files. By default it is as previewed.
 */
files?: boolean | null,
/**
 * Whether to rewind the conversation. By default it is as previewed.
 */
conversation?: boolean | null,
/**
 * Whether to take back the preview's `commands` too.
 */
commands?: boolean | null, };

/**
 * The conversation has gone back, and `session/load` replays it as it is now.
 */
export type RewindDoneParams = { sessionId: string, };

/**
 * What a rewind would do.
 */
export type RewindPreview = {
/**
 * The id by which the rewind is confirmed.
 */
id: number,
/**
 * The turn that the rewind goes back before.
 */
turn: number,
/**
 * The prompts that the rewind takes back.
 */
prompts: Array<string>,
/**
 * What the rewind does to the files.
 */
files: Array<RewoundFile>,
/**
 * The changes that came while a command ran, and may be the user's. They are taken back only on request.
 */
commands: Array<RewoundFile>,
/**
 * How many waiting proposals the rewind drops.
 */
withdrawn: number,
/**
 * The files in which the agent's work stays.
 */
kept: Array<KeptFile>,
/**
 * The whole preview, for people.
 */
markdown: string, };

/**
 * Asks what a rewind would do.
 */
export type RewindPreviewParams = {
/**
 * The open session that is meant. By default it is the current one.
 */
sessionId?: string | null,
/**
 * The turn to go back before. By default it is the last.
 */
turn?: number | null,
/**
 * Whether to undo the last rewind instead.
 */
undo?: boolean | null, };

/**
 * The turns that a rewind can go back before, oldest first.
 */
export type RewindTurnsResult = { turns: Array<PastTurn>, };

/**
 * What a rewind does to one file.
 */
export type RewoundFile = { path: string,
/**
 * The path that the file is moved from.
 */
from: string | null,
/**
 * Whether the file exists afterwards.
 */
exists: boolean,
/**
 * The change as a unified diff.
 */
diff: string, };

/**
 * What a trial says about the text as it is now.
 */
export type RunStanding = "passed" | "failed" | "unclear" | "outdated";

/**
 * How a session's commands are confined.
 */
export type SandboxResult = {
/**
 * The mechanism in use, named as in the receipt of `pillion exec`.
 */
protection: string,
/**
 * The value of the setting `sandbox.level`.
 */
level: string,
/**
 * What the sandbox allows, for people.
 */
description: string, ports: Array<PublishedPort>, };

/**
 * Asks the editor to save a document.
 */
export type SaveParams = { uri: string,
/**
 * The document must be saved only if it is still at this version.
 */
version: number,
/**
 * Whether a formatter may run. It is false for an earlier text that must come back exactly.
 */
format: boolean, };

/**
 * The editor's answer to a request to save.
 */
export type SaveResult = { saved: boolean,
/**
 * Which changes were the formatter's. By default it is all that changed during the save.
 */
formatted?: FormattedVersions | null, };

/**
 * Searches the text of the stored sessions.
 */
export type SearchParams = { query: string,
/**
 * The folder whose sessions are searched. By default it is every folder.
 */
cwd?: string | null, };

/**
 * The newest sessions that match a search.
 */
export type SearchResult = { sessions: Array<FoundSession>, };

/**
 * A cursor or a selection in a file. With neither field, nothing is selected.
 */
export type Selection = { uri?: string | null, range?: Range | null, };

/**
 * What has come of sending the comments.
 */
export type SendCommentsResult = {
/**
 * How many comments are on their way.
 */
sent: number, };

/**
 * A session has been closed from elsewhere, as when it is deleted on the command line.
 */
export type SessionClosedParams = { sessionId: string, };

/**
 * The `_meta.pillion` of a row of `session/list`.
 */
export type SessionMeta = { state: "running" | "waiting" | "interrupted" | "idle", };

/**
 * The params of a request that takes only a session.
 */
export type SessionParams = {
/**
 * The open session that is meant. By default it is the current one, or for a list of tasks all of them.
 */
sessionId?: string | null, };

/**
 * The server has started a session of its own, for a code action or an inline edit.
 */
export type SessionStartedParams = { sessionId: string, cwd: string,
/**
 * Whether the new session is now the current one.
 */
current: boolean, configOptions: acp.SessionConfigOption[], };

/**
 * What the plugin should open, because the user has picked a code action for it.
 */
export type ShowParams = { "view": "chat" } | { "view": "pending" } | { "view": "task", taskId: string, } | { "view": "comment", uri: string, range: Range, } | { "view": "edit", uri: string, range: Range, };

/**
 * What a sign-out has achieved.
 */
export type SignOutResult = {
/**
 * What to tell the user.
 */
message: string,
/**
 * Whether the tokens could not be revoked. They are deleted from this machine in any case.
 */
isStillValid: boolean, };

/**
 * Whether a change is in its file. An `unsure` change came while a command ran, and may be the user's.
 */
export type Standing = "applied" | "proposed" | "unsure";

/**
 * What one language server has said.
 */
export type SymbolAnswer = {
/**
 * What the columns of `places` count, by LSP's name for it. By default it is the encoding that was agreed on.
 */
positionEncoding?: string | null, places?: Array<SymbolPlace> | null,
/**
 * The Markdown of a hover.
 */
text?: string | null,
/**
 * The rename would also create, move or delete a file.
 */
changesFiles?: boolean | null,
/**
 * Why the server has refused.
 */
error?: string | null, };

export type SymbolPlace = { uri: string, range: Range,
/**
 * For a rename, the text that replaces the range. For a search, the name of the symbol.
 */
text?: string | null, };

/**
 * Each kind stands for one request of LSP's. `references` includes the declaration.
 */
export type SymbolQuestion = { "kind": "definition", uri: string, position: Position, } | { "kind": "references", uri: string, position: Position, } | { "kind": "hover", uri: string, position: Position, } | { "kind": "rename", uri: string, position: Position, newName: string, } | { "kind": "search", query: string, };

/**
 * Asks the editor's other language servers about a symbol.
 */
export type SymbolsParams = {
/**
 * Names this request in `_pillion/symbols/cancel`.
 */
id: number, question: SymbolQuestion,
/**
 * Files that matter to the answer and are not open in the editor. A server may have missed their last change.
 */
closed: Array<ClosedFile>, };

export type SymbolsResult = {
/**
 * One for each language server that was asked.
 */
answers: Array<SymbolAnswer>,
/**
 * A server is still starting or indexing, so an empty answer is worth asking for again.
 */
isBusy?: boolean | null, };

/**
 * A command that runs, or has ended lately.
 */
export type Task = { sessionId: string, taskId: string,
/**
 * The call that started the task.
 */
toolCallId: string, command: string, cwd: string,
/**
 * Whether the task is the user's own `!command`.
 */
byUser: boolean,
/**
 * Whether the task has outlived its call.
 */
background: boolean,
/**
 * Whether the task has a terminal. Without one, its lines end in LF alone.
 */
tty: boolean, takesInput: boolean, state: TaskState, exitCode: number | null,
/**
 * The signal that ended the command.
 */
signal: number | null,
/**
 * Whether processes that the command started still run, though the command has ended.
 */
leftProcessesRunning: boolean,
/**
 * How many bytes the task has written so far.
 */
outputBytes: number, };

/**
 * Asks for a task's output, as it comes.
 */
export type TaskFollowParams = {
/**
 * The open session that is meant. By default it is all of them.
 */
sessionId?: string | null, taskId: string,
/**
 * The byte of the output to start at. The default is 0.
 */
offset?: number | null, };

/**
 * The tasks that run, and those that have ended lately.
 */
export type TaskListResult = { tasks: Array<Task>, };

/**
 * A piece of the output of a task that is followed.
 */
export type TaskOutputParams = { taskId: string,
/**
 * The output, with its escape codes.
 */
data: string,
/**
 * The offset of the byte that follows `data`.
 */
offset: number,
/**
 * How many bytes before `data` were lost, because the task's log could not hold them.
 */
skippedBytes: number,
/**
 * Whether this is the last piece.
 */
done: boolean, };

/**
 * The params of a request that takes only a task.
 */
export type TaskParams = {
/**
 * The open session that is meant. By default it is all of them.
 */
sessionId?: string | null, taskId: string, };

/**
 * Resizes a task's terminal.
 */
export type TaskResizeParams = {
/**
 * The open session that is meant. By default it is all of them.
 */
sessionId?: string | null, taskId: string, columns: number, rows: number, };

/**
 * Whether a task's command runs, or how it has ended.
 */
export type TaskState = "running" | "exited" | "cancelled" | "timed_out" | "failed";

/**
 * Writes to a task's input.
 */
export type TaskWriteParams = {
/**
 * The open session that is meant. By default it is all of them.
 */
sessionId?: string | null, taskId: string,
/**
 * Up to 64 KiB, which are sent as they are.
 */
data: string, };

/**
 * A replacement of text, as in LSP.
 */
export type TextEdit = { range: Range, newText: string, };

/**
 * Counts of tokens.
 */
export type Tokens = { input_tokens: number, cached_tokens: number, cache_write_tokens: number, output_tokens: number, reasoning_tokens: number, };

/**
 * The tokens and the cost of a turn or a session.
 */
export type Totals = { usage: Tokens,
/**
 * The cost in US dollars. It is null unless all of it is known.
 */
cost_usd: number | null,
/**
 * Whether a provider has left some of the usage unreported.
 */
cost_is_estimated: boolean, };

/**
 * A turn has ended.
 */
export type TurnEndedParams = { sessionId: string,
/**
 * The turn's number for a rewind or a fork. It is null if the turn stored no prompt.
 */
turn: number | null, status: TurnStatus,
/**
 * Why the turn ended early.
 */
message: string | null,
/**
 * A line on the turn's tokens and cost.
 */
usage: string | null,
/**
 * A line of Markdown on the files that the turn changed.
 */
summary: string | null, changes: Array<ChangedFile>, };

/**
 * A turn has started.
 */
export type TurnStartedParams = { sessionId: string,
/**
 * The id of the turn's prompt.
 */
id: string, };

/**
 * How a turn has ended.
 */
export type TurnStatus = "done" | "cancelled" | "step_limit" | "output_limit" | "cost_limit" | "call_limit" | "timed_out" | "paused" | "refused" | "misconfigured" | "unavailable" | "failed" | "interrupted";

/**
 * The `_meta.pillion` of a `usage_update`. Its names are those of the receipt of `pillion exec`.
 */
export type UsageMeta = {
/**
 * Whether the size of the model's window is a guess.
 */
size_is_assumed: boolean,
/**
 * The totals of the running turn, or else of the last.
 */
turn: Totals, session: Totals, };

/**
 * The `_meta.pillion` of a `user_message_chunk`.
 */
export type UserMessageMeta = {
/**
 * Whether the message is a slash command, which starts no turn.
 */
command: boolean, };

/**
 * How a sign-in has ended. A failed sign-in is an error instead.
 */
export type WaitForSignInResult = {
/**
 * Whether the user is signed in, which is false after a cancel.
 */
signedIn: boolean,
/**
 * What to tell the user.
 */
message: string, };

/**
 * Takes back prompts that wait for the running turn.
 */
export type WithdrawParams = {
/**
 * The open session that is meant. By default it is the current one.
 */
sessionId?: string | null,
/**
 * The prompt to take back. By default it is all of them.
 */
id?: string | null, };

/**
 * What was taken out of the queue.
 */
export type WithdrawResult = {
/**
 * How many of the prompts were still waiting.
 */
withdrawn: number, };
