// Tells the server which notebooks have unsaved changes. A notebook editor's cells are no document that it hears of.

import * as vscode from "vscode";

import type { Server } from "./server";

function unsavedNotebooks(): string[] {
  const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs).filter((tab) => tab.isDirty);
  const uris = tabs.flatMap(({ input }) => {
    if (input instanceof vscode.TabInputNotebook) return [input.uri];
    return input instanceof vscode.TabInputNotebookDiff ? [input.modified] : [];
  });
  return uris.filter((uri) => uri.scheme === "file").map((uri) => uri.toString());
}

/** A tab says when its notebook becomes clean again, which the notebook's own events do not. */
export function shareUnsavedNotebooks(server: Server): vscode.Disposable {
  let told = "";
  const tell = () => {
    const unsaved = unsavedNotebooks();
    if (unsaved.join(" ") !== told) server.notify("_pillion/notebooks", { unsaved });
    told = unsaved.join(" ");
  };
  return vscode.Disposable.from(
    server.onDidChange(() => {
      told = "";
      tell();
    }),
    vscode.window.tabGroups.onDidChangeTabs(tell),
    vscode.window.tabGroups.onDidChangeTabGroups(tell),
  );
}
