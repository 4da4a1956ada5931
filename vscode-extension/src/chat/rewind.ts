// Going back to before a turn. Nothing changes until the user has seen the preview and picked what goes back.

import * as vscode from "vscode";

import type { Server } from "../server";
import { label } from "../words";
import type { Sessions } from "./sessions";
import { counted } from "./state";

const PREVIEW = vscode.Uri.from({ scheme: "pillion-rewind", path: "/Rewind preview.md" });

export class Rewind implements vscode.TextDocumentContentProvider {
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;
  private preview = "";

  constructor(
    private readonly server: Server,
    private readonly sessions: Sessions,
  ) {}

  register(): vscode.Disposable {
    return vscode.workspace.registerTextDocumentContentProvider(PREVIEW.scheme, this);
  }

  provideTextDocumentContent(): string {
    return this.preview;
  }

  /** Resolves to the prompt that has left the conversation, for the user to reword. */
  async to(turn?: number | "undo"): Promise<string | undefined> {
    const { id: sessionId } = await this.sessions.current();
    turn ??= await this.pickTurn(sessionId);
    if (turn === undefined) return undefined;
    const isUndo = turn === "undo";
    const target = turn === "undo" ? { undo: true } : { turn };
    const preview = await this.server.request("_pillion/rewind/preview", { sessionId, ...target });
    this.preview = preview.markdown;
    this.changed.fire(PREVIEW);
    await vscode.window.showTextDocument(PREVIEW, { preview: true, preserveFocus: true });

    const files = [
      counted(preview.files.length, "file"),
      preview.withdrawn > 0 && `${counted(preview.withdrawn, "proposal")} dropped`,
      preview.kept.length > 0 && `${counted(preview.kept.length, "file")} left as is`,
    ]
      .filter(Boolean)
      .join(", ");
    const prompts = counted(preview.prompts.length, "prompt");
    const commands = `${counted(preview.commands.length, "more change")}, made by commands`;
    const choices: (vscode.QuickPickItem & { scope: Record<string, boolean> })[] = isUndo
      ? [{ label: "Undo the rewind", description: files, scope: {} }]
      : [
          { label: "Rewind the files and the conversation", description: `${files}; ${prompts}`, scope: {} },
          { label: "Rewind only the files", description: files, scope: { conversation: false } },
          { label: "Rewind only the conversation", description: prompts, scope: { files: false } },
        ];
    if (preview.commands.length > 0) {
      choices.push({ label: "Also restore what commands changed", description: commands, scope: { commands: true } });
    }
    const options = { title: "Pillion: Rewind", placeHolder: "The editor shows what changes", ignoreFocusOut: true };
    const choice = await vscode.window.showQuickPick(choices, options);
    const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
    const isPreview = ({ input }: vscode.Tab) =>
      input instanceof vscode.TabInputText && input.uri.scheme === PREVIEW.scheme;
    await vscode.window.tabGroups.close(tabs.filter(isPreview), true);
    if (!choice) return undefined;
    await this.server.request("_pillion/rewind/confirm", { sessionId, id: preview.id, ...choice.scope });
    return isUndo || choice.scope["conversation"] === false ? undefined : preview.prompts[0];
  }

  private async pickTurn(sessionId: string): Promise<number | "undo" | undefined> {
    const { turns } = await this.server.request("_pillion/rewind/turns", { sessionId });
    const choices = [
      ...turns.reverse().map(({ turn, prompt }) => ({ label: label(prompt, 120), turn })),
      { label: "$(redo) Undo the last rewind", turn: "undo" as const },
    ];
    const options = { title: "Pillion: Rewind", placeHolder: "Go back to before which prompt?" };
    return (await vscode.window.showQuickPick(choices, options))?.turn;
  }
}
