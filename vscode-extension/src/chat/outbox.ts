// Sends the user's messages, and hands back each one that starts no turn.

import { randomUUID } from "node:crypto";
import type * as acp from "@agentclientprotocol/sdk";
import * as vscode from "vscode";

import { activePlace } from "../documents";
import type { Memory } from "../memory";
import { NEEDS_KEY } from "../protocol";
import type { Server } from "../server";
import { messageOf } from "../words";
import type { Sessions } from "./sessions";
import type { Draft } from "./state";

export class Outbox {
  private readonly returned = new vscode.EventEmitter<{ draft: Draft; error: string | undefined }>();
  readonly onDidReturn = this.returned.event;

  constructor(
    private readonly server: Server,
    private readonly sessions: Sessions,
    private readonly memory: Memory,
  ) {
    server.on("_pillion/turn/started", ({ id }) => this.settle(id));
  }

  async send(draft: Draft, { later = false, withActiveFile = true } = {}): Promise<void> {
    const id = randomUUID();
    const pillion = { id, queue: later, active: (withActiveFile ? activePlace() : undefined) ?? null };
    // A command of the user's starts no turn, and is on its way at once.
    const isOwnCommand = /^\s*![^[!=]/.test(draft.text);
    if (!isOwnCommand) this.memory.keep({ unsent: { ...this.memory.kept.unsent, [id]: draft } });
    let sessionId: string | undefined;
    try {
      sessionId = (await this.sessions.current()).id;
      const params = { sessionId, prompt: blocks(draft), _meta: { pillion } };
      const { stopReason } = await this.server.request("session/prompt", params);
      if (this.settle(id) && stopReason === "cancelled") this.returned.fire({ draft, error: undefined });
    } catch (error) {
      if (this.settle(id) || isOwnCommand) this.returned.fire({ draft, error: messageOf(error) });
      if ((error as { code?: number }).code === NEEDS_KEY) {
        this.sessions.change(sessionId ?? "", (session) => (session.needsKey = true));
      }
    }
  }

  async withdraw(id: string): Promise<void> {
    await this.server.request("_pillion/queue/withdraw", { sessionId: (await this.sessions.current()).id, id });
  }

  /** Stops the turn that is shown, or else every other. What waited for it comes back. */
  async stop(): Promise<void> {
    const { shown, busy } = this.sessions;
    for (const { id: sessionId } of shown && (shown.isBusy || busy.length === 0) ? [shown] : busy) {
      await this.server.request("_pillion/queue/withdraw", { sessionId });
      this.server.notify("session/cancel", { sessionId });
    }
  }

  /** Returns whether it was still unsent. */
  private settle(id: string): boolean {
    const { [id]: draft, ...unsent } = this.memory.kept.unsent;
    if (draft) this.memory.keep({ unsent });
    return draft !== undefined;
  }
}

function blocks({ text, images }: Draft): acp.ContentBlock[] {
  const image = (url: string): acp.ContentBlock => {
    const [, mimeType = ""] = /^data:([^;,]*)/.exec(url) ?? [];
    return { type: "image", mimeType, data: url.slice(url.indexOf(",") + 1) };
  };
  return [{ type: "text", text }, ...images.map(image)];
}
