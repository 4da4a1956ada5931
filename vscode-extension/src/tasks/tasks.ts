// Shows each of the agent's background commands as a VS Code task.

import * as vscode from "vscode";

import type { Task } from "../protocol";
import type { Server } from "../server";
import { label, oneLine, showError, tell } from "../words";
import { TaskTerminal } from "./terminal";
import type { Unsaved } from "./unsaved";

const TYPE = "pillion";
/** VS Code may ask the user something first. */
const START_LIMIT_MS = 15_000;

export function isAlive(task: Task): boolean {
  return task.state === "running" || task.leftProcessesRunning;
}

export class Tasks {
  private readonly alive = new Map<string, Task>();
  private readonly shown = new Map<string, { name: string; terminal: TaskTerminal }>();
  private readonly changed = new vscode.EventEmitter<Task | undefined>();
  readonly onDidChange = this.changed.event;

  constructor(
    private readonly server: Server,
    private readonly unsaved: Unsaved,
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
        terminal.say("Pillion stopped, and this task with it.");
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

  /** The user asked for it, so its terminal takes the focus. */
  async show(taskId: string): Promise<void> {
    const [task, name] = [this.alive.get(taskId), this.shown.get(taskId)?.name];
    if (name !== undefined) vscode.window.terminals.findLast((terminal) => terminal.name === name)?.show();
    else if (task) await this.start(task, true);
    else tell("That task has ended.");
  }

  async pick(): Promise<void> {
    const choices = this.running.map(({ taskId, command }) => ({ taskId, label: label(command) }));
    const placeHolder = choices.length > 0 ? "Show which task?" : "No task is running";
    const choice = choices.length === 1 ? choices[0] : await vscode.window.showQuickPick(choices, { placeHolder });
    if (choice) await this.show(choice.taskId);
  }

  private async start(task: Task, focus: boolean): Promise<void> {
    // In a task's name, `${…}` would be a variable, and may run a command.
    const command = oneLine(task.command, 40).replaceAll("${", "$\u200b{").replaceAll("$(", "$\u200b(");
    const isTaken = [...this.shown.values()].some(({ name }) => name === command);
    const name = isTaken ? `${command} (${task.taskId.slice(0, 4)})` : command;
    const terminal = new TaskTerminal(this.server, task);
    this.shown.set(task.taskId, { name, terminal });
    const reveals = focus || vscode.workspace.getConfiguration("pillion").get<boolean>("tasks.reveal", true);

    const isTask = await this.unsaved.during(async () => {
      let begin = (): void => undefined;
      const begun = new Promise<void>((resolve) => {
        begin = resolve;
        setTimeout(resolve, START_LIMIT_MS).unref();
      });
      const execution = new vscode.CustomExecution(() => {
        begin();
        return Promise.resolve(terminal.hasEnded ? over() : terminal);
      });
      const scope = vscode.workspace.getWorkspaceFolder(vscode.Uri.file(task.cwd)) ?? vscode.TaskScope.Workspace;
      const shown = new vscode.Task({ type: TYPE, id: task.taskId }, scope, name, "Pillion", execution, []);
      shown.presentationOptions = {
        reveal: reveals ? vscode.TaskRevealKind.Always : vscode.TaskRevealKind.Never,
        focus,
        echo: false,
        clear: true,
        showReuseMessage: false,
      };
      await Promise.race([vscode.tasks.executeTask(shown).then(() => begun), begun]);
    });
    if (isTask) return;
    const plain = vscode.window.createTerminal({ name, pty: terminal, isTransient: true });
    if (reveals) plain.show(!focus);
  }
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
