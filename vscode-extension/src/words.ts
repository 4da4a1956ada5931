// Keeps text as text in the parts of VS Code that read markup, and shows what went wrong.

import * as vscode from "vscode";

export function oneLine(text: string, width: number): string {
  const characters = Array.from(
    text
      .slice(0, width * 8)
      .replace(/[\s\p{Cc}]+/gu, " ")
      .trim(),
  );
  return characters.length > width ? `${characters.slice(0, width - 1).join("")}…` : characters.join("");
}

/** For labels, in which `$(name)` would become an icon. */
export function label(text: string, width = 200): string {
  return oneLine(text, width).replaceAll("$(", "\\$(");
}

/** For notifications and prompts, in which `[text](command:…)` would become a link. */
export function unlinked(text: string): string {
  return text.replaceAll("](", "]\u200b(");
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function tell(text: string): void {
  vscode.window.setStatusBarMessage(`Pillion: ${label(text)}`, 5000);
}

export function showError(error: unknown): void {
  void vscode.window.showErrorMessage(unlinked(messageOf(error)));
}
