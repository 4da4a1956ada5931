// The methods of docs/plugins.md, with their types.

import type * as acp from "@agentclientprotocol/sdk";
import type { Diagnostic, Range, TextEdit } from "vscode-languageclient/node";

import type { CallStatus, ChangedFile, Patch, Queued } from "./chat/state";

export const NEEDS_KEY = -32000;

export interface Hunk {
  id: number;
  kind: "proposed" | "applied";
  conflicted: boolean;
  /** Why the hunk has no lines to show: its file is binary, or changes only in its mode or encoding. */
  opaque: "binary" | "form" | null;
  range: Range;
  other: string;
  words: Range[];
  otherWords: Range[];
  swaps: TextEdit[];
  file: { change: "created"; movedFrom: string | null } | { change: "deleted"; movedTo: string | null } | null;
}

export interface ReviewedFile {
  sessionId: string;
  uri: string;
  version: number | null;
  hunks: Hunk[];
}

export type Decision = "accept" | "reject" | "keep" | "revert";

export interface Task {
  sessionId: string;
  taskId: string;
  toolCallId: string;
  command: string;
  cwd: string;
  background: boolean;
  tty: boolean;
  takesInput: boolean;
  state: "running" | "exited" | "cancelled" | "timed_out" | "failed";
  exitCode: number | null;
  leftProcessesRunning: boolean;
}

export interface Preview {
  id: number;
  prompts: string[];
  files: { path: string; diff: string }[];
  /** The changes that came while a command ran, and may be the user's. */
  commands: { path: string; diff: string }[];
  withdrawn: number;
  kept: { path: string; why: string }[];
}

export interface Provider {
  name: string;
  title: string;
  keyPage: string | null;
  key: string | null;
  signsIn: boolean;
}

export interface Place {
  uri: string;
  range: Range;
}

export type View = { view: "chat" | "pending" } | { view: "task"; taskId: string } | ({ view: "edit" } & Place);

export type QuestionKind = "permission" | "trust" | "spending" | "unsaved" | "undecided" | "choice";

/** All that `_meta.pillion` can hold, on one message or another. */
export interface Meta {
  command?: boolean;
  notice?: string;
  endsReply?: boolean;
  answer?: boolean;
  tool?: string;
  byUser?: boolean;
  agent?: string | null;
  status?: CallStatus;
  gist?: string;
  patches?: Patch[];
  patchesLeftOut?: number;
  kind?: QuestionKind;
  line?: string;
  size_is_assumed?: boolean;
  session?: { cost_is_estimated: boolean };
}

export function metaOf(message: { _meta?: Record<string, unknown> | null }): Meta {
  return message._meta?.["pillion"] ?? {};
}

interface InSession {
  sessionId: string;
}

interface OfTask {
  taskId: string;
}

export interface TurnEnded extends InSession {
  turn: number | null;
  status: string;
  message: string | null;
  usage: string | null;
  changes: ChangedFile[];
}

/** The versions of a document just before and just after a formatter's changes. */
export interface Formatted {
  from: number;
  to: number;
}

export interface SaveRequest {
  uri: string;
  version: number;
  /** False for text that was taken back, which must be saved as it is. */
  format: boolean;
}

export interface SaveAnswer {
  saved: boolean;
  formatted?: Formatted;
}

/** Each with its params and its result. */
export interface Requests {
  "session/new": [acp.NewSessionRequest, acp.NewSessionResponse];
  "session/load": [acp.LoadSessionRequest, acp.LoadSessionResponse];
  "session/resume": [acp.ResumeSessionRequest, acp.ResumeSessionResponse];
  "session/list": [acp.ListSessionsRequest, acp.ListSessionsResponse];
  "session/close": [InSession, unknown];
  "session/delete": [InSession, unknown];
  "session/prompt": [acp.PromptRequest, acp.PromptResponse];
  "session/set_config_option": [acp.SetSessionConfigOptionRequest, acp.SetSessionConfigOptionResponse];
  "_pillion/session/search": [{ query: string; cwd: string }, { sessions: (acp.SessionInfo & { excerpt: string })[] }];
  "_pillion/session/fork": [InSession & { turn?: number | undefined }, acp.SessionInfo];
  "_pillion/session/rename": [InSession & { title: string }, unknown];
  "_pillion/session/export": [InSession, { text: string }];
  "_pillion/queue/withdraw": [InSession & { id?: string | undefined }, { withdrawn: number }];
  "_pillion/mentions": [InSession & { query: string }, { items: { text: string; detail: string }[] }];
  "_pillion/edit": [{ instruction: string } & Partial<Place>, acp.PromptResponse];
  "_pillion/review/list": [object, { files: ReviewedFile[] }];
  "_pillion/review/text": [{ uri: string }, { before: string; after: string } | null];
  "_pillion/review/decide": [{ decision: Decision; hunks: number[]; reason?: string | undefined }, { decided: number }];
  "_pillion/rewind/turns": [InSession, { turns: { turn: number; prompt: string }[] }];
  "_pillion/rewind/preview": [InSession & { turn?: number; undo?: boolean }, Preview];
  "_pillion/rewind/confirm": [
    InSession & { id: number; files?: boolean; conversation?: boolean; commands?: boolean },
    unknown,
  ];
  "_pillion/task/follow": [OfTask, Task];
  "_pillion/task/unfollow": [OfTask, Task];
  "_pillion/task/write": [OfTask & { data: string }, Task];
  "_pillion/task/close_stdin": [OfTask, Task];
  "_pillion/task/resize": [OfTask & { columns: number; rows: number }, Task];
  "_pillion/task/stop": [OfTask, Task];
  "_pillion/providers": [object, { providers: Provider[]; settingsFile: string }];
  "_pillion/key": [{ provider: string; key?: string | undefined; check?: boolean }, unknown];
  "_pillion/chatgpt/begin": [object, { url: string; account: string | null }];
  "_pillion/chatgpt/wait": [object, { signedIn: boolean; message: string }];
  "_pillion/chatgpt/paste": [{ address: string }, unknown];
  "_pillion/chatgpt/cancel": [object, unknown];
  "_pillion/chatgpt/sign_out": [object, { message: string; isStillValid: boolean }];
}

export interface NotificationsToServer {
  "session/cancel": InSession;
  "_pillion/diagnostics": { uri: string; diagnostics: Pick<Diagnostic, "range" | "message">[] };
  "_pillion/selection": Partial<Place>;
  "_pillion/formatted": { uri: string } & Formatted;
}

export interface NotificationsFromServer {
  "_pillion/merged": { uri: string; text: string };
  "session/update": acp.SessionNotification;
  "_pillion/session/started": InSession & {
    cwd: string;
    current: boolean;
    configOptions: acp.SessionConfigOption[];
  };
  "_pillion/turn/started": InSession & { id: string };
  "_pillion/turn/ended": TurnEnded;
  "_pillion/queue/changed": InSession & { messages: Queued[] };
  "_pillion/permission_withdrawn": InSession & { toolCallId: string };
  "_pillion/rewind/done": InSession;
  "_pillion/review/changed": unknown;
  "_pillion/show": View;
  "_pillion/task/changed": Task;
  "_pillion/task/output": OfTask & { data: string; skippedBytes: number; done: boolean };
}

export interface RequestsFromServer {
  "session/request_permission": [acp.RequestPermissionRequest, acp.RequestPermissionResponse];
  "_pillion/save": [SaveRequest, SaveAnswer];
}
