// Saves documents for the server, and tells it what formatters have changed in any save.

import * as vscode from "vscode";

import { openDocument } from "../documents";
import type { SaveParams, SaveResult } from "../protocol";
import type { Review } from "../review/review";
import type { Server } from "../server";
import { ChangeLog, type ForeignChange, keepsWords } from "./changeLog";
import { Merges } from "./merges";
import { Replies } from "./replies";

/**
 * VS Code announces a save after its formatter has run, or in some windows before: that depends on which of the two
 * was registered first. This time from the formatter to the announcement allows for a busy machine.
 */
const ANNOUNCEMENT_DELAY_MS = 1500;

export class Saves {
  private readonly log = new ChangeLog();
  private readonly merges: Merges;
  private readonly replies: Replies;
  /** The documents that are being saved at the server's request. */
  private readonly requested = new Set<vscode.TextDocument>();
  /** The saves that the user or auto-save began, each with the time at which VS Code announced it. */
  private readonly announced = new WeakMap<vscode.TextDocument, { time: number; isAutomatic: boolean }>();

  constructor(
    private readonly server: Server,
    private readonly review: Review,
  ) {
    this.merges = new Merges(server);
    this.replies = new Replies(server);
    server.answer("_pillion/save", this.save.bind(this));
  }

  follow(): vscode.Disposable {
    return vscode.Disposable.from(
      this.log.follow(),
      this.merges.follow(),
      this.review.onDidChange(() => {
        for (const document of vscode.workspace.textDocuments) {
          if (this.review.fileOf(document.uri)) this.log.watch(document);
        }
      }),
      vscode.workspace.onWillSaveTextDocument(this.beforeWriting.bind(this)),
      vscode.workspace.onDidSaveTextDocument(this.afterWriting.bind(this)),
    );
  }

  /** Carries out an edit of the server's in these documents, so that it is never taken for a formatter's. */
  async duringEdit<Result>(documents: vscode.TextDocument[], edit: () => Promise<Result>): Promise<Result> {
    for (const document of documents) this.log.watch(document);
    const result = await edit();
    for (const document of documents) {
      this.log.forget(document, document.version);
      this.replies.noteEdit(document);
    }
    return result;
  }

  private async save({ uri, version, format }: SaveParams): Promise<SaveResult> {
    const document = openDocument(vscode.Uri.parse(uri));
    if (document) this.replies.noteSaveRequest(document);
    if (document?.version !== version) return { saved: false };
    this.log.watch(document);
    this.requested.add(document);
    try {
      if (!format) await this.saveUnformattedIfActive(document);
      const saved = !document.isDirty || (await document.save());
      const isFormatters = (change: ForeignChange) =>
        change.from >= version && (!change.isAtCursor || keepsWords(change));
      // An empty span keeps the server from taking the typing during this save for a formatter's work.
      const { from, to } = this.log.lastRun(document, isFormatters) ?? { from: version, to: version };
      this.log.forget(document, document.version);
      return { saved, formatted: { from, to } };
    } finally {
      this.requested.delete(document);
    }
  }

  private async saveUnformattedIfActive(document: vscode.TextDocument): Promise<void> {
    if (!document.isDirty || !isInActiveTab(document)) return;
    // VS Code does not announce a save without formatting.
    this.merges.allowSave(document);
    // This command is the only way past the formatter, and it cannot be told which file to save.
    await vscode.commands.executeCommand("workbench.action.files.saveWithoutFormatting");
  }

  private beforeWriting(event: vscode.TextDocumentWillSaveEvent): void {
    const { document, reason } = event;
    if (this.requested.has(document)) return;
    this.announced.set(document, { time: Date.now(), isAutomatic: reason !== vscode.TextDocumentSaveReason.Manual });
    const formatting = this.prematureFormattingOf(document);
    if (formatting) event.waitUntil(this.takeBack(document, formatting));
    else this.report(document);
  }

  /** A formatter may also have run after the announcement. */
  private async afterWriting(document: vscode.TextDocument): Promise<void> {
    const formatting = this.prematureFormattingOf(document);
    if (!formatting) this.report(document);
    this.announced.delete(document);
    if (!formatting) return;
    await this.takeBack(document, formatting);
    // Typing that has come meanwhile is the user's to save.
    if (document.version === formatting.to + 1) await this.saveUnformattedIfActive(document);
  }

  /** Auto-save cannot be held back, and a reply's next edit expects the text from before the formatter. */
  private prematureFormattingOf(document: vscode.TextDocument): ForeignChange | undefined {
    if (!this.announced.get(document)?.isAutomatic || !this.replies.isHalfEdited(document)) return undefined;
    const formatting = this.formattingOf(document);
    return formatting?.to === document.version ? formatting : undefined;
  }

  private async takeBack(document: vscode.TextDocument, { textBefore }: ForeignChange): Promise<void> {
    const edit = new vscode.WorkspaceEdit();
    // VS Code narrows this edit to what differs, and refuses it if the user has typed meanwhile.
    edit.replace(document.uri, document.validateRange(new vscode.Range(0, 0, document.lineCount, 0)), textBefore);
    if (await vscode.workspace.applyEdit(edit)) this.log.forget(document, document.version);
  }

  private report(document: vscode.TextDocument): void {
    const formatting = this.formattingOf(document);
    if (!formatting) return;
    const { from, to } = formatting;
    this.log.forget(document, to);
    this.server.notify("_pillion/formatted", { uri: document.uri.toString(), from, to });
  }

  /**
   * What a formatter has done in a save that the server did not ask for. A rename or a replacement across files
   * also saves right after its change, so a change of words is left to the user. So is any change at the cursor,
   * since a key often comes just before the user's own save.
   */
  private formattingOf(document: vscode.TextDocument): ForeignChange | undefined {
    const announced = this.announced.get(document);
    if (announced === undefined || this.requested.has(document)) return undefined;
    return this.log.lastRun(
      document,
      (change) => change.time > announced.time - ANNOUNCEMENT_DELAY_MS && !change.isAtCursor && keepsWords(change),
    );
  }
}

function isInActiveTab({ uri }: vscode.TextDocument): boolean {
  const input = vscode.window.tabGroups.activeTabGroup.activeTab?.input;
  if (input instanceof vscode.TabInputText) return input.uri.toString() === uri.toString();
  // VS Code saves the left side of a diff too, so that must be no file.
  const isReviewDiff = input instanceof vscode.TabInputTextDiff && input.original.scheme !== "file";
  return isReviewDiff && input.modified.toString() === uri.toString();
}
