// The list of earlier chats, which searches their whole text as the user types.

import { basename } from "node:path";
import * as vscode from "vscode";

import { folders, type Server } from "../server";
import { ago, label, oneLine, showError } from "../words";
import { findSessions, type Row, stateOf, STATES } from "./overview";
import type { Sessions } from "./sessions";

const FORK = { iconPath: new vscode.ThemeIcon("repo-forked"), tooltip: "Fork" };
const RENAME = { iconPath: new vscode.ThemeIcon("edit"), tooltip: "Rename" };
const EXPORT = { iconPath: new vscode.ThemeIcon("markdown"), tooltip: "Export as Markdown" };
const DELETE = { iconPath: new vscode.ThemeIcon("trash"), tooltip: "Delete" };
const OLDER = { label: "$(ellipsis) Show older chats", alwaysShow: true };

/** Resolves to whether a chat was opened. */
export function pickSession(server: Server, sessions: Sessions, query = ""): Promise<boolean> {
  const picker = vscode.window.createQuickPick<vscode.QuickPickItem & { row?: Row }>();
  Object.assign(picker, { title: "Pillion: History", placeholder: "Search every chat", value: query });

  const itemOf = (row: Row) => {
    const facts = [
      ago(row.updatedAt ?? ""),
      folders().length > 1 && basename(row.cwd),
      row.sessionId === sessions.shown?.id && "shown",
      stateOf(row) !== "idle" && STATES[stateOf(row)].words,
    ];
    const detail = row.excerpt === undefined || row.excerpt === row.title ? {} : { detail: label(row.excerpt) };
    const description = label(facts.filter(Boolean).join(" · "));
    const buttons = [...actions.keys()];
    return { row, label: label(row.title ?? ""), description, ...detail, alwaysShow: true, buttons };
  };

  let pages = 1;
  // One search at a time, and then one for whatever has been typed since.
  const search = async () => {
    if (picker.busy) return;
    picker.busy = true;
    try {
      for (let searched: string | undefined; searched !== picker.value;) {
        searched = picker.value;
        const { rows, more } = await findSessions(server, searched, pages);
        const none = searched === "" ? "This workspace has no chats yet" : "No chat has that text";
        picker.items =
          rows.length > 0 ? [...rows.map(itemOf), ...(more ? [OLDER] : [])] : [{ label: none, alwaysShow: true }];
      }
    } catch (error) {
      showError(error);
    }
    picker.busy = false;
  };

  const remove = async ({ sessionId, title }: Row) => {
    const question = `Delete "${oneLine(title ?? "", 60)}" for good?`;
    const detail = "Its turn and tasks are stopped, and its pending review is dropped.";
    if (await vscode.window.showWarningMessage(question, { modal: true, detail }, "Delete")) {
      await sessions.delete(sessionId);
    }
    return pickSession(server, sessions, query);
  };

  const rename = async ({ sessionId, title: old }: Row) => {
    const title = await vscode.window.showInputBox({ title: "Pillion: Rename the Chat", value: old ?? "" });
    if (title?.trim()) await sessions.rename(sessionId, title);
    return pickSession(server, sessions, query);
  };

  const show = async ({ sessionId }: Row) => {
    const { text } = await server.request("_pillion/session/export", { sessionId });
    const document = await vscode.workspace.openTextDocument({ language: "markdown", content: text });
    await vscode.window.showTextDocument(document);
    return false;
  };

  const actions = new Map<vscode.QuickInputButton, (row: Row) => Promise<boolean>>([
    [FORK, (row) => sessions.fork(row.sessionId, row.cwd).then(() => true)],
    [RENAME, rename],
    [EXPORT, show],
    [DELETE, remove],
  ]);

  return new Promise((resolve) => {
    picker.onDidChangeValue((value) => {
      query = value;
      void search();
    });
    picker.onDidAccept(() => {
      if (picker.selectedItems[0] === OLDER) {
        const shown = picker.items.length - 1;
        pages++;
        void search().then(() => (picker.activeItems = picker.items.slice(shown, shown + 1)));
      }
      const row = picker.selectedItems[0]?.row;
      if (!row) return;
      resolve(sessions.resume(row.sessionId, row.cwd).then(() => true));
      picker.hide();
    });
    picker.onDidTriggerItemButton(({ item: { row }, button }) => {
      if (row) resolve(actions.get(button)?.(row) ?? false);
      picker.hide();
    });
    picker.onDidHide(() => {
      resolve(false);
      picker.dispose();
    });
    picker.show();
    void search();
  });
}
