// Ranges, as VS Code, LSP and people write them.

import * as vscode from "vscode";
import type * as lsp from "vscode-languageclient/node";

export function toRange({ start, end }: lsp.Range): vscode.Range {
  return new vscode.Range(start.line, start.character, end.line, end.character);
}

export function fromRange({ start, end }: vscode.Range): lsp.Range {
  return {
    start: { line: start.line, character: start.character },
    end: { line: end.line, character: end.character },
  };
}

/** From zero. A range that ends at the start of a line does not take that line in. */
export function lastLine({ start, end }: lsp.Range): number {
  return end.character === 0 && end.line > start.line ? end.line - 1 : end.line;
}

/** As people count them, such as `3` or `3-5`. */
export function linesOf(range: vscode.Range): string {
  const [first, last] = [range.start.line + 1, lastLine(range) + 1];
  return first === last ? `${last}` : `${first}-${last}`;
}
