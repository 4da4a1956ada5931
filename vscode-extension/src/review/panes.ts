// Shows a hunk's other lines between the editor's own. A comment thread is the one stable API that makes
// room there without putting text into the file.

import * as vscode from "vscode";

import type { Hunk } from "../protocol";
import { type Sight, topLine } from "../sight";
import { isEmpty, shownLines } from "./review";

const MOST_LINES = 200;
const LONGEST_LINE = 500;
/** A pane opens this many lines before it would be scrolled into view from below. */
const LINES_AHEAD = 40;

interface Pane {
  thread: vscode.CommentThread;
  hunk: Hunk;
  /** Lines were replaced, so VS Code may have it somewhere else than its range says. */
  isAdrift?: boolean;
}

export class Panes implements vscode.Disposable {
  private readonly controller = vscode.comments.createCommentController("pillion", "Pillion");
  private readonly panes = new Map<string, Pane>();

  constructor(private readonly sight: Sight) {}

  hunkOf(thread: vscode.CommentThread): Hunk | undefined {
    return [...this.panes.values()].find((pane) => pane.thread === thread)?.hunk;
  }

  /**
   * The editors in view. One without a list keeps its panes as they are. A pane opens only once the view has
   * reached it, since one above the view would shift all that is in it, and hundreds take seconds.
   */
  show(editors: [vscode.TextEditor, Hunk[] | undefined][], followsCursor: boolean): void {
    const before = new Map(this.panes);
    const unwanted = new Map(this.panes);
    for (const [editor, hunks] of editors) {
      const { document, visibleRanges } = editor;
      for (const [key, { thread }] of hunks ? [] : this.panes) {
        if (isIn(document, thread)) unwanted.delete(key);
      }
      const [top, bottom] = [topLine(editor), (visibleRanges.at(-1)?.end.line ?? 0) + LINES_AHEAD];
      for (const hunk of hunks?.filter(({ other }) => other !== "") ?? []) {
        // The edits of a move share its id.
        const edit = hunk.move ? `${hunk.range.start.line} ${hunk.other}` : "";
        const key = `${document.uri.toString()} ${hunk.id} ${hunk.conflicted} ${edit}`;
        const line = Math.max(lineAbove(hunk, document), 0);
        const known = this.panes.get(key);
        if (known) move(known, line);
        if (!known && top <= line && line <= bottom) this.panes.set(key, this.open(editor, hunk, line));
        unwanted.delete(key);
      }
    }
    const changed = [...this.panes].filter(([key]) => unwanted.has(key) || !before.has(key));
    for (const [editor] of followsCursor ? editors : []) {
      const threads = changed.map(([, { thread }]) => thread).filter((thread) => isIn(editor.document, thread));
      const lines = threads.map(({ range }) => range?.start.line ?? 0);
      this.sight.keep(editor, lines);
    }
    for (const [key, { thread }] of unwanted) {
      thread.dispose();
      this.panes.delete(key);
    }
  }

  noteChange({ document, contentChanges }: vscode.TextDocumentChangeEvent): void {
    if (contentChanges.every(({ range }) => range.isSingleLine)) return;
    for (const pane of this.panes.values()) pane.isAdrift ||= isIn(document, pane.thread);
  }

  dispose(): void {
    this.controller.dispose();
  }

  private open({ document, options }: vscode.TextEditor, hunk: Hunk, line: number): Pane {
    const side = hunk.kind === "proposed" ? "Proposed" : "Before the edit";
    const name = lineAbove(hunk, document) < 0 && document.getText() !== "" ? `${side}, above the first line` : side;
    const comment = { body: body(hunk, Number(options.tabSize)), mode: vscode.CommentMode.Preview, author: { name } };
    const thread = this.controller.createCommentThread(document.uri, new vscode.Range(line, 0, line, 0), [comment]);
    thread.label = hunk.conflicted ? "Pillion: this conflicts with your typing" : "Pillion";
    thread.canReply = false;
    // An unresolved one would open the Comments panel.
    thread.state = vscode.CommentThreadState.Resolved;
    thread.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
    return { thread, hunk };
  }
}

function move(pane: Pane, line: number): void {
  const start = pane.thread.range?.start;
  // VS Code passes over a range that is the same as before.
  const column = start?.character === 0 ? 1 : 0;
  if (pane.isAdrift || start?.line !== line) pane.thread.range = new vscode.Range(line, column, line, column);
  pane.isAdrift = false;
}

function isIn(document: vscode.TextDocument, thread: vscode.CommentThread): boolean {
  return thread.uri.toString() === document.uri.toString();
}

/** The line that a hunk's pane belongs under, which is -1 before the first. */
function lineAbove(hunk: Hunk, document: vscode.TextDocument): number {
  return isEmpty(hunk) ? hunk.range.start.line - 1 : shownLines(hunk, document)[1];
}

/** Every character but letters and digits is written as a number, so that nothing in it is markup. */
function escaped(text: string): string {
  const visible = text.replace(/[^\P{Cc}\t]|\p{Cf}/gu, (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16) ?? ""}}`);
  return visible.replace(/[^\p{L}\p{N} ]/gu, (character) => `&#${character.codePointAt(0) ?? 0};`);
}

function body({ kind, other, otherWords }: Hunk, tabSize: number): vscode.MarkdownString {
  const change = kind === "proposed" ? "inserted" : "removed";
  const tinted = (part: "Line" | "Text", html: string) =>
    `<span style="background-color:var(--vscode-diffEditor-${change}${part}Background);">${html}</span>`;
  // A pane's own tabs are eight wide, which would look like a change of indentation.
  const text = (part: string) => escaped(part.replaceAll("\t", " ".repeat(tabSize)));
  const lines = other.replace(/\r?\n$/, "").split(/\r?\n/);
  const shown = lines.slice(0, MOST_LINES).map((whole, number) => {
    const line = whole.length > LONGEST_LINE ? `${whole.slice(0, LONGEST_LINE)}…` : whole;
    let [html, at] = ["", 0];
    for (const { start, end } of otherWords.filter(({ start, end }) => start.line <= number && number <= end.line)) {
      const [from, to] = [start.line < number ? 0 : start.character, end.line > number ? line.length : end.character];
      html += text(line.slice(at, from)) + tinted("Text", text(line.slice(from, to)));
      at = to;
    }
    return tinted("Line", html + text(line.slice(at)));
  });
  if (lines.length > MOST_LINES) shown.push(`… and ${lines.length - MOST_LINES} more lines, which the diff shows`);
  const markdown = new vscode.MarkdownString(`<pre><code>${shown.join("\n")}</code></pre>`);
  markdown.supportHtml = true;
  return markdown;
}
