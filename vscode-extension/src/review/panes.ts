// Shows a hunk's other lines between the editor's own. A comment thread is the one stable API that makes
// room there without putting text into the file.

import * as vscode from "vscode";

import type { Hunk } from "../protocol";
import { isEmpty, shownLines } from "./review";

const MOST_LINES = 200;
const LONGEST_LINE = 500;

export class Panes implements vscode.Disposable {
  private readonly controller = vscode.comments.createCommentController("pillion", "Pillion");
  private readonly threads = new Map<string, vscode.CommentThread>();

  /** The documents in view. One without a list keeps its panes as they are. */
  show(documents: [vscode.TextDocument, Hunk[] | undefined][]): void {
    const wanted = new Set<vscode.CommentThread>();
    for (const [document, hunks] of documents) {
      for (const thread of hunks ? [] : this.threads.values()) {
        if (thread.uri.toString() === document.uri.toString()) wanted.add(thread);
      }
      for (const hunk of hunks?.filter(({ other }) => other !== "") ?? []) wanted.add(this.place(document, hunk));
    }
    for (const [key, thread] of this.threads) {
      if (wanted.has(thread)) continue;
      thread.dispose();
      this.threads.delete(key);
    }
  }

  dispose(): void {
    this.controller.dispose();
  }

  private place(document: vscode.TextDocument, hunk: Hunk): vscode.CommentThread {
    const line = isEmpty(hunk) ? hunk.range.start.line - 1 : shownLines(hunk, document)[1];
    const range = new vscode.Range(Math.max(line, 0), 0, Math.max(line, 0), 0);
    const key = `${hunk.id} ${hunk.conflicted}`;
    const known = this.threads.get(key);
    if (known) {
      if (!known.range?.isEqual(range)) known.range = range;
      return known;
    }
    const side = hunk.kind === "proposed" ? "Proposed" : "Before the edit";
    const name = line < 0 && document.getText() !== "" ? `${side}, above the first line` : side;
    const comment = { body: body(hunk), mode: vscode.CommentMode.Preview, author: { name } };
    const thread = this.controller.createCommentThread(document.uri, range, [comment]);
    thread.label = hunk.conflicted ? "Pillion: this conflicts with your typing" : "Pillion";
    thread.canReply = false;
    // An unresolved one would open the Comments panel.
    thread.state = vscode.CommentThreadState.Resolved;
    thread.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
    this.threads.set(key, thread);
    return thread;
  }
}

/** Every character but letters and digits is written as a number, so that nothing in it is markup. */
function escaped(text: string): string {
  const visible = text.replace(/[^\P{Cc}\t]|\p{Cf}/gu, (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16) ?? ""}}`);
  return visible.replace(/[^\p{L}\p{N} ]/gu, (character) => `&#${character.codePointAt(0) ?? 0};`);
}

function body({ kind, other, otherWords }: Hunk): vscode.MarkdownString {
  const change = kind === "proposed" ? "inserted" : "removed";
  const tinted = (part: "Line" | "Text", html: string) =>
    `<span style="background-color:var(--vscode-diffEditor-${change}${part}Background);">${html}</span>`;
  const lines = other.replace(/\r?\n$/, "").split(/\r?\n/);
  const shown = lines.slice(0, MOST_LINES).map((whole, number) => {
    const line = whole.length > LONGEST_LINE ? `${whole.slice(0, LONGEST_LINE)}…` : whole;
    let [html, at] = ["", 0];
    for (const { start, end } of otherWords.filter(({ start, end }) => start.line <= number && number <= end.line)) {
      const [from, to] = [start.line < number ? 0 : start.character, end.line > number ? line.length : end.character];
      html += escaped(line.slice(at, from)) + tinted("Text", escaped(line.slice(from, to)));
      at = to;
    }
    return tinted("Line", html + escaped(line.slice(at)));
  });
  if (lines.length > MOST_LINES) shown.push(`… and ${lines.length - MOST_LINES} more lines, which the diff shows`);
  const markdown = new vscode.MarkdownString(`<pre><code>${shown.join("\n")}</code></pre>`);
  markdown.supportHtml = true;
  return markdown;
}
