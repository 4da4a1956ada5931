// Joins the chat's view to the rest: what it shows of them, and what its requests do.

import { basename, resolve } from "node:path";
import * as vscode from "vscode";

import type { Approvals } from "../approvals";
import { activeEditor } from "../documents";
import { linesOf, toRange } from "../ranges";
import type { Memory } from "../memory";
import { nameWithin } from "../paths";
import type { Annotations } from "../review/annotations";
import type { Comments } from "../review/comments";
import type { Decisions } from "../review/decisions";
import { fate, type Review, size } from "../review/review";
import type { Annotation, Task } from "../protocol";
import { folders, type Server } from "../server";
import { isAlive, type Tasks } from "../tasks/tasks";
import { messageOf } from "../words";
import { Boxes } from "./boxes";
import { reportEndings } from "./endings";
import { pickSession } from "./history";
import { Outbox } from "./outbox";
import { findSessions, type Overview } from "./overview";
import { Rewind } from "./rewind";
import { Sessions } from "./sessions";
import { BUTTONS, type ChatReview, type ChatState, type Draft, IN_BACKGROUND, type WaitingComment } from "./state";
import { ChatView, type Request, VIEW } from "./view";

export interface Parts {
  server: Server;
  memory: Memory;
  overview: Overview;
  approvals: Approvals;
  review: Review;
  annotations: Annotations;
  comments: Comments;
  decisions: Decisions;
  tasks: Tasks;
}

export class Chat {
  readonly sessions: Sessions;
  readonly outbox: Outbox;
  readonly view: ChatView;
  private readonly boxes: Boxes;
  private readonly rewinding: Rewind;

  constructor(
    extension: vscode.Uri,
    private readonly parts: Parts,
  ) {
    const { server, memory, overview, approvals, review, tasks } = parts;
    const hasWork = (id: string) =>
      review.sessionIds.includes(id) ||
      [...tasks.running, ...approvals.waiting].some(({ sessionId }) => sessionId === id);
    this.boxes = new Boxes(memory);
    this.sessions = new Sessions(server, memory, overview, this.boxes, hasWork);
    this.outbox = new Outbox(server, this.sessions, this.boxes, memory);
    this.rewinding = new Rewind(server, this.sessions);
    this.view = new ChatView(
      extension,
      this.sessions,
      memory,
      this.boxes,
      this.state.bind(this),
      this.carryOut.bind(this),
    );
    reportEndings(server, this, overview);
  }

  register(): vscode.Disposable {
    const { server, overview, approvals, review, annotations, tasks } = this.parts;
    const update = () => {
      this.view.update();
    };
    return vscode.Disposable.from(
      vscode.window.registerWebviewViewProvider(VIEW, this.view, { webviewOptions: { retainContextWhenHidden: true } }),
      ...[server, this.sessions, overview, approvals, review, annotations].map((source) => source.onDidChange(update)),
      server.onDidChange(() => {
        if (server.isRunning) this.view.connect();
      }),
      tasks.onDidChange((task) => {
        if (task) this.showOnCard(task);
        else update();
      }),
      this.sessions.onDidLoad(({ id }) => {
        // The server may have told of a task before the card of its call was replayed.
        for (const task of tasks.running) if (task.sessionId === id) this.showOnCard(task);
        void review.refresh();
      }),
      this.sessions.onDidClose((sessionId) => {
        approvals.forget(sessionId);
        void review.refresh();
      }),
      vscode.window.onDidChangeActiveTextEditor(update),
      vscode.window.onDidChangeTextEditorSelection(update),
    );
  }

  /** The name of a chat for what is said about it outside of it. The shown chat needs none while it works alone. */
  ownerOf(sessionId: string): string | undefined {
    const { shown, busy } = this.sessions;
    const isAlone = sessionId === shown?.id && busy.every(({ id }) => id === sessionId);
    return isAlone ? undefined : this.parts.overview.nameOf(sessionId);
  }

  /** Shows a chat that is open, or that is among the latest. */
  async turnTo(sessionId: string): Promise<void> {
    const cwd = (this.sessions.get(sessionId) ?? this.parts.overview.rowOf(sessionId))?.cwd;
    if (cwd === undefined) throw new Error("That chat is not among the latest. The history has them all.");
    await this.sessions.resume(sessionId, cwd);
  }

  /** Opens the view at the end of a chat, which by default is the shown one. */
  async openChat(sessionId?: string): Promise<void> {
    if (sessionId !== undefined) await this.turnTo(sessionId);
    await this.view.focus("showEnd");
  }

  /** Goes on with the shown chat's interrupted turn. */
  async continue(): Promise<void> {
    const session = await this.sessions.current();
    if (session.isBusy) return;
    if (!session.isInterrupted) throw new Error("This chat's last turn was not interrupted.");
    await Promise.all([this.outbox.sendCommand("/continue"), this.openChat()]);
  }

  async detach(): Promise<void> {
    await Promise.all([this.outbox.sendCommand("/detach"), this.openChat()]);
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
    const name = nameWithin(cwd, file.fsPath) ?? file.fsPath;
    const isSelected = editor?.document.uri.toString() === file.toString() && !editor.selection.isEmpty;
    const lines = isSelected ? `:${linesOf(editor.selection)}` : "";
    await this.view.focus();
    this.view.post({ type: "insert", text: `@${/\s/.test(name) ? `"${name}"` : name}${lines} ` });
  }

  private showOnCard(task: Task): void {
    const ending = task.exitCode === null ? "stopped" : `exit code ${task.exitCode}`;
    const taskId = isAlive(task) ? task.taskId : undefined;
    const outcome = task.background && { gist: isAlive(task) ? IN_BACKGROUND : ending };
    this.sessions.change(task.sessionId, (session) => {
      session.changeCall(task.toolCallId, { taskId, ...outcome });
    });
  }

  private reviewOf(sessionId: string): ChatReview {
    const { overview, review } = this.parts;
    const files = review.filesOf(sessionId);
    const hunks = files.flatMap((file) => file.hunks);
    const proposed = hunks.filter(({ kind }) => kind === "proposed").length;
    return {
      sessionId,
      owner: sessionId === this.sessions.shown?.id ? undefined : overview.nameOf(sessionId),
      files: files.map(({ uri, hunks }) => {
        return { path: uri.fsPath, name: vscode.workspace.asRelativePath(uri), size: size(hunks), fate: fate(hunks) };
      }),
      proposed,
      applied: hunks.length - proposed,
      lastRun: review.lastRuns.find((run) => run.sessionId === sessionId),
    };
  }

  private state(): ChatState {
    const { server, overview, approvals, review, annotations, tasks } = this.parts;
    const { shown, problem, commands } = this.sessions;
    const isShown = ({ sessionId }: { sessionId: string }) => sessionId === shown?.id;
    const waitingIds = new Set(approvals.waiting.filter((one) => !isShown(one)).map(({ sessionId }) => sessionId));
    const reviews = review.sessionIds.map((sessionId) => this.reviewOf(sessionId));
    const editor = activeEditor();
    const isInFolder = shown && editor && nameWithin(shown.cwd, editor.document.uri.fsPath) !== undefined;
    const lines = editor?.selection.isEmpty === false ? `:${linesOf(editor.selection)}` : "";
    const retry = { title: "Try Again", button: "restart" as const };
    return {
      obstacle: server.obstacle ?? (problem === undefined ? undefined : { message: problem, cure: retry }),
      sessionId: shown?.id,
      folder: shown && folders().length > 1 ? basename(shown.cwd) : undefined,
      isBusy: shown?.isBusy ?? false,
      isInterrupted: shown?.isInterrupted ?? false,
      needsKey: shown?.needsKey ?? false,
      options: Object.fromEntries(shown?.options.map(({ id, currentValue }) => [id, String(currentValue)]) ?? []),
      usage: shown?.usage,
      plan: shown?.plan ?? [],
      queue: shown?.queue.filter(({ held }) => !held) ?? [],
      approvals: [
        ...approvals.waiting.filter(isShown).map((one) => one.shown),
        ...(this.rewinding.question ? [this.rewinding.question] : []),
      ],
      waitingChats: [...waitingIds].map((sessionId) => ({ sessionId, name: overview.nameOf(sessionId) })),
      commands,
      reviews: reviews.sort((a, b) => Number(isShown(b)) - Number(isShown(a))),
      comments: annotations.comments.filter(isShown).map(waitingComment),
      findingCount: annotations.findings.length,
      runningTasks: tasks.running.filter((task) => task.background && isShown(task)).length,
      activeFile: editor && isInFolder ? basename(editor.document.fileName) + lines : undefined,
    };
  }

  private async carryOut(request: Request): Promise<unknown> {
    const { server, approvals, annotations, comments, decisions, tasks } = this.parts;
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
      case "openChat":
        return this.openChat(request.sessionId);
      case "decideAll":
        return decisions.all(request.verb, request.sessionId);
      case "sendComments":
        return comments.send(this.sessions.shown?.id);
      case "removeComment":
        return annotations.remove([request]);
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
    const sessionId = this.boxes.shownId;
    const answering = this.rewinding.answer(optionId);
    this.view.update();
    const text = await answering;
    if (text !== undefined) this.boxes.giveBack(sessionId, { text, images: [] });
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
    const sessionId = this.boxes.shownId;
    return run()?.catch((error: unknown) => {
      this.boxes.giveBack(sessionId, draft, messageOf(error));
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

function waitingComment({ id, uri, range, text }: Annotation): WaitingComment {
  const path = vscode.Uri.parse(uri).fsPath;
  return { id, path, place: `${basename(path)}:${linesOf(toRange(range))}`, line: range.start.line + 1, text };
}
