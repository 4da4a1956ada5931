// The context keys that the manifest's keys and menus depend on.

import * as vscode from "vscode";

const known = new Map<string, string>();

export function setContext(key: string, value: boolean | string[]): void {
  const text = JSON.stringify(value);
  if (known.get(key) !== text) void vscode.commands.executeCommand("setContext", `pillion.${key}`, value);
  known.set(key, text);
}
