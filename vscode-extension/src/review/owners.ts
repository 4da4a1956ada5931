// Says which chat a hunk is from, unless all hunks are the shown chat's.

import * as vscode from "vscode";

import type { Overview } from "../chat/overview";
import type { Sessions } from "../chat/sessions";
import { label } from "../words";
import { type OwnedHunk, type Review, shownLines } from "./review";

export class Owners implements vscode.CodeLensProvider {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  private readonly lensesChanged = new vscode.EventEmitter<void>();
  readonly onDidChangeCodeLenses = this.lensesChanged.event;
  /** The chats' names by session id. It is empty while no hunk needs one. */
  private names = new Map<string, string>();
  private shownId: string | undefined;

  constructor(
    private readonly review: Review,
    private readonly sessions: Sessions,
    private readonly overview: Overview,
  ) {}

  of({ sessionId }: OwnedHunk): string | undefined {
    return this.names.get(sessionId);
  }

  register(): vscode.Disposable {
    const update = this.update.bind(this);
    return vscode.Disposable.from(
      vscode.languages.registerCodeLensProvider({ scheme: "file" }, this),
      this.review.onDidChange(update),
      this.overview.onDidChange(update),
      this.sessions.onDidChange(() => {
        if (this.sessions.shown?.id !== this.shownId) update();
      }),
    );
  }

  provideCodeLenses(document: vscode.TextDocument): vscode.CodeLens[] {
    return (this.review.fileOf(document.uri)?.hunks ?? []).flatMap((hunk) => {
      const name = this.of(hunk);
      if (name === undefined) return [];
      const [line] = shownLines(hunk, document);
      const title = `$(comment-discussion)\u00a0From ${label(name)}`;
      const command = { title, tooltip: "Open that chat", command: "pillion.goToChat", arguments: [hunk.sessionId] };
      return [new vscode.CodeLens(new vscode.Range(line, 0, line, 0), command)];
    });
  }

  private update(): void {
    this.shownId = this.sessions.shown?.id;
    const { sessionIds } = this.review;
    const named = sessionIds.every((id) => id === this.shownId) ? [] : sessionIds;
    const before = this.names;
    this.names = new Map(named.map((id) => [id, this.overview.nameOf(id)]));
    // A lens also has to follow its hunk.
    if (before.size + this.names.size > 0) this.lensesChanged.fire();
    if (JSON.stringify([...before]) !== JSON.stringify([...this.names])) this.changed.fire();
  }
}
