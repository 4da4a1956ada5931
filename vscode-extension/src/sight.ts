// Keeps the cursor in sight as edits and panes come above it. VS Code makes room for them without regard to
// the view, and does not say whether it or the user has scrolled.

import * as vscode from "vscode";

/** Within one layout, the view passes through places that nobody sees. */
const SETTLE_MS = 60;
/** A pane above the view shifts it within this time, in which no scroll counts as the user's. */
const SHIFT_MS = 1000;
/** A scroll this soon after a move of the cursor is that move's. */
const CURSOR_SCROLL_MS = 500;

/** It lasts until the user scrolls or selects, since VS Code does not say when a pane has been laid out. */
interface Watch {
  shiftsUntil: number;
  /** The view's first line. Another means that the user has scrolled. With none, the next scroll is ours. */
  top: number | undefined;
}

export function topLine(editor: vscode.TextEditor): number {
  return editor.visibleRanges[0]?.start.line ?? 0;
}

/** Of a selection, its start counts: the pane of an inline edit is meant to push the rest away. */
function showsCursor({ visibleRanges, selection: { start } }: vscode.TextEditor): boolean {
  return visibleRanges.some((range) => range.start.line <= start.line && start.line <= range.end.line);
}

export class Sight {
  private readonly settled = new vscode.EventEmitter<{ followsCursor: boolean }>();
  /** A view has come to rest, by the cursor's doing or by a scroll. */
  readonly onDidSettle = this.settled.event;
  private readonly watches = new Map<vscode.TextEditor, Watch>();
  private timer: NodeJS.Timeout | undefined;
  private cursorMovedAt = 0;
  private revealedAt = 0;

  follow(): vscode.Disposable {
    return vscode.Disposable.from(
      vscode.window.onDidChangeTextEditorSelection(({ textEditor }) => {
        if (!textEditor.selection.isEmpty) this.watches.delete(textEditor);
        this.cursorMovedAt = Date.now();
        // A scroll to where the cursor was may still be on its way.
        const watch = this.watches.get(textEditor);
        if (watch && Date.now() - this.revealedAt < SHIFT_MS) watch.shiftsUntil = Date.now() + SHIFT_MS;
      }),
      vscode.window.onDidChangeTextEditorVisibleRanges(this.settleSoon.bind(this)),
    );
  }

  /** Carries out an edit of the text in these editors. */
  async during<Result>(editors: vscode.TextEditor[], edit: () => Promise<Result>): Promise<Result> {
    const kept = editors.filter((editor) => this.watchOf(editor) ?? showsCursor(editor));
    const result = await edit();
    for (const editor of kept) this.watch(editor).top = undefined;
    this.settleSoon();
    return result;
  }

  /** Call it as panes open or close under these lines. */
  keep(editor: vscode.TextEditor, lines: number[]): void {
    if (lines.every((line) => line >= editor.selection.start.line)) return;
    if (!this.watchOf(editor) && !showsCursor(editor)) return;
    const watch = this.watch(editor);
    if (lines.some((line) => line < topLine(editor))) watch.shiftsUntil = Date.now() + SHIFT_MS;
  }

  private watch(editor: vscode.TextEditor): Watch {
    const watch = { top: topLine(editor), shiftsUntil: 0, ...this.watches.get(editor) };
    this.watches.set(editor, watch);
    return watch;
  }

  private watchOf(editor: vscode.TextEditor): Watch | undefined {
    const { shiftsUntil = 0, top } = this.watches.get(editor) ?? {};
    const hasScrolled = Date.now() > shiftsUntil && top !== undefined && top !== topLine(editor);
    if (hasScrolled || !vscode.window.visibleTextEditors.includes(editor)) this.watches.delete(editor);
    return this.watches.get(editor);
  }

  private settleSoon(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(this.settle.bind(this), SETTLE_MS);
  }

  private settle(): void {
    for (const editor of this.watches.keys()) {
      const watch = this.watchOf(editor);
      if (!watch) continue;
      watch.top = showsCursor(editor) ? topLine(editor) : undefined;
      if (watch.top !== undefined) continue;
      const { start } = editor.selection;
      editor.revealRange(new vscode.Range(start, start), vscode.TextEditorRevealType.InCenter);
      this.revealedAt = Date.now();
    }
    this.settled.fire({ followsCursor: this.watches.size > 0 || Date.now() - this.cursorMovedAt < CURSOR_SCROLL_MS });
  }
}
