// Tells a formatter's changes from typing. VS Code names no author for a change, so this goes by where the
// change was made, and by whether the keyboard then moved the cursor.

import * as vscode from "vscode";

/** A save ends or is given up within this time, so older changes are of no use. */
const KEPT_MS = 30_000;
/** Each entry holds a copy of the document's text. */
const MOST_KEPT = 16;

/** A change that is not known to be typing or Pillion's. */
export interface ForeignChange {
  /** The document's versions before and after the change. */
  from: number;
  to: number;
  time: number;
  textBefore: string;
  textAfter: string;
  /** The change touched only the active editor's selections, so a key such as Tab may have made it. */
  isAtCursor: boolean;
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
      vscode.window.onDidChangeTextEditorSelection(this.dropTyped.bind(this)),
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
    // VS Code reports a change while the selections are still those from before it.
    const editor = vscode.window.activeTextEditor;
    const selections = editor?.document === document ? editor.selections : [];
    const isEach = (test: typeof isAt) =>
      event.contentChanges.every((change) => selections.some((selection) => test(selection, change)));
    const isUndoOrRedo = event.reason !== undefined;
    if (!isUndoOrRedo && !isEach(erases)) {
      const texts = { textBefore: log.text, textAfter: text };
      log.changes.push({ from: log.version, to: document.version, time, ...texts, isAtCursor: isEach(isAt) });
    }
    log.version = document.version;
    log.text = text;
  }

  /** A typed or pasted text moves the cursor, and VS Code names the keyboard as the cause of that. */
  private dropTyped({ kind, textEditor: { document } }: vscode.TextEditorSelectionChangeEvent): void {
    const changes = this.logs.get(document)?.changes ?? [];
    const last = changes.at(-1);
    const isByKeyboard = kind === vscode.TextEditorSelectionChangeKind.Keyboard;
    if (isByKeyboard && last?.isAtCursor && last.to === document.version) changes.pop();
  }
}

function isAt(selection: vscode.Selection, { range }: vscode.TextDocumentContentChangeEvent): boolean {
  if (range.isSingleLine) return range.intersection(selection) !== undefined;
  return range.start.isEqual(selection.start) || range.end.isEqual(selection.end);
}

/** Whether Backspace or Delete would make this change. VS Code does not name the keyboard for those keys. */
function erases(selection: vscode.Selection, { range, text }: vscode.TextDocumentContentChangeEvent): boolean {
  if (text !== "") return false;
  if (!selection.isEmpty) return range.isEqual(selection);
  return range.contains(selection);
}

/** Whether a change only touches white space, punctuation and the order of words, as formatters do. */
export function keepsWords({ textBefore, textAfter }: ForeignChange): boolean {
  const words = (text: string) => (text.match(/[\p{L}\p{N}]+/gu) ?? []).sort().join(" ");
  return words(textBefore) === words(textAfter);
}
