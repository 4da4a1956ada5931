// The overview of the chats as a list to pick from, which follows their states while it is open.

import { basename } from "node:path";
import * as vscode from "vscode";

import { folders } from "../server";
import { ago, label } from "../words";
import { type Overview, type Row, stateOf, STATES } from "./overview";
import type { Sessions } from "./sessions";

/** The history has the older ones. */
const MOST_DONE = 10;
const NONE = { label: "This workspace has no chats yet", alwaysShow: true };

type Choice = vscode.QuickPickItem & { sessionId?: string };

/** Resolves to the id of the chat that was picked. */
export async function pickFromOverview(overview: Overview, sessions: Sessions): Promise<string | undefined> {
  const picker = vscode.window.createQuickPick<Choice>();
  picker.title = "Pillion: Overview of the Chats";
  picker.placeholder = "Open which chat?";
  picker.matchOnDescription = true;
  picker.keepScrollPosition = true;

  const choiceOf = (row: Row): Choice => {
    const { words, icon } = STATES[stateOf(row)];
    const facts = [
      words,
      ago(row.updatedAt ?? ""),
      folders().length > 1 && basename(row.cwd),
      row.sessionId === sessions.shown?.id && "shown",
    ];
    const description = label(facts.filter(Boolean).join(" · "));
    return { sessionId: row.sessionId, label: `$(${icon}) ${label(row.title ?? "", 60)}`, description };
  };
  const draw = () => {
    const activeId = picker.activeItems[0]?.sessionId;
    const choices = Object.keys(STATES).flatMap((state) => {
      const rows = overview.rows.filter((row) => stateOf(row) === state);
      return (state === "idle" ? rows.slice(0, MOST_DONE) : rows).map(choiceOf);
    });
    picker.items = choices.length > 0 ? choices : [NONE];
    const active = choices.find(({ sessionId }) => sessionId === activeId);
    if (active) picker.activeItems = [active];
  };

  const following = overview.onDidChange(draw);
  draw();
  // The server does not tell of a turn that runs in another process.
  void overview.refresh();
  const sessionId = await new Promise<string | undefined>((resolve) => {
    picker.onDidAccept(() => {
      resolve(picker.selectedItems[0]?.sessionId);
    });
    picker.onDidHide(() => {
      resolve(undefined);
    });
    picker.show();
  });
  following.dispose();
  picker.dispose();
  return sessionId;
}
