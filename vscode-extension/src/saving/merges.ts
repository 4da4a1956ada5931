// Lets VS Code save a document whose unsaved typing the server has merged with a command's change to the file.
//
// VS Code refuses to save over a file that is newer than the one it has read, and no API tells it that the
// document holds the newer text. So the file is dated back just before the save replaces it.

import { readFileSync, statSync, utimesSync } from "node:fs";
import * as vscode from "vscode";

import { isSameText, openDocument } from "../documents";
import type { Server } from "../server";

/** VS Code does not report a save that fails. One that has written nothing after this time has failed. */
const SAVE_LIMIT_MS = 5000;

export class Merges {
  /** The text of each file whose changes are all in its document. */
  private readonly mergedTexts = new WeakMap<vscode.TextDocument, string>();

  constructor(server: Server) {
    server.on("_pillion/merged", ({ uri, text }) => {
      const document = openDocument(vscode.Uri.parse(uri));
      if (document) this.mergedTexts.set(document, text);
    });
  }

  follow(): vscode.Disposable {
    return vscode.Disposable.from(
      vscode.workspace.onWillSaveTextDocument(({ document }) => {
        this.allowSave(document);
      }),
      vscode.workspace.onDidSaveTextDocument((document) => this.mergedTexts.delete(document)),
    );
  }

  /** A file that has changed again since the merge is left as it is, so that VS Code asks. */
  allowSave(document: vscode.TextDocument): void {
    const merged = this.mergedTexts.get(document);
    if (merged === undefined) return;
    const path = document.fileName;
    try {
      const { atime, mtime } = statSync(path);
      if (mtime.getTime() === 0 || !isSameText(readFileSync(path, "utf8"), merged)) return;
      utimesSync(path, atime, 0);
      setTimeout(restoreTimes, SAVE_LIMIT_MS, path, atime, mtime);
    } catch {
      // The file is gone or belongs to someone else. VS Code then asks the user, as it would anyway.
    }
  }
}

function restoreTimes(path: string, atime: Date, mtime: Date): void {
  if (statSync(path, { throwIfNoEntry: false })?.mtimeMs === 0) utimesSync(path, atime, mtime);
}
