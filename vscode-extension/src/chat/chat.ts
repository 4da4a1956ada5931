// Joins the chat's view to the rest: what it shows of them, and what its requests do.

import { basename, resolve } from "node:path";
import * as vscode from "vscode";

import type { Approvals } from "../approvals";
import { activeEditor } from "../documents";
import { linesOf } from "../ranges";
import type { Memory } from "../memory";
import type { Decisions } from "../review/decisions";
import { fate, type Review, size } from "../review/review";
import { folders, type Server } from "../server";
import { isAlive, type Tasks } from "../tasks/tasks";
import { messageOf, showError } from "../words";
import { findSessions, pickSession } from "./history";
import { Outbox } from "./outbox";
import { Rewind } from "./rewind";
import { Sessions } from "./sessions";
import { BUTTONS, type ChatState, type Draft } from "./state";
import { ChatView, type Request, VIEW } from "./view";

export interface Parts {
  server: Server;
  memory: Memory;
  approvals: Approvals;
  review: Review;
  decisions: Decisions;
  tasks: Tasks;
}

export class Chat {
  readonly sessions: Sessions;
  readonly outbox: Outbox;
  readonly view: ChatView;
  private readonly rewinding: Rewind;

  constructor(
    extension: vscode.Uri,
    private readonly parts: Parts,
  ) {
    const { server, memory, approvals, review, tasks } = parts;
    const hasWork = (id: string) =>
      review.files.some(({ sessions }) => sessions.includes(id)) ||
      [...tasks.running, ...approvals.waiting].some(({ sessionId }) => sessionId === id);
    this.sessions = new Sessions(server, memory, hasWork);
    this.outbox = new Outbox(server, this.sessions, memory);
    this.rewinding = new Rewind(server, this.sessions);
    this.view = new ChatView(extension, this.sessions, memory, this.state.bind(this), this.carryOut.bind(this));
    server.on("_pillion/turn/ended", ({ sessionId, status, message }) => {
      const isInSight = this.view.isVisible && sessionId === this.sessions.shown?.id;
      if (message && status !== "cancelled" && !isInSight) showError(message);
    });
  }

  register(): vscode.Disposable {
    const { server, approvals, review, tasks } = this.parts;
    const update = () => {
      this.view.update();
    };
    return vscode.Disposable.from(
      vscode.window.registerWebviewViewProvider(VIEW, this.view, { webviewOptions: { retainContextWhenHidden: true } }),
      ...[server, this.sessions, approvals, review].map((source) => source.onDidChange(update)),
      server.onDidChange(() => {
        if (server.isRunning) this.view.connect();
      }),
      tasks.onDidChange((task) => {
        const taskId = task && isAlive(task) ? task.taskId : undefined;
        const ending = task?.background &&
          !isAlive(task) && { gist: task.exitCode === null ? "stopped" : `exit code ${task.exitCode}` };
        this.sessions.change(task?.sessionId ?? "", (session) => {
          session.changeCall(task?.toolCallId ?? "", { taskId, ...ending });
        });
      }),
      this.outbox.onDidReturn(({ draft, error }) => {
        this.view.restore(draft, error);
      }),
      vscode.window.onDidChangeActiveTextEditor(update),
      vscode.window.onDidChangeTextEditorSelection(update),
    );
  }

  async history(query?: string): Promise<void> {
    if (await pickSession(this.parts.server, this.sessions, query)) await this.view.focus();
  }

  async fork(turn?: number): Promise<void> {
    const { id, cwd, items } = await this.sessions.current();
    if (items.length === 0) throw new Error("There is no conversation to fork.");
    await this.sessions.fork(id, cwd, turn);
  }

  async rewind(turn?: number | "undo"): Promise<void> {
    if (!(await this.rewinding.ask(turn))) return;
    this.view.update();
    await this.view.focus("showEnd");
  }

  /** Puts a file, or the selected lines, into the draft. */
  async mention(uri?: vscode.Uri): Promise<void> {
    const editor = activeEditor();
    const file = uri ?? editor?.document.uri;
    if (!file) return;
    const { cwd } = await this.sessions.current();
    const name = file.fsPath.startsWith(`${cwd}/`) ? file.fsPath.slice(cwd.length + 1) : file.fsPath;
    const isSelected = editor?.document.uri.toString() === file.toString() && !editor.selection.isEmpty;
    const lines = isSelected ? `:${linesOf(editor.selection)}` : "";
    await this.view.focus();
    this.view.post({ type: "insert", text: `@${/\s/.test(name) ? `"${name}"` : name}${lines} ` });
  }

  private state(): ChatState {
    const { server, approvals, review, tasks } = this.parts;
    const { shown, problem, commands } = this.sessions;
    const hunks = review.files.flatMap((file) => file.hunks);
    const proposed = hunks.filter(({ kind }) => kind === "proposed").length;
    const files = review.files.map(({ uri, hunks }) => {
      return { path: uri.fsPath, name: vscode.workspace.asRelativePath(uri), size: size(hunks), fate: fate(hunks) };
    });
    const editor = activeEditor();
    const isInFolder = shown && editor?.document.uri.fsPath.startsWith(`${shown.cwd}/`);
    const lines = editor?.selection.isEmpty === false ? `:${linesOf(editor.selection)}` : "";
    const retry = { title: "Try Again", button: "restart" as const };
    return {
      obstacle: server.obstacle ?? (problem === undefined ? undefined : { message: problem, cure: retry }),
      sessionId: shown?.id,
      folder: shown && folders().length > 1 ? basename(shown.cwd) : undefined,
      isBusy: shown?.isBusy ?? false,
      needsKey: shown?.needsKey ?? false,
      options: Object.fromEntries(shown?.options.map(({ id, currentValue }) => [id, String(currentValue)]) ?? []),
      usage: shown?.usage,
      plan: shown?.plan ?? [],
      queue: shown?.queue ?? [],
      approvals: [
        ...approvals.waiting.map((one) => ({ ...one.shown, isElsewhere: one.sessionId !== shown?.id })),
        ...(this.rewinding.question ? [this.rewinding.question] : []),
      ],
      commands,
      review: { files, proposed, applied: hunks.length - proposed },
      runningTasks: tasks.running.filter(({ background }) => background).length,
      activeFile: editor && isInFolder ? basename(editor.document.fileName) + lines : undefined,
    };
  }

  private async carryOut(request: Request): Promise<unknown> {
    const { server, approvals, tasks } = this.parts;
    switch (request.type) {
      case "send":
        return this.ownCommand(request.draft) ?? this.outbox.send(request.draft, request);
      case "withdraw":
        return this.outbox.withdraw(request.id);
      case "answer":
        if (request.key === this.rewinding.question?.key) return this.answerRewind(request.optionId);
        approvals.answer(request.key, request.optionId, request.reason);
        return;
      case "mentions": {
        const { query } = request;
        const sessionId = this.sessions.shown?.id ?? "";
        const { items } = await server.request("_pillion/mentions", { sessionId, query }).catch(() => ({ items: [] }));
        this.view.post({ type: "mentions", query, items });
        return;
      }
      case "open":
        return this.open(this.uriOf(request.path), request.line);
      case "openChange":
        return this.openChange(this.uriOf(request.name));
      case "task":
        return tasks.show(request.taskId);
      case "rewind":
        return this.rewind(request.turn);
      case "fork":
        return this.fork(request.turn);
      case "copy":
        return vscode.env.clipboard.writeText(request.text);
      case "button":
        return BUTTONS.includes(request.button) && vscode.commands.executeCommand(`pillion.${request.button}`);
    }
  }

  private async answerRewind(optionId: string): Promise<void> {
    const answering = this.rewinding.answer(optionId);
    this.view.update();
    const text = await answering;
    if (text !== undefined) this.view.restore({ text, images: [] });
  }

  /** The slash commands that are about which chat is shown. */
  private ownCommand(draft: Draft): Promise<unknown> | undefined {
    const [, name = "", argument = ""] = /^\/([a-z]+)(?:\s+([^]*))?$/.exec(draft.text.trim()) ?? [];
    const run = () => {
      if (name === "new" && argument !== "") return Promise.reject(new Error("/new takes no text."));
      if (name === "new") return this.sessions.start();
      if (name === "sessions") return this.history(argument);
      if (name === "resume") return this.resume(argument);
      if (name === "fork" && argument === "") return this.fork();
      if (name === "fork" && /^0*[1-9]\d*$/.test(argument)) return this.fork(Number(argument));
      if (name === "fork")
        return Promise.reject(new Error("A fork takes the number of a turn, counted from 1, or nothing."));
      if (name === "rewind" && argument === "") return this.rewind();
      if (name === "rewind" && argument === "undo") return this.rewind("undo");
      return undefined;
    };
    if (draft.images.length > 0) return undefined;
    return run()?.catch((error: unknown) => {
      this.view.restore(draft, messageOf(error));
    });
  }

  private async resume(start: string): Promise<void> {
    const { rows } = await findSessions(this.parts.server, "");
    const row = rows.find(({ sessionId }) =>
      start ? sessionId.startsWith(start) : sessionId !== this.sessions.shown?.id,
    );
    if (!row) throw new Error("No recent chat of this workspace fits. /sessions searches them all.");
    await this.sessions.resume(row.sessionId, row.cwd);
  }

  private uriOf(path: string): vscode.Uri {
    return vscode.Uri.file(resolve(this.sessions.shown?.cwd ?? "/", path));
  }

  /** Opens the file's diff while it is in review, and the file itself afterwards. */
  private openChange(uri: vscode.Uri): Promise<void> {
    const file = this.parts.review.fileOf(uri);
    return file ? this.parts.decisions.openDiff({ file }) : this.open(uri, undefined);
  }

  private async open(uri: vscode.Uri, line: number | undefined): Promise<void> {
    const file = this.parts.review.fileOf(uri);
    if (file && line === undefined) return this.parts.decisions.goTo({ file });
    const at = new vscode.Position(Math.max((line ?? 1) - 1, 0), 0);
    const options = line === undefined ? {} : { selection: new vscode.Range(at, at) };
    await vscode.workspace.fs.stat(uri).then(
      () => vscode.commands.executeCommand("vscode.open", uri, options),
      () => Promise.reject(new Error(`There is no file ${vscode.workspace.asRelativePath(uri)}.`)),
    );
  }
}
