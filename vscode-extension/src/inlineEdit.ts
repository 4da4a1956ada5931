// An inline edit: lines, an instruction, and a proposal in their place.

import { basename } from "node:path";
import * as vscode from "vscode";

import { activeEditor } from "./documents";
import { fromRange, lastLine, linesOf } from "./ranges";
import type { Review } from "./review/review";
import type { Server } from "./server";
import { oneLine, tell } from "./words";

export class InlineEdit implements vscode.Disposable {
  private readonly lines = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: new vscode.ThemeColor("editor.rangeHighlightBackground"),
    borderColor: new vscode.ThemeColor("focusBorder"),
    borderStyle: "solid",
    borderWidth: "0 0 0 2px",
  });
  /** An instruction that came to nothing is offered again. */
  private unused = "";
  /** The hunks that the last edit made, which a further instruction refines. */
  private made = new Set<number>();

  constructor(
    private readonly server: Server,
    private readonly review: Review,
  ) {}

  async run(given?: vscode.Range): Promise<void> {
    const editor = activeEditor();
    if (!editor) throw new Error("An inline edit needs a file that has been saved once.");
    const { document } = editor;
    const range = given ?? editor.selection;
    const refines = range.isEmpty && this.review.at(document, range).some(({ id }) => this.made.has(id));
    const marked = new vscode.Range(range.start.line, 0, lastLine(range), 0);

    editor.setDecorations(this.lines, refines ? [] : [marked]);
    try {
      const version = document.version;
      const place = `${basename(document.fileName)}:${linesOf(range)}`;
      const instruction = await this.ask(refines ? "Refine the proposal" : `Edit ${place}`);
      if (instruction === undefined) return;
      if (document.version !== version) throw new Error("The file changed meanwhile. Select the lines again.");
      const before = new Set(this.review.hunksOf(document.uri).map(({ id }) => id));
      const target = refines ? {} : { uri: document.uri.toString(), range: fromRange(range) };
      this.unused = "";
      const { stopReason } = await this.server
        .request("_pillion/edit", { instruction, ...target })
        .catch((error: unknown) => {
          this.unused = instruction;
          throw error;
        });
      await this.review.refresh();
      const made = this.review.hunksOf(document.uri).filter(({ id }) => !before.has(id));
      this.made = new Set(made.map(({ id }) => id));
      if (made.length > 0) return;
      this.unused = instruction;
      if (stopReason !== "cancelled") tell(`"${oneLine(instruction, 40)}" changed nothing. The chat says why.`);
    } finally {
      // The editor of a tab that was left meanwhile is gone, and its marks with it.
      if (vscode.window.visibleTextEditors.includes(editor)) editor.setDecorations(this.lines, []);
    }
  }

  dispose(): void {
    this.lines.dispose();
  }

  private async ask(title: string): Promise<string | undefined> {
    const box = vscode.window.createInputBox();
    box.title = `Pillion: ${title}`;
    box.placeholder = "Say what to change. @ mentions another file.";
    box.value = this.unused;
    const isAccepted = await new Promise<boolean>((resolve) => {
      box.onDidAccept(() => {
        if (box.value.trim() !== "") resolve(true);
      });
      box.onDidHide(() => {
        resolve(false);
      });
      box.show();
    });
    this.unused = box.value;
    box.dispose();
    return isAccepted ? this.unused : undefined;
  }
}
