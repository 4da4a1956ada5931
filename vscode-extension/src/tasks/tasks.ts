// Gives each of the agent's background commands a terminal.

import * as vscode from "vscode";

import type { Overview } from "../chat/overview";
import type { Task } from "../protocol";
import type { Server } from "../server";
import { label, oneLine, showError, tell } from "../words";
import { TaskTerminal } from "./terminal";

const TYPE = "pillion";

interface Presentation {
  name: string;
  reveals: boolean;
  focus: boolean;
}

export function isAlive(task: Task): boolean {
  return task.state === "running" || task.leftProcessesRunning;
}

export class Tasks {
  private readonly alive = new Map<string, Task>();
  private readonly shown = new Map<string, { name: string; terminal: TaskTerminal }>();
  /** The terminals that belong to no VS Code task. Each stays open after its command, until the next one starts. */
  private readonly plainTerminals = new Map<vscode.Terminal, TaskTerminal>();
  private readonly changed = new vscode.EventEmitter<Task | undefined>();
  readonly onDidChange = this.changed.event;

  constructor(
    private readonly server: Server,
    private readonly overview: Overview,
  ) {
    server.on("_pillion/task/changed", (task) => {
      const isNew = task.background && !this.alive.get(task.taskId)?.background && isAlive(task);
      if (isAlive(task)) this.alive.set(task.taskId, task);
      else this.alive.delete(task.taskId);
      const shown = this.shown.get(task.taskId);
      if (shown) shown.terminal.task = task;
      else if (isNew) this.start(task, false).catch(showError);
      this.changed.fire(task);
    });
    server.on("_pillion/task/output", ({ taskId, data, skippedBytes, done }) => {
      const terminal = this.shown.get(taskId)?.terminal;
      terminal?.show(data, skippedBytes);
      if (!done || !terminal) return;
      this.shown.delete(taskId);
      // The notice of its end may be just behind its output.
      void server
        .request("_pillion/task/unfollow", { taskId })
        .catch(() => terminal.task)
        .then(({ state, exitCode }) => {
          if (state !== "exited") terminal.say(state === "cancelled" ? "Stopped." : "It timed out or failed.");
          terminal.end(exitCode ?? (state === "cancelled" ? 0 : 1));
        });
    });
    server.onDidStop(() => {
      for (const { terminal } of this.shown.values()) {
        terminal.say("The connection to Pillion has ended. If the task still runs, it gets a new terminal.");
        terminal.end(1);
      }
      this.shown.clear();
      this.alive.clear();
      this.changed.fire(undefined);
    });
  }

  get running(): Task[] {
    return [...this.alive.values()];
  }

  /** Closing a terminal stops its command, unless it closes with the window. */
  follow(): vscode.Disposable {
    return vscode.window.onDidCloseTerminal(({ exitStatus }) => {
      if (exitStatus?.reason === vscode.TerminalExitReason.Shutdown) return;
      for (const { terminal } of this.shown.values()) terminal.stopIfClosed();
    });
  }

  /** The user asked for it, so its terminal takes the focus. */
  async show(taskId: string): Promise<void> {
    const [task, name] = [this.alive.get(taskId), this.shown.get(taskId)?.name];
    if (name !== undefined) vscode.window.terminals.findLast((terminal) => terminal.name === name)?.show();
    else if (task) await this.start(task, true);
    else tell("That task has ended.");
  }

  async pickToShow(): Promise<void> {
    const [first, ...others] = this.running;
    const taskId = first && others.length === 0 ? first.taskId : await this.pick("Show which task?");
    if (taskId !== undefined) await this.show(taskId);
  }

  async pickToStop(): Promise<void> {
    const taskId = await this.pick("Stop which task?");
    if (taskId !== undefined) await this.server.request("_pillion/task/stop", { taskId });
  }

  private async pick(question: string): Promise<string | undefined> {
    const choices = this.running.map(({ taskId, command, sessionId }) => {
      return { taskId, label: label(command), description: label(this.overview.nameOf(sessionId)) };
    });
    const placeHolder = choices.length > 0 ? question : "No task is running";
    return (await vscode.window.showQuickPick(choices, { placeHolder }))?.taskId;
  }

  private async start(task: Task, focus: boolean): Promise<void> {
    // In a task's name, `${…}` would be a variable, and may run a command.
    const command = oneLine(task.command, 40).replaceAll("${", "$\u200b{").replaceAll("$(", "$\u200b(");
    const isTaken = [...this.shown.values()].some(({ name }) => name === command);
    const name = isTaken ? `${command} (${task.taskId.slice(0, 4)})` : command;
    // VS Code saves every open file before it runs any task, unless the user has turned that off.
    const isVsCodeTask = vscode.workspace.getConfiguration("task").get("saveBeforeRun") === "never";
    const terminal = new TaskTerminal(this.server, task, { waitsForKey: !isVsCodeTask });
    this.shown.set(task.taskId, { name, terminal });
    const reveals = focus || vscode.workspace.getConfiguration("pillion").get<boolean>("tasks.reveal", true);
    if (isVsCodeTask) await runAsVsCodeTask(terminal, { name, reveals, focus });
    else this.openPlainTerminal(terminal, { name, reveals, focus });
  }

  private openPlainTerminal(pty: TaskTerminal, { name, reveals, focus }: Presentation): void {
    const opened = vscode.window.createTerminal({ name, pty, isTransient: true });
    if (reveals) opened.show(!focus);
    for (const [terminal, { hasEnded }] of this.plainTerminals) {
      if (!hasEnded) continue;
      terminal.dispose();
      this.plainTerminals.delete(terminal);
    }
    this.plainTerminals.set(opened, pty);
  }
}

async function runAsVsCodeTask(terminal: TaskTerminal, { name, reveals, focus }: Presentation): Promise<void> {
  const { cwd, taskId } = terminal.task;
  const execution = new vscode.CustomExecution(() => Promise.resolve(terminal.hasEnded ? over() : terminal));
  const scope = vscode.workspace.getWorkspaceFolder(vscode.Uri.file(cwd)) ?? vscode.TaskScope.Workspace;
  const task = new vscode.Task({ type: TYPE, id: taskId }, scope, name, "Pillion", execution, []);
  task.presentationOptions = {
    reveal: reveals ? vscode.TaskRevealKind.Always : vscode.TaskRevealKind.Never,
    focus,
    echo: false,
    clear: true,
    showReuseMessage: false,
  };
  await vscode.tasks.executeTask(task);
}

/** For VS Code's "Rerun Task": only the agent starts its commands. */
function over(): vscode.Pseudoterminal {
  const [written, closed] = [new vscode.EventEmitter<string>(), new vscode.EventEmitter<number>()];
  const open = () => {
    written.fire("This task has ended. Ask Pillion to start it again.\r\n");
    closed.fire(0);
  };
  return { onDidWrite: written.event, onDidClose: closed.event, open, close: () => undefined };
}

/** VS Code runs only the types of task that have a provider. Ours are never on offer. */
export function provideTasks(): vscode.Disposable {
  return vscode.tasks.registerTaskProvider(TYPE, { provideTasks: () => [], resolveTask: () => undefined });
}
