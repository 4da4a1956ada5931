// Going back to before a turn. Nothing changes until the user has seen the preview in the chat, and has picked
// what goes back.

import * as vscode from "vscode";

import type { RewindPreview } from "../protocol";
import type { Server } from "../server";
import { label, oneLine } from "../words";
import type { Sessions } from "./sessions";
import { type Approval, counted } from "./state";
import { shownPatches, type Transcript } from "./transcript";

const SCOPES = {
  both: {},
  files: { conversation: false },
  conversation: { files: false },
  commands: { commands: true },
};

export class Rewind {
  private offer: { session: Transcript; preview: RewindPreview; isUndo: boolean; shown: Approval } | undefined;

  constructor(
    private readonly server: Server,
    private readonly sessions: Sessions,
  ) {
    server.on("_pillion/turn/started", ({ sessionId }) => {
      if (sessionId === this.offer?.session.id) this.offer = undefined;
    });
  }

  get question(): Approval | undefined {
    return this.offer?.session === this.sessions.shown ? this.offer?.shown : undefined;
  }

  /** Resolves to whether there is a preview to look at. */
  async ask(turn?: number | "undo"): Promise<boolean> {
    const session = await this.sessions.current();
    turn ??= await this.pickTurn(session.id);
    if (turn === undefined) return false;
    const [isUndo, target] = turn === "undo" ? [true, { undo: true }] : [false, { turn }];
    const preview = await this.server.request("_pillion/rewind/preview", { sessionId: session.id, ...target });
    this.offer = { session, preview, isUndo, shown: card(preview, isUndo) };
    return true;
  }

  /** Resolves to the prompt that has left the conversation, for the user to reword. */
  async answer(optionId: string): Promise<string | undefined> {
    const { offer } = this;
    this.offer = undefined;
    const scope = Object.entries(SCOPES).find(([id]) => id === optionId)?.[1];
    if (!offer || !scope) return undefined;
    const { session, preview, isUndo } = offer;
    await this.server.request("_pillion/rewind/confirm", { sessionId: session.id, id: preview.id, ...scope });
    return isUndo || scope === SCOPES.files ? undefined : preview.prompts[0];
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

function card({ id, prompts, files, commands, withdrawn, kept }: RewindPreview, isUndo: boolean): Approval {
  const name = (path: string) => vscode.workspace.asRelativePath(path);
  const patches = [
    // These come first, so that a long list does not hide them.
    ...commands.map((file) => ({ ...file, name: name(file.path), note: "may be yours" })),
    ...files.map((file) => ({ ...file, name: name(file.path) })),
  ];
  const verb = isUndo ? "Undo it" : "Rewind";
  const touchesFiles = files.length + withdrawn > 0;
  const options = [
    { id: "both", name: verb },
    commands.length > 0 && { id: "commands", name: `${verb}, also what may be yours` },
    !isUndo && touchesFiles && { id: "files", name: "Only the files" },
    !isUndo && touchesFiles && { id: "conversation", name: "Only the conversation" },
    { id: "cancel", name: "Cancel" },
  ];
  const notes = [
    !isUndo && `It takes back ${counted(prompts.length, "prompt")} and changes ${counted(files.length, "file")}.`,
    withdrawn > 0 && `It drops ${counted(withdrawn, "proposal")}.`,
    ...kept.map(({ path, why }) => `${name(path)} stays: ${why}`),
    commands.length > 0 &&
      `${counted(commands.length, "file")} changed while a command ran, maybe by you or another program. ` +
        "Those changes stay, unless you choose to take them back too.",
    "Your own work stays. What commands did to ignored files, and to anything but files, is not covered.",
  ];
  return {
    key: `rewind-${id}`,
    callId: "",
    kind: "rewind",
    title: isUndo ? "Undo the last rewind?" : `Rewind to before “${oneLine(prompts[0] ?? "", 80)}”?`,
    showsCommand: false,
    details: "",
    notes: notes.filter((note) => note !== false).join("\n"),
    patches: shownPatches(patches),
    options: options.filter((option) => option !== false).map((option) => ({ ...option, denies: false })),
  };
}
