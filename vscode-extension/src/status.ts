// The status bar: what the agent is doing, what waits for an answer or a review, and how the other chats stand.

import * as vscode from "vscode";

import type { Approvals } from "./approvals";
import type { Chat } from "./chat/chat";
import { isAtWork, type Overview, stateOf } from "./chat/overview";
import { counted, STANDING_ICONS } from "./chat/state";
import { setContext } from "./contextKeys";
import type { Review } from "./review/review";
import type { Server } from "./server";
import { label, withOwner } from "./words";

/** An extension cannot ask before the window closes, so this stands in a tooltip for as long as a turn runs. */
const QUIT_WARNING =
  "If you close the window, running work is interrupted after a grace period, unless another editor has its chat open. " +
  "“Pillion: Detach” lets the shown chat's work run to its end.";

export function showStatus(
  server: Server,
  chat: Chat,
  overview: Overview,
  approvals: Approvals,
  review: Review,
): vscode.Disposable {
  const item = (id: string, name: string, priority: number, command: string) => {
    const created = vscode.window.createStatusBarItem(id, vscode.StatusBarAlignment.Left, priority);
    return Object.assign(created, { name, command });
  };
  const { sessions } = chat;
  // Its width keeps changing, which would move whatever came after it.
  const agent = item("agent", "Pillion", -14, "pillion.openChat");
  const question = item("approval", "Pillion Approval", -11, "pillion.answer");
  const hunks = item("review", "Pillion Review", -12, "pillion.nextHunk");
  const chats = item("chats", "Pillion Chats", -13, "pillion.overview");
  question.backgroundColor = new vscode.ThemeColor("statusBarItem.warningBackground");
  /** The server has one progress line for all chats, so it is used only if a single one was at work when it came. */
  let progress: { sessionId: string; line: string } | undefined;

  const activity = () => {
    const working = sessions.busy.filter(({ id }) => !approvals.waiting.some(({ sessionId }) => sessionId === id));
    const [first] = working;
    if (working.length > 1) return `${working.length} chats are working`;
    return first && withOwner(chat.ownerOf(first.id), progress?.sessionId === first.id ? progress.line : "Working");
  };

  /** Counts the chats that are at work out of sight, and the open ones that were interrupted. */
  const standing = () => {
    const rows = overview.rows.filter((row) =>
      isAtWork(row) ? row.sessionId !== sessions.shown?.id : sessions.get(row.sessionId),
    );
    return (["waiting", "running", "interrupted"] as const).flatMap((state) => {
      const count = rows.filter((row) => stateOf(row) === state).length;
      return count > 0 ? [`${count} ${state}`] : [];
    });
  };

  const draw = () => {
    const [first, ...more] = approvals.waiting;
    setContext("isAsking", first !== undefined);
    const doing = activity();
    const icon = server.obstacle ? "warning" : doing ? "loading~spin" : "comment-discussion";
    const purpose = sessions.busy.length > 0 ? `Open the chat. ${QUIT_WARNING}` : "Open the chat";
    const text = `$(${icon}) Pillion${doing ? `: ${label(doing, 60)}` : ""}`;
    if (server.isRunning || server.obstacle || agent.text) set(agent, text, server.obstacle?.message ?? purpose);
    const line = first && withOwner(chat.ownerOf(first.sessionId), first.line);
    set(question, line && `$(bell-dot) ${label(line, 60)}${more.length > 0 ? ` (+${more.length})` : ""}`, line);
    const counts = standing().join(", ");
    set(chats, counts ? `$(list-unordered) ${counts}` : undefined, "Show the overview of the chats");

    const count = review.files.reduce((sum, file) => sum + file.hunks.length, 0);
    const tried = review.lastRuns.map(({ standing }) => ` $(${STANDING_ICONS[standing]})`).join("");
    const tooltip = ["Go to the next change", ...review.lastRuns.map(({ line }) => line)].join(". ");
    set(hunks, count > 0 ? `$(diff) ${counted(count, "change")} to review${tried}` : undefined, tooltip);
  };

  server.middleware.handleWorkDoneProgress = (_, report) => {
    const [only, ...others] = sessions.busy;
    const line = report.kind === "end" ? undefined : report.message;
    progress = line && only && others.length === 0 ? { sessionId: only.id, line } : undefined;
    draw();
  };
  return vscode.Disposable.from(
    agent,
    question,
    hunks,
    chats,
    server.onDidStop(() => (progress = undefined)),
    ...[server, sessions, overview, approvals, review].map((source) => source.onDidChange(draw)),
  );
}

/** Hides an item that has no text. An unchanged one is left alone, since this runs for each piece of a stream. */
function set(item: vscode.StatusBarItem, text = "", tooltip = ""): void {
  if (item.text === text && item.tooltip === tooltip) return;
  Object.assign(item, { text, tooltip });
  item[text ? "show" : "hide"]();
}
