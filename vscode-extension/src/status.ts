// The status bar: what the agent is doing, what waits for an answer, and what waits for review.

import * as vscode from "vscode";

import type { Approvals } from "./approvals";
import { counted } from "./chat/state";
import { setContext } from "./contextKeys";
import type { Review } from "./review/review";
import type { Server } from "./server";
import { label } from "./words";

export function showStatus(server: Server, approvals: Approvals, review: Review): vscode.Disposable {
  const item = (id: string, name: string, priority: number, command: string) => {
    const created = vscode.window.createStatusBarItem(id, vscode.StatusBarAlignment.Left, priority);
    return Object.assign(created, { name, command });
  };
  // Its width keeps changing, which would move whatever came after it.
  const agent = item("agent", "Pillion", -13, "pillion.openChat");
  const question = item("approval", "Pillion Approval", -11, "pillion.answer");
  const hunks = item("review", "Pillion Review", -12, "pillion.nextHunk");
  question.backgroundColor = new vscode.ThemeColor("statusBarItem.warningBackground");
  hunks.tooltip = "Go to the next change";
  /** By progress token, since turns can run side by side. */
  const work = new Map<number | string, string>();

  const draw = () => {
    const [first, ...more] = approvals.waiting;
    setContext("isAsking", first !== undefined);
    const doing = [...work.values()].at(-1);
    const isWorking = doing !== undefined && !first;
    const icon = server.obstacle ? "warning" : isWorking ? "loading~spin" : "comment-discussion";
    agent.text = `$(${icon}) Pillion${isWorking ? `: ${label(doing, 60)}` : ""}`;
    agent.tooltip = server.obstacle?.message ?? "Open the chat";
    if (server.isRunning || server.obstacle) agent.show();

    question.text = `$(bell-dot) ${label(first?.line ?? "", 60)}${more.length > 0 ? ` (+${more.length})` : ""}`;
    question.tooltip = first?.line;
    question[first ? "show" : "hide"]();

    const count = review.files.reduce((sum, file) => sum + file.hunks.length, 0);
    hunks.text = `$(diff) ${counted(count, "change")} to review`;
    hunks[count > 0 ? "show" : "hide"]();
  };

  server.middleware.handleWorkDoneProgress = (token, progress) => {
    if (progress.kind === "end") work.delete(token);
    else work.set(token, progress.message ?? "");
    draw();
  };
  return vscode.Disposable.from(
    agent,
    question,
    hunks,
    server.onDidStop(() => {
      work.clear();
    }),
    ...[server, approvals, review].map((source) => source.onDidChange(draw)),
  );
}
