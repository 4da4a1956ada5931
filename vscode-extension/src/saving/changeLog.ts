// Tells a formatter's changes from typing. VS Code names no author for a change, so this goes by where the
// change was made: typing happens at the cursors of the active editor, and a formatter works anywhere.

import * as vscode from "vscode";

/** A save ends or is given up within this time, so older changes are of no use. */
const KEPT_MS = 30_000;
/** Each entry holds a copy of the document's text. */
const MOST_KEPT = 16;

/** A change that neither the user's typing nor Pillion has made. */
export interface ForeignChange {
  /** The document's versions before and after the change. */
  from: number;
  to: number;
  time: number;
  textBefore: string;
  textAfter: string;
}

interface DocumentLog {
  version: number;
  text: string;
  changes: ForeignChange[];
}

export class ChangeLog {
  private readonly logs = new WeakMap<vscode.TextDocument, DocumentLog>();

  follow(): vscode.Disposable {
    return vscode.Disposable.from(
      vscode.workspace.onDidChangeTextDocument(this.record.bind(this)),
      vscode.workspace.onDidCloseTextDocument((document) => this.logs.delete(document)),
    );
  }

  /** Starts to log a document's changes. Documents that Pillion has nothing to do with cost nothing. */
  watch(document: vscode.TextDocument): void {
    if (this.logs.has(document)) return;
    this.logs.set(document, { version: document.version, text: document.getText(), changes: [] });
  }

  /** Drops the changes up to a version, once their author is known. */
  forget(document: vscode.TextDocument, version: number): void {
    const log = this.logs.get(document);
    if (log) log.changes = log.changes.filter(({ to }) => to > version);
  }

  /** The last of the changes that fit, joined with those that fit and came directly before it. */
  lastRun(document: vscode.TextDocument, fits: (change: ForeignChange) => boolean): ForeignChange | undefined {
    let run: ForeignChange | undefined;
    for (const change of this.logs.get(document)?.changes.filter(fits) ?? []) {
      run = run?.to === change.from ? { ...change, from: run.from, textBefore: run.textBefore } : change;
    }
    return run;
  }

  private record(event: vscode.TextDocumentChangeEvent): void {
    const { document } = event;
    const log = this.logs.get(document);
    if (!log || document.version === log.version) return;
    const time = Date.now();
    const text = document.getText();
    log.changes = log.changes.filter((change) => time - change.time < KEPT_MS).slice(1 - MOST_KEPT);
    if (!isTyping(event)) {
      log.changes.push({ from: log.version, to: document.version, time, textBefore: log.text, textAfter: text });
    }
    log.version = document.version;
    log.text = text;
  }
}

/** Undo and redo count as typing. VS Code reports a change while the selections are still those from before it. */
function isTyping({ document, contentChanges, reason }: vscode.TextDocumentChangeEvent): boolean {
  if (reason !== undefined) return true;
  const editor = vscode.window.activeTextEditor;
  if (editor?.document !== document) return false;
  return contentChanges.every(({ range }) => editor.selections.some((selection) => isAt(selection, range)));
}

function isAt(selection: vscode.Selection, range: vscode.Range): boolean {
  if (range.isSingleLine) return range.intersection(selection) !== undefined;
  return range.start.isEqual(selection.start) || range.end.isEqual(selection.end);
}

/** Whether a change only touches white space, punctuation and the order of words, as formatters do. */
export function keepsWords({ textBefore, textAfter }: ForeignChange): boolean {
  const words = (text: string) => (text.match(/[\p{L}\p{N}]+/gu) ?? []).sort().join(" ");
  return words(textBefore) === words(textAfter);
}
