// The hunks, as the server last listed them.

import * as vscode from "vscode";

import { openDocument } from "../documents";
import { lastLine, toRange } from "../ranges";
import type { Hunk, LastRun, ReviewListResult } from "../protocol";
import type { Server } from "../server";

export type OwnedHunk = Hunk & { sessionId: string };

export interface File {
  uri: vscode.Uri;
  /** In the order of their lines, from every session. */
  hunks: OwnedHunk[];
  version: number | null;
}

/** The lines that a hunk shows on, from zero. One with no lines shows on the line after it. */
export function shownLines({ range }: Hunk, document?: vscode.TextDocument): [number, number] {
  const limit = (document?.lineCount ?? Infinity) - 1;
  return [Math.min(range.start.line, limit), Math.min(lastLine(range), limit)];
}

export function isBinary({ hunks }: File): boolean {
  return hunks.some(({ opaque }) => opaque === "binary");
}

/** It has no lines in the file. */
export function isEmpty(hunk: Hunk): boolean {
  return toRange(hunk.range).isEmpty;
}

/** The end of a move at which there is no file. The other end stands for both, unless the user has typed in this one. */
function isVacantEnd({ move, conflicted }: Hunk): boolean {
  return move?.isHere === false && !conflicted;
}

/** What is drawn for a hunk. A move covers its whole file, but only the lines that change with it are drawn. */
export function drawnParts(hunk: Hunk): Hunk[] {
  if (!hunk.move || hunk.conflicted || hunk.opaque) return [hunk];
  return hunk.move.edits.map((edit) => ({ ...hunk, ...edit, file: null }));
}

/** The lines added and removed, or what changes in their place. */
export function size(hunks: Hunk[]): string {
  if (hunks.some(({ opaque }) => opaque === "binary")) return "binary";
  if (hunks.every(({ opaque }) => opaque === "form")) return "mode or encoding";
  const total = { added: 0, removed: 0 };
  for (const hunk of hunks.filter(({ opaque }) => !opaque)) {
    if (hunk.move) {
      total.added += hunk.move.added;
      total.removed += hunk.move.removed;
      continue;
    }
    const [first, last] = shownLines(hunk);
    total[hunk.kind === "proposed" ? "removed" : "added"] += isEmpty(hunk) ? 0 : last - first + 1;
    total[hunk.kind === "proposed" ? "added" : "removed"] += hunk.other.match(/[^\n]*\n|[^\n]+$/g)?.length ?? 0;
  }
  return `+${total.added} −${total.removed}`;
}

/** What becomes of the file as a whole. */
export function fate(hunks: Hunk[]): string | undefined {
  const file = hunks.find((hunk) => hunk.file)?.file;
  const name = (uri: string) => vscode.workspace.asRelativePath(vscode.Uri.parse(uri));
  if (file?.change === "created") return file.movedFrom ? `moved from ${name(file.movedFrom)}` : "new";
  if (file?.change === "deleted") return file.movedTo ? `moved to ${name(file.movedTo)}` : "deleted";
  return undefined;
}

const EMPTY: ReviewListResult = { files: [], lastRuns: [] };

export class Review {
  /** Each move is here once, at the end where its file is. `fileOf` finds the other end too. */
  files: File[] = [];
  /** The trial that says most about each session's proposals. */
  lastRuns: LastRun[] = [];
  private byUri = new Map<string, File>();
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  private listing: Promise<void> = Promise.resolve();
  private next: Promise<void> | undefined;

  constructor(private readonly server: Server) {
    server.on("_pillion/review/changed", () => void this.refresh());
    // Hunks come as diagnostics too, which here only say that they have moved.
    server.middleware.handleDiagnostics = () => void this.refresh();
    server.onDidStop(() => {
      this.take(EMPTY);
    });
  }

  /** The ids of the sessions that have hunks. */
  get sessionIds(): string[] {
    return [...new Set(this.files.flatMap(({ hunks }) => hunks.map(({ sessionId }) => sessionId)))];
  }

  /** The paths of the files that have hunks, with both ends of each move. */
  get paths(): string[] {
    return [...this.byUri.values()].map(({ uri }) => uri.fsPath);
  }

  /** One session's part of the review. */
  filesOf(sessionId: string): File[] {
    return this.files
      .map((file) => ({ ...file, hunks: file.hunks.filter((hunk) => hunk.sessionId === sessionId) }))
      .filter(({ hunks }) => hunks.length > 0);
  }

  hunksOf(uri: vscode.Uri): Hunk[] {
    return this.fileOf(uri)?.hunks ?? [];
  }

  fileOf(uri: vscode.Uri): File | undefined {
    return this.byUri.get(uri.toString());
  }

  /** Those on any line of the range. */
  at(document: vscode.TextDocument, { start, end }: vscode.Range): Hunk[] {
    const to = lastLine({ start, end });
    return this.hunksOf(document.uri).filter((hunk) => {
      const [first, last] = shownLines(hunk, document);
      return first <= to && start.line <= last;
    });
  }

  /** Resolves with a list that was made after this call. Calls that come together share one. */
  refresh(): Promise<void> {
    this.next ??= this.listing.then(async () => {
      this.next = undefined;
      this.take(await this.server.request("_pillion/review/list", {}).catch(() => EMPTY));
    });
    return (this.listing = this.next);
  }

  private take(listed: ReviewListResult): void {
    this.lastRuns = listed.lastRuns;
    const files = new Map<string, File>();
    for (const { uri, hunks, version, sessionId } of listed.files) {
      const file = files.get(uri) ?? { uri: vscode.Uri.parse(uri), hunks: [], version };
      const owned = hunks.map((hunk) => ({ ...hunk, sessionId }));
      file.hunks = [...file.hunks, ...owned].sort((a, b) => a.range.start.line - b.range.start.line);
      if (file.hunks.length > 0) files.set(uri, file);
    }
    const all = [...files.values()].sort((a, b) => a.uri.fsPath.localeCompare(b.uri.fsPath));
    this.files = all.filter(({ hunks }) => !hunks.every(isVacantEnd));
    this.byUri = new Map(all.map((file) => [file.uri.toString(), file]));
    this.changed.fire();
    // The user typed while the list was on its way.
    const isBehind = ({ uri, version }: File) => version !== null && version < (openDocument(uri)?.version ?? 0);
    if (all.some(isBehind)) setTimeout(() => void this.refresh(), 50);
  }
}
