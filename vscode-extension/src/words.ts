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

/** Puts a chat's name before a line about it, if it needs one. */
export function withOwner(owner: string | undefined, line: string): string {
  return owner === undefined ? line : `${owner}: ${line}`;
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

export function ago(time: string): string {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  const words = new Intl.RelativeTimeFormat("en", { numeric: "auto" });
  if (minutes < 1) return "just now";
  if (minutes < 60) return words.format(-minutes, "minute");
  if (minutes < 24 * 60) return words.format(-Math.floor(minutes / 60), "hour");
  return new Date(time).toLocaleDateString(vscode.env.language, { dateStyle: "medium" });
}
