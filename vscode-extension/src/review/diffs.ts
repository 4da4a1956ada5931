// The review in VS Code's own diff editor. A side that is the file as it stands is the real file.

import { existsSync } from "node:fs";
import { basename } from "node:path";
import * as vscode from "vscode";

import type { Server } from "../server";
import { type File, isBinary, type Review } from "./review";

const SCHEME = "pillion-review";

/** The file that a side of a diff stands for. */
export function fileOf(uri: vscode.Uri): vscode.Uri {
  return uri.scheme === SCHEME ? uri.with({ scheme: "file", query: "" }) : uri;
}

export class Diffs implements vscode.TextDocumentContentProvider {
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;

  constructor(
    private readonly server: Server,
    private readonly review: Review,
  ) {}

  register(): vscode.Disposable {
    return vscode.Disposable.from(
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, this),
      this.review.onDidChange(() => {
        this.renew();
      }),
      // Typing that moves no hunk changes the other side too.
      vscode.workspace.onDidChangeTextDocument(({ document }) => {
        if (this.review.fileOf(document.uri)) this.renew(document.uri);
      }),
    );
  }

  async provideTextDocumentContent(uri: vscode.Uri): Promise<string> {
    const file = fileOf(uri);
    const sides = await this.server.request("_pillion/review/text", { uri: file.toString() }).catch(() => null);
    if (sides) return uri.query === "before" ? sides.before : sides.after;
    // All of it is decided, so the sides are the same.
    return vscode.workspace.openTextDocument(file).then(
      (document) => document.getText(),
      // The file is gone or binary.
      () => "",
    );
  }

  async open(file: File): Promise<void> {
    const title = `${basename(file.uri.path)} (Pillion)`;
    await vscode.commands.executeCommand("vscode.diff", ...sides(file), title);
  }

  async openAll(): Promise<void> {
    const rows = this.review.files.map((file) => [file.uri, ...sides(file)]);
    await vscode.commands.executeCommand("vscode.changes", "Pillion: Review", rows);
  }

  private renew(only?: vscode.Uri): void {
    for (const { uri } of vscode.workspace.textDocuments) {
      if (uri.scheme === SCHEME && (!only || only.path === uri.path)) this.changed.fire(uri);
    }
  }
}

/** The diff editor cannot show a binary file, so both of its sides are the server's line about it. */
function sides(file: File): [vscode.Uri, vscode.Uri] {
  const { uri, hunks } = file;
  const hasText = existsSync(uri.fsPath) && !isBinary(file);
  const side = (query: string, kind: string) =>
    hunks.some((hunk) => hunk.kind === kind) || !hasText ? uri.with({ scheme: SCHEME, query }) : uri;
  return [side("before", "applied"), side("after", "proposed")];
}
