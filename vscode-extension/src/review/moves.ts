// Has the tabs of a file follow it when a move is made or taken back. Saving the old tab would make the old file again.

import { existsSync } from "node:fs";
import * as vscode from "vscode";

import { openDocument } from "../documents";
import type { Server } from "../server";
import { showError, unlinked } from "../words";
import { fileOf } from "./diffs";
import type { Review } from "./review";

export function followMoves(server: Server, review: Review): vscode.Disposable {
  /** By old path, the new path and where the file was last seen. A move stays here after its review, for a rewind. */
  const moves = new Map<string, { to: string; at: string }>();
  let replacing = Promise.resolve();

  const follow = () => {
    const listed = listedMoves(review);
    for (const [from, to] of listed) {
      const known = moves.get(from);
      // A file that moves on is still one move from its first path.
      if (known?.to !== to) moves.set(from, { to, at: known && !existsSync(known.at) ? known.at : from });
    }
    for (const [from, move] of moves) {
      const { at, to } = move;
      const now = [at, to, from].find((path) => existsSync(path)) ?? at;
      move.at = now;
      if (now === from && !listed.has(from)) moves.delete(from);
      if (now === at) continue;
      replacing = replacing.then(() => replaceTabs(vscode.Uri.file(at), vscode.Uri.file(now))).catch(showError);
    }
  };
  server.on("_pillion/rewind/done", follow);
  return review.onDidChange(follow);
}

/** The new path of each move under review, by its old path. */
function listedMoves(review: Review): Map<string, string> {
  const listed = new Map<string, string>();
  for (const { uri, hunks } of review.files) {
    for (const { file } of hunks) {
      if (file?.change === "deleted" && file.movedTo) listed.set(uri.fsPath, vscode.Uri.parse(file.movedTo).fsPath);
      if (file?.change === "created" && file.movedFrom) listed.set(vscode.Uri.parse(file.movedFrom).fsPath, uri.fsPath);
    }
  }
  return listed;
}

/** Whether the tab shows the file, alone or in the diff of its review. */
function shows({ input }: vscode.Tab, file: vscode.Uri): boolean {
  const isFile = (uri: vscode.Uri) => uri.toString() === file.toString();
  if (input instanceof vscode.TabInputTextDiff) return [input.original, input.modified].map(fileOf).every(isFile);
  return (input instanceof vscode.TabInputText || input instanceof vscode.TabInputCustom) && isFile(input.uri);
}

/**
 * An editor that changes its file loses the focus, and no API tells whether it had it. Setting the layout focuses
 * the editor only if nothing else has the focus, so the chat or a terminal keeps it.
 */
async function restoreEditorFocus(): Promise<void> {
  const layout = await vscode.commands.executeCommand("vscode.getEditorLayout");
  await vscode.commands.executeCommand("vscode.setEditorLayout", layout);
}

async function replaceTabs(old: vscode.Uri, now: vscode.Uri): Promise<void> {
  const isTypedIn = () => openDocument(old)?.isDirty === true;
  const tabsOf = (group: vscode.TabGroup) => group.tabs.filter((tab) => shows(tab, old));
  const { tabGroups, visibleTextEditors } = vscode.window;
  for (const group of isTypedIn() ? [] : tabGroups.all) {
    const tabs = tabsOf(group);
    if (tabs.length === 0) continue;
    const { viewColumn } = group;
    const editor = visibleTextEditors.find(
      (one) => one.viewColumn === viewColumn && one.document.uri.toString() === old.toString(),
    );
    const isInFront = tabs.some(({ isActive }) => isActive);
    await vscode.commands.executeCommand("vscode.open", now, {
      viewColumn,
      selection: editor?.selection,
      preserveFocus: true,
      preview: false,
      background: !isInFront,
    });
    if (isInFront && group.isActive) await restoreEditorFocus();
  }
  if (isTypedIn()) {
    const [oldName, name] = [old, now].map((uri) => vscode.workspace.asRelativePath(uri));
    const warning = `${oldName ?? ""} has moved to ${name ?? ""}. Your unsaved typing is still under the old name.`;
    void vscode.window.showWarningMessage(unlinked(warning));
  } else {
    await tabGroups.close(
      tabGroups.all.flatMap(tabsOf).filter(({ isDirty }) => !isDirty),
      true,
    );
  }
}
