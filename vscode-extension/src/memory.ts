// What a workspace's chat keeps across reloads. It is a file of our own, written within 100 ms, because VS Code
// stores its mementos only now and then.

import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import * as vscode from "vscode";

import { type Anchor, type Draft, joined } from "./chat/state";
import { folders } from "./server";
import { messageOf, showError } from "./words";

interface Kept {
  session: { id: string; cwd: string } | undefined;
  draft: Draft;
  /** By id, the messages that were sent and have not started a turn. */
  unsent: Record<string, Draft>;
  anchor: Anchor | undefined;
}

const PACE_MS = 100;

export class Memory implements vscode.Disposable {
  private readonly file: string;
  private current: Kept = { session: undefined, draft: { text: "", images: [] }, unsent: {}, anchor: undefined };
  private timer: NodeJS.Timeout | undefined;
  private hasWarned = false;

  constructor(context: vscode.ExtensionContext) {
    const workspace = vscode.workspace.workspaceFile ?? folders()[0]?.uri;
    const name = createHash("sha256").update(workspace?.toString() ?? "");
    this.file = join(context.globalStorageUri.fsPath, `chat-${name.digest("hex").slice(0, 16)}.json`);
    try {
      const kept = { ...this.current, ...(JSON.parse(readFileSync(this.file, "utf8")) as Partial<Kept>) };
      this.current = { ...kept, draft: [...Object.values(kept.unsent), kept.draft].reduce(joined), unsent: {} };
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
