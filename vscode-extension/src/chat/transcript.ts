// One session as the server has told of it. An item is replaced and never changed, so the page can tell
// what is new.

import type * as acp from "@agentclientprotocol/sdk";

import { metaOf, type QueuedPrompt, type TurnEndedParams } from "../protocol";
import { type Call, type End, IN_BACKGROUND, type Item, type Patch, type PlanStep, type Usage } from "./state";

/** Of a call's output or diff. The history and the review have all of it. */
const MOST_SHOWN = 24_000;

/** The card's head says it. */
const COMMAND_STATE = /(^|\n)\[(exit code \d+|task \w+ ((is )?running|was stopped|exited with code \d+))\]$/;

export class Transcript {
  items: Item[] = [];
  /** The indices that the page has not seen as they are now. */
  readonly unseen = new Set<number>();
  isBusy = false;
  /** The server is replaying the conversation, so what it tells is no news. */
  isLoading = false;
  needsKey = false;
  plan: PlanStep[] = [];
  queue: QueuedPrompt[] = [];
  usage: Usage | undefined;
  options: acp.SessionConfigOption[] = [];

  /** The text or reasoning that the next chunk of its kind extends. */
  private streaming: number | undefined;
  private readonly calls = new Map<string, number>();

  constructor(
    readonly id: string,
    readonly cwd: string,
  ) {}

  /** The server stores a session with its first prompt or command. Until then it cannot be opened again. */
  get isStored(): boolean {
    return this.items.some((item) => item.kind === "call" || (item.kind === "user" && !item.isCommand));
  }

  get isInterrupted(): boolean {
    if (this.isBusy) return false;
    const end = this.items.findLast((item): item is End => item.kind === "end" && item.turn !== null);
    return end?.status === "interrupted";
  }

  take(update: acp.SessionUpdate): void {
    const meta = metaOf(update);
    switch (update.sessionUpdate) {
      case "user_message_chunk":
        this.takePrompt(update.content, meta.command ?? false);
        break;
      case "agent_message_chunk":
        if (meta.endsReply) this.streaming = undefined;
        if (meta.notice !== undefined) this.add({ kind: "notice", text: meta.notice });
        else if (meta.answer) this.add({ kind: "answer", text: textOf(update.content) });
        else this.stream("text", textOf(update.content));
        break;
      case "agent_thought_chunk":
        this.stream("thought", textOf(update.content));
        break;
      case "tool_call":
        this.takeCall(update);
        break;
      case "tool_call_update":
        this.updateCall(update);
        break;
      case "plan":
        this.plan = update.entries.map(({ content, status }) => ({ content, status }));
        break;
      case "config_option_update":
        this.options = update.configOptions;
        break;
      case "usage_update":
        this.usage = {
          used: update.used,
          size: update.size,
          sizeIsAssumed: meta.size_is_assumed ?? false,
          cost: update.cost?.amount,
          costIsEstimated: meta.session?.cost_is_estimated ?? false,
        };
        break;
      default:
    }
  }

  end({ turn, status, message, usage, changes }: TurnEndedParams): void {
    this.isBusy = false;
    this.streaming = undefined;
    this.add({ kind: "end", turn, status, message, usage, changes });
  }

  /** Ends the live state of a session that is no longer open. */
  disconnect(notice?: string): void {
    this.isBusy = false;
    this.queue = [];
    if (notice !== undefined) this.add({ kind: "notice", text: notice });
  }

  changeCall(id: string, change: Partial<Call>): void {
    const index = this.calls.get(id) ?? -1;
    const call = this.items[index];
    if (call?.kind === "call") this.set(index, { ...call, ...change });
  }

  private takePrompt(content: acp.ContentBlock, isCommand: boolean): void {
    const last = this.items.at(-1);
    if (content.type === "image" && last?.kind === "user") {
      const images = [...last.images, `data:${content.mimeType};base64,${content.data}`];
      this.set(this.items.length - 1, { ...last, images });
      return;
    }
    if (!isCommand) this.streaming = undefined;
    // A plan that was carried out has nothing to say about the next request.
    if (!isCommand && this.plan.every((step) => step.status === "completed")) this.plan = [];
    this.add({ kind: "user", text: textOf(content), images: [], isCommand });
  }

  private takeCall(call: acp.ToolCall): void {
    const { tool = "", byUser = false, agent } = metaOf(call);
    if (!byUser && !agent) this.streaming = undefined;
    this.calls.set(call.toolCallId, this.items.length);
    this.add({
      kind: "call",
      id: call.toolCallId,
      tool,
      title: call.title,
      status: "pending",
      gist: "",
      output: "",
      patches: [],
      patchesLeftOut: 0,
      path: call.locations?.[0]?.path,
      taskId: undefined,
    });
  }

  private updateCall(update: acp.ToolCallUpdate): void {
    const { status, gist, patches, patchesLeftOut = 0 } = metaOf(update);
    const change: Partial<Call> = {};
    if (update.title) change.title = update.title;
    if (update.status === "in_progress") change.status = "running";
    // If diffs are left out, the last part of the content only says so. The card has its own line for that.
    const content = patchesLeftOut > 0 ? update.content?.slice(0, -1) : update.content;
    const output = content && textsOf(content).map(unfenced).join("\n");
    if (typeof output === "string") change.output = shortened(output.replace(COMMAND_STATE, ""));
    if (status) {
      const shownGist = gist?.replace(/^task \w+ running$/, IN_BACKGROUND);
      Object.assign(change, { status, gist: shownGist, patches: shownPatches(patches), patchesLeftOut });
    }
    this.changeCall(update.toolCallId, change);
  }

  private stream(kind: "text" | "thought", text: string): void {
    const open = this.items[this.streaming ?? -1];
    if (this.streaming !== undefined && open?.kind === kind) {
      this.set(this.streaming, { kind, text: open.text + text });
    } else if (text.trim() !== "") {
      this.streaming = this.items.length;
      this.add({ kind, text });
    }
  }

  private add(item: Item): void {
    this.set(this.items.length, item);
  }

  private set(index: number, item: Item): void {
    this.items[index] = item;
    this.unseen.add(index);
  }
}

function textOf(content: acp.ContentBlock): string {
  return content.type === "text" ? content.text : "";
}

export function textsOf(content: acp.ToolCallContent[]): string[] {
  return content.flatMap((part) => (part.type === "content" ? [textOf(part.content)] : []));
}

/** The server puts output in a fence, for the clients that draw it as Markdown. */
function unfenced(text: string): string {
  return /^(`{3,})\w*\n([^]*)\n\1$/.exec(text)?.[2] ?? text;
}

export function shownPatches(patches: Patch[] = []): Patch[] {
  return patches.map((patch) => ({ ...patch, diff: shortened(patch.diff) }));
}

function shortened(text: string): string {
  if (text.length <= MOST_SHOWN) return text;
  const half = MOST_SHOWN / 2;
  return `${text.slice(0, half)}\n[${text.length - MOST_SHOWN} characters are not shown]\n${text.slice(-half)}`;
}
