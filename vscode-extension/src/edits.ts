// Makes the editor ready for an edit of the server's.

import { readFile } from "node:fs/promises";
import * as vscode from "vscode";

import { isSameText, openDocument } from "./documents";
import type { Saves } from "./saving/saves";
import type { Server } from "./server";
import type { Sight } from "./sight";

/** A file that VS Code does not watch is never reloaded. */
const PATIENCE_MS = 2000;

export function prepareForEdits(server: Server, sight: Sight, saves: Saves): void {
  server.middleware.workspace = {
    handleApplyEdit: async (params, next) => {
      const changes = params.edit.documentChanges ?? [];
      const uris = changes.flatMap((change) => ("textDocument" in change ? [change.textDocument.uri] : []));
      const documents = uris.flatMap((uri) => openDocument(vscode.Uri.parse(uri)) ?? []);
      await Promise.all(documents.map(reloaded));
      const editors = vscode.window.visibleTextEditors.filter(({ document }) => documents.includes(document));
      // After a reload its version is stale, and the server sends it anew.
      const apply = async () => next(params, new vscode.CancellationTokenSource().token);
      return sight.during(editors, () => saves.duringEdit(documents, apply));
    },
  };
}

/**
 * An edit may come right after a command has changed the file. If it reached the buffer before VS Code had
 * reloaded that, VS Code would refuse to save it.
 */
async function reloaded(document: vscode.TextDocument): Promise<void> {
  const { version } = document;
  const onDisk = document.isDirty ? undefined : await readFile(document.fileName, "utf8").catch(() => undefined);
  // Of another encoding, there is no telling.
  if (onDisk === undefined || /[\ufffd\0]/.test(onDisk)) return;
  if (document.version !== version || isSameText(onDisk, document.getText())) return;
  let watching: vscode.Disposable | undefined;
  await new Promise<void>((resolve) => {
    setTimeout(resolve, PATIENCE_MS);
    watching = vscode.workspace.onDidChangeTextDocument((change) => {
      if (change.document === document) resolve();
    });
  });
  watching?.dispose();
}
