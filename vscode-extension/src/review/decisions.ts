// The review's commands: deciding hunks, and moving between them.

import { existsSync } from "node:fs";
import * as vscode from "vscode";

import { counted } from "../chat/state";
import { setContext } from "../contextKeys";
import type { Decision, Hunk } from "../protocol";
import type { Server } from "../server";
import { tell } from "../words";
import { type Diffs, fileOf } from "./diffs";
import type { Panes } from "./panes";
import { drawnParts, type File, isBinary, type Review, shownLines } from "./review";
import type { Node } from "./tree";

/** Accepting an applied hunk keeps it, and rejecting it reverts it. */
const DECISIONS: Record<"accept" | "reject", Record<Hunk["kind"], Decision>> = {
  accept: { proposed: "accept", applied: "keep" },
  reject: { proposed: "reject", applied: "revert" },
};

const LENS_ICONS: Partial<Record<string, string>> = {
  Accept: "check",
  Keep: "check",
  Reject: "close",
  Revert: "discard",
  Replace: "warning",
};

/** What a menu passes: a row of the tree, a pane, or the resource of an editor. */
type Target = Node | vscode.CommentThread | vscode.Uri | undefined;

export class Decisions {
  constructor(
    private readonly server: Server,
    private readonly review: Review,
    private readonly diffs: Diffs,
    private readonly panes: Panes,
  ) {
    server.middleware.provideCodeLenses = async (document, token, next) => {
      const lenses = await next(document, token);
      for (const { command } of lenses ?? []) {
        if (command)
          command.title = `$(${LENS_ICONS[command.title.split(" ")[0] ?? ""] ?? "diff"})\u00a0${command.title}`;
      }
      return lenses;
    };
  }

  /** Keeps the context keys that the keys and menus depend on. */
  follow(): vscode.Disposable {
    const update = () => {
      setContext("hasReview", this.review.files.length > 0);
      setContext("fileHasReview", this.file(undefined) !== undefined);
      setContext("reviewedPaths", this.review.paths);
    };
    return vscode.Disposable.from(this.review.onDidChange(update), vscode.window.onDidChangeActiveTextEditor(update));
  }

  async hunk(verb: "accept" | "reject", target?: Target, reason?: string): Promise<void> {
    await this.decide(verb, await this.meant(target), reason);
  }

  async wholeFile(verb: "accept" | "reject", target: Target): Promise<void> {
    await this.decide(verb, this.file(target)?.hunks ?? []);
  }

  /** Decides the hunks of one chat, or else those of every chat. */
  async all(verb: "accept" | "reject", sessionId?: string): Promise<void> {
    const files = sessionId === undefined ? this.review.files : this.review.filesOf(sessionId);
    await this.decide(
      verb,
      files.flatMap(({ hunks }) => hunks),
    );
  }

  async rejectWithReason(target: Target): Promise<void> {
    const hunks = await this.meant(target);
    if (hunks.length === 0) return this.decide("reject", hunks);
    const reason = await vscode.window.showInputBox({ prompt: "What is wrong with it? The model is told." });
    if (reason !== undefined) await this.decide("reject", hunks, reason);
  }

  /** The lines that a comment is about: those of the row's or the pane's hunk, the selection, or the cursor's hunk. */
  async placeForComment(target: Target): Promise<vscode.Location> {
    const editor = vscode.window.activeTextEditor;
    const isAtCursor = !target || target instanceof vscode.Uri;
    const selected =
      editor?.document.uri.scheme === "file" && new vscode.Location(editor.document.uri, editor.selection);
    if (isAtCursor && selected && !selected.range.isEmpty) return selected;
    const [hunk] = await this.meant(target);
    const has = (file?: File) => file?.hunks.some(({ id }) => id === hunk?.id);
    const file = [...this.review.files, this.file(target)].find(has);
    if (hunk && file) {
      const [first, last] = shownLines(hunk);
      return new vscode.Location(file.uri, new vscode.Range(first, 0, last + 1, 0));
    }
    if (isAtCursor && selected) return selected;
    throw new Error("There is no change here to comment on.");
  }

  async openDiff(target: Target): Promise<void> {
    const file = this.file(target) ?? this.review.files[0];
    if (file) await this.diffs.open(file);
  }

  /** Goes on from the cursor, across files and round the end. */
  async step(by: 1 | -1): Promise<void> {
    await this.review.refresh();
    const editor = vscode.window.activeTextEditor;
    const nodes = this.review.files.flatMap((file) => file.hunks.map((hunk) => ({ file, hunk })));
    const [here, line] = [editor ? fileOf(editor.document.uri).fsPath : "", editor?.selection.active.line ?? 0];
    // In a side of a diff that is not the file, the cursor says nothing.
    const isInFile = editor?.document.uri.scheme === "file";
    const side = ({ file, hunk }: Required<Node>) => {
      const [first, last] = shownLines(hunk, file.uri.fsPath === here ? editor?.document : undefined);
      return file.uri.fsPath.localeCompare(here) || (isInFile ? Number(first > line) - Number(last < line) : 0);
    };
    const ordered = by === 1 ? nodes : nodes.reverse();
    const next = ordered.find((node) => side(node) * by > 0) ?? ordered[0];
    if (next) await this.goTo(next);
    else tell("Nothing waits for review.");
  }

  async goTo({ file, hunk = file.hunks[0] }: Node): Promise<void> {
    if (!hunk || isBinary(file) || !existsSync(file.uri.fsPath)) return this.diffs.open(file);
    const editor = await vscode.window.showTextDocument(file.uri);
    const [first, last] = shownLines(drawnParts(hunk)[0] ?? hunk, editor.document);
    editor.selection = new vscode.Selection(first, 0, first, 0);
    editor.revealRange(new vscode.Range(first, 0, last, 0), vscode.TextEditorRevealType.InCenterIfOutsideViewport);
  }

  private file(target: Target): File | undefined {
    if (target && "file" in target) return target.file;
    const uri = target instanceof vscode.Uri ? target : vscode.window.activeTextEditor?.document.uri;
    return uri && this.review.fileOf(fileOf(uri));
  }

  /** The row's or the pane's hunk, or those under the cursor now, of the ones that had been drawn. */
  private async meant(target: Target): Promise<Hunk[]> {
    if (target && "file" in target) return target.hunk ? [target.hunk] : target.file.hunks;
    if (target && "comments" in target) return [this.panes.hunkOf(target) ?? []].flat();
    const editor = vscode.window.activeTextEditor;
    if (!editor) return [];
    const drawn = this.file(undefined)?.hunks ?? [];
    // A new, deleted or binary file is one hunk, which only a diff can show.
    if (editor.document.uri.scheme !== "file") return drawn.length === 1 ? drawn : [];
    await this.review.refresh();
    return this.review.at(editor.document, editor.selection).filter(({ id }) => drawn.some((one) => one.id === id));
  }

  private async decide(verb: "accept" | "reject", hunks: Hunk[], reason?: string): Promise<void> {
    let decided = 0;
    // Proposals may build on applied hunks.
    for (const kind of ["proposed", "applied"] as const) {
      const ids = hunks.filter((hunk) => hunk.kind === kind).map(({ id }) => id);
      const params = { decision: DECISIONS[verb][kind], hunks: ids, reason: reason === "" ? undefined : reason };
      if (ids.length > 0) decided += (await this.server.request("_pillion/review/decide", params)).decided;
    }
    const left = hunks.length - decided;
    const hasConflict = hunks.some(({ conflicted, part, move }) => conflicted || (part ?? move)?.hasConflict);
    const why = hasConflict ? "in conflict with your typing" : "that changed meanwhile";
    if (hunks.length === 0) tell("There is no change here to decide.");
    else if (left > 0) tell(`Left ${counted(left, "change")} ${why}.`);
  }
}
