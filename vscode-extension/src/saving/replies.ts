// Knows which documents hold the first edits of a reply whose other edits may still come.

import type * as vscode from "vscode";

import { metaOf } from "../protocol";
import type { Server } from "../server";

/** The edits before a call of these tools are complete, since the call may read them from disk. */
const TOOLS_AFTER_SAVE = ["shell", "repl", "task", "agent"];

export class Replies {
  /** The session of each tool call that runs or waits for an approval, by the call's id. */
  private readonly openCalls = new Map<string, string>();
  private readonly edited = new Set<vscode.TextDocument>();

  constructor(server: Server) {
    server.on("session/update", ({ sessionId, update }) => {
      const { tool = "", status } = metaOf(update);
      if (update.sessionUpdate === "tool_call" && !TOOLS_AFTER_SAVE.includes(tool)) {
        this.openCalls.set(update.toolCallId, sessionId);
      } else if (update.sessionUpdate === "tool_call_update" && status) {
        this.openCalls.delete(update.toolCallId);
      }
    });
    server.on("_pillion/turn/ended", ({ sessionId }) => {
      for (const [call, session] of this.openCalls) {
        if (session === sessionId) this.openCalls.delete(call);
      }
      if (this.openCalls.size === 0) this.edited.clear();
    });
    server.onDidStop(() => {
      this.openCalls.clear();
      this.edited.clear();
    });
  }

  noteEdit(document: vscode.TextDocument): void {
    if (this.openCalls.size > 0) this.edited.add(document);
  }

  /** The server asks for a save only once all the edits of a reply have landed. */
  noteSaveRequest(document: vscode.TextDocument): void {
    this.edited.delete(document);
  }

  isHalfEdited(document: vscode.TextDocument): boolean {
    return this.openCalls.size > 0 && this.edited.has(document);
  }
}
