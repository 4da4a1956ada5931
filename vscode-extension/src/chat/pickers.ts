// Choosing the session's mode, model and effort, and the folder of a new one.

import * as vscode from "vscode";

import type { Server } from "../server";
import { label } from "../words";
import type { Sessions } from "./sessions";

const OTHER = { label: "$(edit) Another model…", alwaysShow: true, value: undefined };

export async function pickOption(
  server: Server,
  sessions: Sessions,
  configId: "mode" | "model" | "effort",
): Promise<void> {
  const { id: sessionId, options } = await sessions.current();
  const option = options.find(({ id }) => id === configId);
  const offered = option?.type === "select" ? option.options.flatMap((one) => ("value" in one ? [one] : [])) : [];
  const choices = offered.map(({ value, name, description }) => ({
    value,
    label: label(name),
    description: description ?? "",
    iconPath: new vscode.ThemeIcon(value === option?.currentValue ? "check" : "blank"),
  }));

  const picker = vscode.window.createQuickPick<vscode.QuickPickItem & { value: string | undefined }>();
  picker.title = `Pillion: ${option?.name ?? "Model"}`;
  picker.items = configId === "model" ? [...choices, OTHER] : choices;
  picker.activeItems = choices.filter(({ value }) => value === option?.currentValue);
  const choice = await new Promise<{ value: string | undefined } | undefined>((resolve) => {
    picker.onDidAccept(() => {
      resolve(picker.selectedItems[0]);
    });
    picker.onDidHide(() => {
      resolve(undefined);
    });
    picker.show();
  });
  const typed = picker.value;
  picker.dispose();
  const prompt = "Any model, as PROVIDER/NAME";
  const value = choice === OTHER ? await vscode.window.showInputBox({ prompt, value: typed }) : choice?.value;
  if (!value) return;
  const { configOptions } = await server.request("session/set_config_option", { sessionId, configId, value });
  sessions.change(sessionId, (session) => (session.options = configOptions));
}

export async function pickFolder(sessions: Sessions): Promise<void> {
  const folder = await vscode.window.showWorkspaceFolderPick({ placeHolder: "Start a chat in which folder?" });
  if (folder) await sessions.start(folder.uri.fsPath);
}
