// The questions that wait for the user. The server takes the first answer and withdraws the question, which
// is what clears it everywhere else.

import type * as acp from "@agentclientprotocol/sdk";
import * as vscode from "vscode";

import type { Approval } from "./chat/state";
import { shownPatches, textsOf } from "./chat/transcript";
import { type DenialMeta, metaOf } from "./protocol";
import type { Server } from "./server";
import { label, oneLine, withOwner } from "./words";

export interface Waiting {
  sessionId: string;
  /** Sums it up. */
  line: string;
  shown: Approval;
  respond: (response: acp.RequestPermissionResponse) => void;
}

export class Approvals {
  waiting: Waiting[] = [];
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  /** A call may ask again, and a click on its last question must not answer that. */
  private serial = 0;

  constructor(server: Server) {
    server.answer("session/request_permission", (request) => {
      const { kind = "permission", line = "", patches, agent } = metaOf(request);
      const details = textsOf(request.toolCall.content ?? []).join("\n\n");
      const showsCommand = kind === "permission" && /^`{3,}(sh|powershell|bat|python)\n/.test(details);
      const shown = {
        key: String(++this.serial),
        callId: request.toolCall.toolCallId,
        kind,
        title: kind === "choice" ? (request.toolCall.title ?? "") : line,
        showsCommand,
        details,
        ...(agent && { notes: `From the subagent ${agent}` }),
        patches: shownPatches(patches),
        options: request.options.map(({ optionId, name, kind }) => {
          return { id: optionId, name, denies: kind === "reject_once" };
        }),
      };
      return new Promise((respond) => {
        this.waiting = [...this.waiting, { sessionId: request.sessionId, line, shown, respond }];
        this.changed.fire();
      });
    });
    server.on("_pillion/permission_withdrawn", ({ sessionId, toolCallId }) => {
      this.close((one) => one.sessionId === sessionId && one.shown.callId === toolCallId);
    });
    server.onDidStop(() => {
      this.close(() => true);
    });
  }

  answer(key: string, optionId: string, reason?: string): void {
    const outcome = {
      outcome: "selected" as const,
      optionId,
      ...(reason ? { _meta: { reason } satisfies DenialMeta } : {}),
    };
    this.close(({ shown }) => shown.key === key, outcome);
  }

  /** Drops the questions of a session that is no longer open. */
  forget(sessionId: string): void {
    this.close((one) => one.sessionId === sessionId);
  }

  /** Offers the oldest question. The first choice is harmless, so a stray Enter approves nothing. */
  async pick(
    ownerOf: (sessionId: string) => string | undefined,
    showInChat: (sessionId?: string) => Promise<void>,
  ): Promise<void> {
    const [first] = this.waiting;
    if (!first) return showInChat();
    const { key, kind, options } = first.shown;
    const denial = options.find(({ denies }) => denies)?.id ?? "";
    const reasoned = kind === "choice" ? "Answer in your own words…" : "Deny, and say why…";
    const choices = [
      { label: "$(comment) Show it in the chat", id: undefined },
      ...options.map(({ id, name }) => ({ label: label(name), id })),
      { label: reasoned, id: denial },
    ];
    const gone = new vscode.CancellationTokenSource();
    const watching = this.onDidChange(() => {
      if (!this.waiting.includes(first)) gone.cancel();
    });
    try {
      const title = oneLine(withOwner(ownerOf(first.sessionId), first.line), 300);
      const choice = await vscode.window.showQuickPick(choices, { title }, gone.token);
      if (!choice) return;
      if (choice.id === undefined) {
        await showInChat(first.sessionId);
        return;
      }
      const reason = choice === choices.at(-1) ? await vscode.window.showInputBox({ title }, gone.token) : "";
      if (reason !== undefined) this.answer(key, choice.id, reason);
    } finally {
      watching.dispose();
      gone.dispose();
    }
  }

  private close(
    isMeant: (waiting: Waiting) => boolean,
    outcome: acp.RequestPermissionOutcome = { outcome: "cancelled" },
  ): void {
    for (const { respond } of this.waiting.filter(isMeant)) respond({ outcome });
    this.waiting = this.waiting.filter((one) => !isMeant(one));
    this.changed.fire();
  }
}
