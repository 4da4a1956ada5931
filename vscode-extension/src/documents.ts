// What the server hears of the editor besides text: problems, the selection and unsaved notebooks.

import * as vscode from "vscode";

import { shareUnsavedNotebooks } from "./notebooks";
import type { Place } from "./protocol";
import { fromRange } from "./ranges";
import type { Server } from "./server";

/** The source of the diagnostics that show the findings of a `/review`. */
export const FINDING_SOURCE = "pillion review";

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
  /** By file, its findings and its other problems as JSON, at the last change of either. */
  const known = new Map<string, { findings: string; others: string }>();
  const report = (uri: vscode.Uri) => {
    if (uri.scheme !== "file") return;
    const all = vscode.languages.getDiagnostics(uri);
    const matter = all.filter(
      ({ severity, source }) => severity <= vscode.DiagnosticSeverity.Warning && source !== FINDING_SOURCE,
    );
    const findings = JSON.stringify(all.filter(({ source }) => source === FINDING_SOURCE));
    const now = { findings, others: JSON.stringify(matter) };
    const before = known.get(uri.toString()) ?? { findings: "[]", others: "[]" };
    known.set(uri.toString(), now);
    // A report says that a language server has looked at the file, which a change of the findings does not.
    if (now.findings !== before.findings && now.others === before.others) return;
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
    shareUnsavedNotebooks(server),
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
