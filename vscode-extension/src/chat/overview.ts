// The workspace's latest chats with their titles and states, as the server last listed them.

import type * as acp from "@agentclientprotocol/sdk";
import * as vscode from "vscode";

import { metaOf, type SessionMeta } from "../protocol";
import { folders, type Server } from "../server";
import { oneLine } from "../words";

export type Row = acp.SessionInfo & { excerpt?: string };
export type SessionState = SessionMeta["state"];

/** The states as the user is told of them, the most urgent first. */
export const STATES: Record<SessionState, { words: string; icon: string }> = {
  waiting: { words: "waits for you", icon: "bell-dot" },
  running: { words: "running", icon: "loading~spin" },
  interrupted: { words: "interrupted", icon: "debug-pause" },
  idle: { words: "done", icon: "check" },
};

const NAME_WIDTH = 30;

export function stateOf(row: Row): SessionState {
  return metaOf(row).state ?? "idle";
}

export function isAtWork(row: Row): boolean {
  return stateOf(row) === "running" || stateOf(row) === "waiting";
}

export class Overview {
  /** Newest first. */
  rows: Row[] = [];
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  private listing: Promise<void> = Promise.resolve();
  private next: Promise<void> | undefined;

  constructor(private readonly server: Server) {
    server.on("_pillion/sessions/changed", () => void this.refresh());
    server.on("_pillion/session/closed", () => void this.refresh());
    server.onDidChange(() => {
      if (!server.isRunning) void this.refresh();
    });
  }

  rowOf(sessionId: string): Row | undefined {
    return this.rows.find((row) => row.sessionId === sessionId);
  }

  /** A short name for a chat, to be used within a sentence. */
  nameOf(sessionId: string): string {
    const title = this.rowOf(sessionId)?.title;
    return title ? `“${oneLine(title, NAME_WIDTH)}”` : "another chat";
  }

  /** Resolves with a list that was made after this call. Calls that come together share one. */
  refresh(): Promise<void> {
    this.next ??= this.listing.then(async () => {
      this.next = undefined;
      // Whatever keeps the server from listing is shown in the chat.
      const { rows } = await findSessions(this.server, "").catch(() => ({ rows: [] }));
      this.rows = rows;
      this.changed.fire();
    });
    return (this.listing = this.next);
  }
}

/** The latest pages of each folder, or those that have the text. */
export async function findSessions(server: Server, query: string, pages = 1): Promise<{ rows: Row[]; more: boolean }> {
  const rows: Row[] = [];
  let more = false;
  for (const cwd of folders().map(({ uri }) => uri.fsPath)) {
    if (query.trim() !== "") {
      rows.push(...(await server.request("_pillion/session/search", { query, cwd })).sessions);
      continue;
    }
    let cursor: string | null = null;
    for (let page = 0; page === 0 || (page < pages && cursor !== null); page++) {
      const listed: acp.ListSessionsResponse = await server.request("session/list", { cwd, cursor });
      rows.push(...listed.sessions);
      cursor = listed.nextCursor ?? null;
    }
    more ||= cursor !== null;
  }
  return { rows: rows.sort((a, b) => Date.parse(b.updatedAt ?? "") - Date.parse(a.updatedAt ?? "")), more };
}
