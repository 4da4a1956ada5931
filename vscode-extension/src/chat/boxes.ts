// Each chat's message box: its draft, and whether the model is told of the active file.

import * as vscode from "vscode";

import type { Memory } from "../memory";
import { type Box, type Draft, EMPTY_BOX, joined, NO_CHAT, type ToPage } from "./state";

export class Boxes {
  private readonly changed = new vscode.EventEmitter<Extract<ToPage, { type: "box" | "restore" }>>();
  /** The shown box has changed, and not by the user's typing. The event is what its page must be told. */
  readonly onDidChange = this.changed.event;
  /** For each chat that cannot be opened again, the chat that has taken over its draft. */
  private readonly successors = new Map<string, string>();

  constructor(private readonly memory: Memory) {}

  /** The chat whose box is shown. After a start, that is known before the chat has loaded. */
  get shownId(): string {
    return this.memory.kept.session?.id ?? NO_CHAT;
  }

  of(sessionId: string): Box {
    return this.memory.kept.boxes[sessionId] ?? EMPTY_BOX;
  }

  /** Notes what the user has done in a box. */
  edit(sessionId: string, change: Partial<Box>): void {
    if (!this.successors.has(sessionId)) this.store(sessionId, { ...this.of(sessionId), ...change });
  }

  /** Puts a message back into its chat's box, in front of what has been typed since. */
  giveBack(sessionId: string, draft: Draft, error?: string): void {
    const successor = this.successors.get(sessionId);
    if (successor !== undefined) {
      this.giveBack(successor, draft, error);
      return;
    }
    this.edit(sessionId, joined(draft, this.of(sessionId)));
    this.changed.fire({ type: "restore", sessionId, draft, error });
  }

  /** Gives a new chat or a fork the other chat's choice about the active file. */
  inherit(sessionId: string, from: string): void {
    this.edit(sessionId, { withActiveFile: this.of(from).withActiveFile });
  }

  /** Shows another chat's box. With `takesDraft`, the draft goes along, since its chat cannot be opened again. */
  turnTo(session: { id: string; cwd: string }, takesDraft: boolean): void {
    const leftId = this.shownId;
    this.memory.keep({ session });
    if (leftId === session.id) return;
    this.successors.delete(session.id);
    const box = this.of(session.id);
    if (takesDraft) {
      this.edit(session.id, joined(box, this.of(leftId)));
      this.successors.set(leftId, session.id);
      this.forget(leftId);
    }
    this.changed.fire({ type: "box", sessionId: session.id, box, takesDraft });
  }

  forget(sessionId: string): void {
    this.store(sessionId, EMPTY_BOX);
  }

  /** Most boxes are empty, and those are left out. */
  private store(sessionId: string, box: Box): void {
    const others = Object.entries(this.memory.kept.boxes).filter(([id]) => id !== sessionId);
    const isEmpty = box.text === "" && box.images.length === 0 && box.withActiveFile;
    this.memory.keep({ boxes: Object.fromEntries(isEmpty ? others : [...others, [sessionId, box]]) });
  }
}
