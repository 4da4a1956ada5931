// What the server hears of the editor besides text: problems and the selection.

import * as vscode from "vscode";

import type { Place } from "./protocol";
import { fromRange } from "./ranges";
import type { Server } from "./server";

export function openDocument(uri: vscode.Uri): vscode.TextDocument | undefined {
  return vscode.workspace.textDocuments.find((document) => document.uri.toString() === uri.toString());
}

/** Compares two texts as VS Code reads them, which drops a byte order mark and evens out line endings. */
export function isSameText(one: string, other: string): boolean {
  const plain = (text: string) => text.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n");
  return plain(one) === plain(other);
}

export function activeEditor(): vscode.TextEditor | undefined {
  const editor = vscode.window.activeTextEditor;
  return editor?.document.uri.scheme === "file" ? editor : undefined;
}

export function activePlace(): Place | undefined {
  const editor = activeEditor();
  return editor && { uri: editor.document.uri.toString(), range: fromRange(editor.selection) };
}

export function shareDocuments(server: Server): vscode.Disposable {
  const report = (uri: vscode.Uri) => {
    if (uri.scheme !== "file") return;
    const matter = vscode.languages
      .getDiagnostics(uri)
      .filter(({ severity }) => severity <= vscode.DiagnosticSeverity.Warning);
    const diagnostics = matter.map(({ range, severity, message, source }) => ({
      range: fromRange(range),
      severity: severity + 1,
      message,
      source: source ?? null,
    }));
    server.notify("_pillion/diagnostics", { uri: uri.toString(), diagnostics });
  };

  let hadSelection = false;
  const select = () => {
    // Most moves of the cursor select nothing, as before.
    const hasSelection = activeEditor()?.selection.isEmpty === false;
    if (hasSelection || hadSelection) server.notify("_pillion/selection", activePlace() ?? {});
    hadSelection = hasSelection;
  };

  return vscode.Disposable.from(
    server.onDidChange(() => {
      for (const [uri] of vscode.languages.getDiagnostics()) report(uri);
      select();
    }),
    vscode.languages.onDidChangeDiagnostics(({ uris }) => {
      uris.forEach(report);
    }),
    vscode.window.onDidChangeTextEditorSelection(select),
    vscode.window.onDidChangeActiveTextEditor(select),
  );
}
