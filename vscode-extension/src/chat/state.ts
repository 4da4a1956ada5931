// What the chat's page is shown, and what it can ask for. Both sides are built from this file.

import type * as wire from "../wire";

export type CallStatus = "pending" | "running" | wire.CallStatus;

export interface Patch extends wire.Patch {
  note?: string;
}

/** In a diff, a binary file or a link is one line that starts with this mark and describes it. */
export const STAND_IN_MARK = "\ufffc ";

export interface Call {
  kind: "call";
  id: string;
  tool: string;
  title: string;
  status: CallStatus;
  gist: string;
  output: string;
  patches: Patch[];
  /** How many more files the call has changed than `patches` has room for. */
  patchesLeftOut: number;
  path: string | undefined;
  /** While it has a command running. */
  taskId: string | undefined;
}

/** The gist of a call whose command outlived it. */
export const IN_BACKGROUND = "in the background";

export interface End extends Omit<wire.TurnEndedParams, "sessionId" | "summary"> {
  kind: "end";
}

export type Item =
  | { kind: "user"; text: string; images: string[]; isCommand: boolean }
  | { kind: "text" | "thought" | "notice" | "answer"; text: string }
  | Call
  | End;

export interface Approval {
  key: string;
  callId: string;
  kind: wire.QuestionKind | "rewind";
  title: string;
  /** The details start with all of it, which the title would only repeat. */
  showsCommand: boolean;
  /** Markdown. */
  details: string;
  /** Plain text. */
  notes?: string;
  patches: Patch[];
  options: { id: string; name: string; denies: boolean }[];
}

export interface PlanStep {
  content: string;
  status: string;
}

export interface Usage {
  used: number;
  size: number;
  sizeIsAssumed: boolean;
  cost: number | undefined;
  costIsEstimated: boolean;
}

export interface SlashCommand {
  name: string;
  hint: string;
  description: string;
}

export interface Draft {
  text: string;
  /** As data URLs. */
  images: string[];
}

/** What a chat's message box holds. */
export interface Box extends Draft {
  withActiveFile: boolean;
}

export const EMPTY_BOX: Box = { text: "", images: [], withActiveFile: true };

/** In place of a session's id, for the box that is shown before a workspace has had any chat. */
export const NO_CHAT = "";

/** The item at the top of the view, and how far it is scrolled past. With none, the chat follows its end. */
export interface Anchor {
  sessionId: string;
  index: number;
  offset: number;
}

/** Commands of the extension that the page may run, without their prefix. */
export const BUTTONS = [
  "stop",
  "continue",
  "history",
  "pickMode",
  "pickModel",
  "pickEffort",
  "pickFolder",
  "setKey",
  "signIn",
  "setUp",
  "restart",
  "trustWorkspace",
  "openFolder",
  "reviewAll",
  "pickTask",
  "showFindings",
  "dismissFindings",
] as const;
export type Button = (typeof BUTTONS)[number];

/** Whether a question is about a command that cannot be tried on the proposals, so that the review comes first. */
export function onlyAwaitsReview({ kind, options }: Approval): boolean {
  return kind === "undecided" && !options.some(({ id }) => id === "try_once");
}

export interface Obstacle {
  message: string;
  cure: { title: string; button: Button };
}

/** The codicon for what a trial says about the text under review. */
export const STANDING_ICONS: Record<wire.RunStanding, string> = {
  passed: "pass",
  failed: "error",
  unclear: "question",
  outdated: "history",
};

/** The hunks of one chat. */
export interface ChatReview {
  sessionId: string;
  /** The chat's name, unless it is the one that is shown. */
  owner: string | undefined;
  files: { path: string; name: string; size: string; fate: string | undefined }[];
  proposed: number;
  applied: number;
  lastRun: wire.LastRun | undefined;
}

/** A comment that waits for the shown chat's next message. */
export interface WaitingComment {
  id: number;
  path: string;
  /** The file's name and the lines. */
  place: string;
  /** The first line, counted from one. */
  line: number;
  text: string;
}

export interface ChatState {
  /** Why there can be no chat now. */
  obstacle: Obstacle | undefined;
  sessionId: string | undefined;
  /** Only where the workspace has several. */
  folder: string | undefined;
  isBusy: boolean;
  /** The last turn was interrupted, and can be continued. */
  isInterrupted: boolean;
  needsKey: boolean;
  options: Partial<Record<string, string>>;
  usage: Usage | undefined;
  plan: PlanStep[];
  queue: wire.QueuedPrompt[];
  approvals: Approval[];
  /** The other chats that have a question open. */
  waitingChats: { sessionId: string; name: string }[];
  commands: SlashCommand[];
  /** The shown chat's comes first. */
  reviews: ChatReview[];
  comments: WaitingComment[];
  findingCount: number;
  runningTasks: number;
  activeFile: string | undefined;
}

export type ToPage =
  | { type: "start"; sessionId: string; box: Box; anchor: Anchor | undefined }
  | { type: "update"; state: ChatState | undefined; reset: boolean; items: [number, Item][] }
  /** Another chat's box is shown. With `takesDraft`, what is in the box now goes after that one's draft. */
  | { type: "box"; sessionId: string; box: Box; takesDraft: boolean }
  /** Goes in front of what has been typed since. */
  | { type: "restore"; sessionId: string; draft: Draft; error: string | undefined }
  | { type: "insert"; text: string }
  | { type: "mentions"; query: string; items: wire.MentionItem[] }
  | { type: "focus" | "showEnd" };

export type FromPage =
  | { type: "ready" }
  | { type: "box"; sessionId: string; change: Partial<Box> }
  | { type: "anchor"; anchor: Anchor | undefined }
  | { type: "send"; draft: Draft; later: boolean; withActiveFile: boolean }
  | { type: "withdraw"; id: string }
  | { type: "answer"; key: string; optionId: string; reason: string | undefined }
  | { type: "mentions"; query: string }
  | { type: "open"; path: string; line: number | undefined }
  | { type: "openChange"; name: string }
  | { type: "openChat"; sessionId: string }
  | { type: "decideAll"; sessionId: string; verb: "accept" | "reject" }
  | { type: "sendComments" }
  | { type: "removeComment"; id: number }
  | { type: "task"; taskId: string }
  | { type: "rewind" | "fork"; turn: number }
  | { type: "copy"; text: string }
  | { type: "button"; button: Button };

export function joined(first: Draft, second: Draft): Draft {
  const text = [first.text, second.text].filter((text) => text.trim() !== "").join("\n\n");
  return { text, images: [...first.images, ...second.images] };
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
