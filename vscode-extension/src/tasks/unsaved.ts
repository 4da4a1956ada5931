// VS Code saves every open file before it runs any task, and only the user's setting can stop that. So the
// setting is turned off for the moment in which one of ours starts.

import * as vscode from "vscode";

const SETTING = "saveBeforeRun";
/** Holds the user's own value meanwhile, in case the window dies in that moment. */
const BORROWED = "borrowedSaveBeforeRun";

const settings = () => vscode.workspace.getConfiguration("task");

export class Unsaved {
  private turn: Promise<unknown>;

  constructor(private readonly state: vscode.Memento) {
    this.turn = this.giveBack().catch(() => undefined);
  }

  /** Resolves to false, and does nothing, if the files could not be kept from being saved. */
  during(start: () => Promise<void>): Promise<boolean> {
    const done = this.turn.then(async () => {
      try {
        const isOff = await this.borrow().catch(() => false);
        if (isOff) await start();
        return isOff;
      } finally {
        await this.giveBack().catch(() => undefined);
      }
    });
    this.turn = done.catch(() => undefined);
    return done;
  }

  private async borrow(): Promise<boolean> {
    const own = settings().inspect<string>(SETTING);
    const isBeingEdited = vscode.workspace.textDocuments.some(
      ({ uri, isDirty }) => isDirty && uri.path.endsWith("/settings.json"),
    );
    // A workspace's value would win, and its file is not ours to touch.
    if (settings().get(SETTING) !== "never" && own?.workspaceValue === undefined && !isBeingEdited) {
      await this.state.update(BORROWED, { value: own?.globalValue });
      await settings().update(SETTING, "never", vscode.ConfigurationTarget.Global);
    }
    return settings().get(SETTING) === "never";
  }

  private async giveBack(): Promise<void> {
    const borrowed = this.state.get<{ value?: string }>(BORROWED);
    if (!borrowed) return;
    if (settings().inspect(SETTING)?.globalValue === "never") {
      await settings().update(SETTING, borrowed.value, vscode.ConfigurationTarget.Global);
    }
    await this.state.update(BORROWED, undefined);
  }
}
