// The review in VS Code's own diff editor. A side that is the file as it stands is the real file, so
// the user can type in it.

import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { basename } from "node:path";
import * as vscode from "vscode";

import { STAND_IN_MARK } from "../chat/state";
import { openDocument } from "../documents";
import type { Server } from "../server";
import { type File, isBinary, type Review } from "./review";

const SCHEME = "pillion-review";
/**
 * A diff of more files shows copies of them. Real files would all be open, and a rewind would have to edit and
 * save each through VS Code, which is slow and gives each a tab.
 */
const MOST_EDITABLE_FILES = 20;

/** The file that a side of a diff stands for. */
export function fileOf(uri: vscode.Uri): vscode.Uri {
  return uri.scheme === SCHEME ? uri.with({ scheme: "file", query: "" }) : uri;
}

export class Diffs implements vscode.TextDocumentContentProvider {
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;
  /** The state of its file's review in which each side was last read. */
  private readonly statesRead = new WeakMap<vscode.TextDocument, string>();

  constructor(
    private readonly server: Server,
    private readonly review: Review,
  ) {}

  register(): vscode.Disposable {
    return vscode.Disposable.from(
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, this),
      this.review.onDidChange(() => {
        for (const side of openSides()) {
          const hunks = this.review.hunksOf(fileOf(side.uri));
          // One side of a move is the text of its other end.
          const state = JSON.stringify(hunks.some(({ move }) => move) ? this.review.files : hunks);
          if (state !== this.statesRead.get(side)) this.changed.fire(side.uri);
          this.statesRead.set(side, state);
        }
      }),
      // Typing that moves no hunk changes the other side too.
      vscode.workspace.onDidChangeTextDocument(({ document }) => {
        if (document.uri.scheme !== "file") return;
        for (const { uri } of openSides()) {
          if (fileOf(uri).fsPath === document.uri.fsPath) this.changed.fire(uri);
        }
      }),
    );
  }

  async provideTextDocumentContent(uri: vscode.Uri): Promise<string> {
    const file = fileOf(uri);
    const sides = await this.server.request("_pillion/review/text", { uri: file.toString() }).catch(() => null);
    // Once all of the file is decided, both sides are its present text.
    if (!sides) return presentText(file);
    const text = uri.query === "before" ? sides.before : sides.after;
    return text.startsWith(STAND_IN_MARK) ? text.slice(STAND_IN_MARK.length) : text;
  }

  async open(file: File): Promise<void> {
    const title = `${basename(file.uri.path)} (Pillion)`;
    await vscode.commands.executeCommand("vscode.diff", ...sidesOf(file, { isEditable: true }), title);
  }

  async openAll(): Promise<void> {
    const isEditable = this.review.files.length <= MOST_EDITABLE_FILES;
    const rows = this.review.files.map((file) => [file.uri, ...sidesOf(file, { isEditable })]);
    await vscode.commands.executeCommand("vscode.changes", "Pillion: Review", rows);
  }
}

function openSides(): vscode.TextDocument[] {
  return vscode.workspace.textDocuments.filter(({ uri }) => uri.scheme === SCHEME);
}

/** Reads a file without opening it in VS Code. One that is gone or binary has no text. */
async function presentText(file: vscode.Uri): Promise<string> {
  const text = openDocument(file)?.getText() ?? (await readFile(file.fsPath, "utf8").catch(() => ""));
  return text.includes("\0") ? "" : text;
}

/** The diff editor cannot show a binary file, so both of its sides are the server's line about it. */
function sidesOf(file: File, { isEditable }: { isEditable: boolean }): [vscode.Uri, vscode.Uri] {
  const { uri, hunks } = file;
  const showsFile = isEditable && existsSync(uri.fsPath) && !isBinary(file);
  const side = (query: string, kind: string) =>
    hunks.some((hunk) => hunk.kind === kind) || !showsFile ? uri.with({ scheme: SCHEME, query }) : uri;
  return [side("before", "applied"), side("after", "proposed")];
}
