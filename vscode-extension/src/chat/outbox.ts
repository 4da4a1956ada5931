// Sends the user's messages, and hands back each one that starts no turn.

import { randomUUID } from "node:crypto";
import type * as acp from "@agentclientprotocol/sdk";

import { activePlace } from "../documents";
import type { Memory } from "../memory";
import { NEEDS_KEY, type QueuedPrompt } from "../protocol";
import { isDisconnection, type Server } from "../server";
import { messageOf } from "../words";
import type { Boxes } from "./boxes";
import type { Sessions } from "./sessions";
import { type Draft, joined } from "./state";

/** A message of this window's that has not started its turn. */
interface Pending {
  sessionId: string;
  draft: Draft;
  /** The server has listed it in its queue. From then on it outlives the connection. */
  wasQueued: boolean;
  /** Set once its request has ended without a turn. */
  failure?: { error: string | undefined };
}

export class Outbox {
  /** By id, in the order of sending. */
  private readonly pending = new Map<string, Pending>();
  /** Withdrawals are made one at a time. */
  private withdrawing: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly server: Server,
    private readonly sessions: Sessions,
    private readonly boxes: Boxes,
    private readonly memory: Memory,
  ) {
    server.on("_pillion/turn/started", ({ sessionId, id }) => {
      this.settle(id);
      void this.withdrawing.then(() => {
        this.giveBackFailed(sessionId);
      });
    });
    server.on("_pillion/queue/changed", ({ sessionId, messages }) => {
      for (const { id } of messages) {
        const pending = this.pending.get(id);
        if (pending) pending.wasQueued = true;
        this.forgetUnsent(id);
      }
      const held = messages.filter(({ held }) => held);
      // If this fails, they stay held until the session is next opened.
      if (held.length > 0) this.takeBack(sessionId, held).catch(() => undefined);
    });
    sessions.onDidRestore(() => {
      // These were on their way when the window closed, and the server has not got them.
      const lost = Object.entries(memory.kept.unsent).filter(([id]) => !this.pending.has(id));
      for (const [id, { sessionId, text, images }] of lost.reverse()) {
        this.forgetUnsent(id);
        boxes.giveBack(sessionId, { text, images });
      }
    });
  }

  async send(draft: Draft, { later = false, withActiveFile = true } = {}): Promise<void> {
    const id = randomUUID();
    const pillion = { id, queue: later, active: (withActiveFile ? activePlace() : undefined) ?? null };
    const pending: Pending = { sessionId: this.boxes.shownId, draft, wasQueued: false };
    // A command of the user's starts no turn, and is on its way at once.
    const isOwnCommand = /^\s*![^[!=]/.test(draft.text);
    if (!isOwnCommand) {
      this.pending.set(id, pending);
      this.memory.keep({ unsent: { ...this.memory.kept.unsent, [id]: { ...draft, sessionId: pending.sessionId } } });
    }
    try {
      pending.sessionId = (await this.sessions.current()).id;
      const params = { sessionId: pending.sessionId, prompt: blocks(draft), _meta: { pillion } };
      const { stopReason } = await this.server.request("session/prompt", params);
      if (stopReason === "cancelled") pending.failure = { error: undefined };
      else this.settle(id);
    } catch (error) {
      // The command may be running still, if only the connection has ended.
      if (isOwnCommand && !isDisconnection(error)) this.boxes.giveBack(pending.sessionId, draft, messageOf(error));
      if (pending.wasQueued && isDisconnection(error)) this.settle(id);
      pending.failure = { error: messageOf(error) };
      if ((error as { code?: number }).code === NEEDS_KEY) {
        this.sessions.change(pending.sessionId, (session) => (session.needsKey = true));
      }
    }
    // A message that this window withdraws, or that is held, is given back by its withdrawal.
    await this.withdrawing;
    this.giveBackFailed(pending.sessionId);
  }

  /** Sends a slash command that a button stands for, unless it is on its way already. */
  async sendCommand(text: string): Promise<void> {
    if ([...this.pending.values()].some(({ draft }) => draft.text === text)) return;
    await this.send({ text, images: [] }, { withActiveFile: false });
  }

  async withdraw(id: string): Promise<void> {
    const session = await this.sessions.current();
    const meant = session.queue.filter((message) => message.id === id);
    await this.takeBack(session.id, meant);
  }

  /** Stops the turn that is shown, or else every other. What waited for it comes back. */
  async stop(): Promise<void> {
    const { shown, busy } = this.sessions;
    for (const { id: sessionId, queue } of shown && (shown.isBusy || busy.length === 0) ? [shown] : busy) {
      if (!this.sessions.get(sessionId)) continue;
      await this.takeBack(sessionId, queue);
      // This covers a message that the server has not listed yet.
      await this.server.request("_pillion/queue/withdraw", { sessionId });
      this.server.notify("session/cancel", { sessionId });
    }
  }

  /** Withdraws messages into their chat's box. Of several editors that try, the server lets one have each. */
  private takeBack(sessionId: string, messages: QueuedPrompt[]): Promise<void> {
    // The server has only the text, so this window's own copy is the better one.
    const wanted = messages.map(({ id, text }) => ({ id, draft: this.pending.get(id)?.draft ?? { text, images: [] } }));
    for (const { id, held } of messages) if (held) this.settle(id);
    const done = this.withdrawing.then(async () => {
      const drafts: Draft[] = [];
      try {
        for (const { id, draft } of wanted) {
          const { withdrawn } = await this.server.request("_pillion/queue/withdraw", { sessionId, id });
          if (withdrawn === 0) continue;
          this.settle(id);
          drafts.push(draft);
        }
      } finally {
        if (drafts.length > 0) this.boxes.giveBack(sessionId, drafts.reduce(joined));
      }
    });
    this.withdrawing = done.catch(() => undefined);
    return done;
  }

  /** Requests that fail together end in any order. So this waits for the last, and keeps the order of sending. */
  private giveBackFailed(sessionId: string): void {
    const queue = this.sessions.get(sessionId)?.queue ?? [];
    const due = [...this.pending].filter(([id, { sessionId: its, failure }]) => {
      return its === sessionId && (failure !== undefined || !queue.some((message) => message.id === id));
    });
    if (due.some(([, { failure, wasQueued }]) => wasQueued && !failure)) return;
    for (const [id, { draft, failure }] of due.reverse()) {
      if (!failure) continue;
      this.settle(id);
      this.boxes.giveBack(sessionId, draft, failure.error);
    }
  }

  /** The message will not be given back for its request's sake. */
  private settle(id: string): void {
    this.pending.delete(id);
    this.forgetUnsent(id);
  }

  private forgetUnsent(id: string): void {
    const { [id]: draft, ...unsent } = this.memory.kept.unsent;
    if (draft) this.memory.keep({ unsent });
  }
}

function blocks({ text, images }: Draft): acp.ContentBlock[] {
  const image = (url: string): acp.ContentBlock => {
    const [, mimeType = ""] = /^data:([^;,]*)/.exec(url) ?? [];
    return { type: "image", mimeType, data: url.slice(url.indexOf(",") + 1) };
  };
  return [{ type: "text", text }, ...images.map(image)];
}
