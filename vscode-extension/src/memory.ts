// What a workspace's chat keeps across reloads. It is a file of our own, written within 100 ms, because VS Code
// stores its mementos only now and then.

import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import * as vscode from "vscode";

import { type Anchor, type Box, type Draft, EMPTY_BOX, joined, NO_CHAT } from "./chat/state";
import { folders } from "./server";
import { messageOf, showError } from "./words";

export interface SessionPlace {
  id: string;
  cwd: string;
}

interface Kept {
  /** The chat that is shown. */
  session: SessionPlace | undefined;
  /** The chats that are open, shown or not. */
  open: SessionPlace[];
  /** The message boxes, by session id. */
  boxes: Record<string, Box>;
  /** By id, the messages that were sent, and that the server has neither queued nor started yet. */
  unsent: Record<string, Draft & { sessionId: string }>;
  anchor: Anchor | undefined;
}

const PACE_MS = 100;

export class Memory implements vscode.Disposable {
  private readonly file: string;
  private current: Kept = { session: undefined, open: [], boxes: {}, unsent: {}, anchor: undefined };
  private timer: NodeJS.Timeout | undefined;
  private hasWarned = false;

  constructor(context: vscode.ExtensionContext) {
    const workspace = vscode.workspace.workspaceFile ?? folders()[0]?.uri;
    const name = createHash("sha256").update(workspace?.toString() ?? "");
    this.file = join(context.globalStorageUri.fsPath, `chat-${name.digest("hex").slice(0, 16)}.json`);
    try {
      const { draft, ...kept } = JSON.parse(readFileSync(this.file, "utf8")) as Partial<Kept> & { draft?: Draft };
      this.current = { ...this.current, ...kept };
      // An older version of the extension kept one draft for all chats.
      if (draft) {
        const box = { ...EMPTY_BOX, ...[...Object.values(this.current.unsent), draft].reduce(joined) };
        this.current = { ...this.current, boxes: { [kept.session?.id ?? NO_CHAT]: box }, unsent: {} };
      }
    } catch {
      // There is none yet, or it is of no use.
    }
  }

  get kept(): Readonly<Kept> {
    return this.current;
  }

  keep(change: Partial<Kept>): void {
    this.current = { ...this.current, ...change };
    this.timer ??= setTimeout(this.dispose.bind(this), PACE_MS);
  }

  dispose(): void {
    if (!this.timer) return;
    clearTimeout(this.timer);
    this.timer = undefined;
    try {
      const temporary = `${this.file}.${process.pid}`;
      mkdirSync(dirname(this.file), { recursive: true });
      writeFileSync(temporary, JSON.stringify(this.current), { mode: 0o600 });
      renameSync(temporary, this.file);
    } catch (error) {
      if (!this.hasWarned) showError(`Pillion cannot keep your draft over a reload: ${messageOf(error)}`);
      this.hasWarned = true;
    }
  }
}
