// The sessions that are open, and which of them the chat shows.

import * as vscode from "vscode";

import { activeEditor } from "../documents";
import type { Memory, SessionPlace } from "../memory";
import { isSamePath } from "../paths";
import { folders, type Server } from "../server";
import { messageOf, showError } from "../words";
import type { Boxes } from "./boxes";
import { isAtWork, type Overview } from "./overview";
import type { SlashCommand } from "./state";
import { Transcript } from "./transcript";

const NOT_FOUND = -32002;

export class Sessions {
  /** It stays after a crash, until its session is back. */
  shown: Transcript | undefined;
  commands: SlashCommand[] = [];
  /** Why none could be opened, such as a fault in the settings. */
  problem: string | undefined;

  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  private readonly loaded = new vscode.EventEmitter<Transcript>();
  readonly onDidLoad = this.loaded.event;
  private readonly closed = new vscode.EventEmitter<string>();
  /** The session with this id was deleted, or closed from elsewhere. */
  readonly onDidClose = this.closed.event;
  private readonly restored = new vscode.EventEmitter<void>();
  /** The server has started, and the sessions from before are open again. */
  readonly onDidRestore = this.restored.event;
  private isRestored = false;
  private readonly open = new Map<string, Transcript>();
  /** Changes of session are made one at a time. */
  private turning: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly server: Server,
    private readonly memory: Memory,
    private readonly overview: Overview,
    private readonly boxes: Boxes,
    /** Whether closing it would take away a hunk, a task or a question. */
    private readonly hasWork: (sessionId: string) => boolean,
  ) {
    server.on("session/update", ({ sessionId, update }) => {
      if (update.sessionUpdate === "available_commands_update") {
        this.commands = update.availableCommands.map(({ name, description, input }) => {
          return { name, description, hint: input?.hint ?? "" };
        });
      }
      this.change(sessionId, (session) => {
        session.take(update);
      });
    });
    server.on("_pillion/turn/started", ({ sessionId }) => {
      this.change(sessionId, (session) => Object.assign(session, { isBusy: true, needsKey: false }));
    });
    server.on("_pillion/turn/ended", (ended) => {
      this.change(ended.sessionId, (session) => {
        session.end(ended);
      });
    });
    server.on("_pillion/queue/changed", ({ sessionId, messages }) => {
      this.change(sessionId, (session) => (session.queue = messages));
    });
    server.on("_pillion/session/started", ({ sessionId, cwd, current, configOptions }) => {
      const session = Object.assign(new Transcript(sessionId, cwd), { options: configOptions });
      this.open.set(sessionId, session);
      this.rememberOpen();
      if (current) this.switchTo(session);
    });
    server.on("_pillion/session/closed", ({ sessionId }) => {
      // It is not opened again unasked, since it may be about to be deleted.
      this.open.get(sessionId)?.disconnect("This chat was closed from elsewhere.");
      this.drop(sessionId);
    });
    server.on("_pillion/rewind/done", ({ sessionId }) => {
      const session = this.open.get(sessionId);
      if (session) this.turn(() => this.reload(session)).catch(showError);
    });
    server.onDidChange(() => {
      if (server.isRunning) void this.turn(() => Promise.resolve());
    });
    server.onDidStop(() => {
      this.isRestored = false;
      this.open.clear();
      this.shown?.disconnect();
      this.changed.fire();
    });
  }

  get busy(): Transcript[] {
    return [...this.open.values()].filter((session) => session.isBusy);
  }

  get(sessionId: string): Transcript | undefined {
    return this.open.get(sessionId);
  }

  change(sessionId: string, change: (session: Transcript) => unknown): void {
    const session = this.open.get(sessionId);
    if (session) change(session);
    this.changed.fire();
  }

  /** The one that is shown, or else the last one of this workspace, or else a new one. */
  current(): Promise<Transcript> {
    return this.turn(async () => {
      if (this.shown && this.open.has(this.shown.id)) return this.shown;
      const last = this.memory.kept.session;
      try {
        if (!last || !isInWorkspace(last)) return this.show(await this.create());
        const session = await this.load(last).catch((error: unknown) => {
          // A session is stored only with its first prompt.
          if ((error as { code?: number }).code !== NOT_FOUND) throw error;
          return this.create(last.cwd);
        });
        return this.show(session);
      } catch (error) {
        this.problem = messageOf(error);
        this.changed.fire();
        throw error;
      }
    });
  }

  /** In the active file's folder, unless one is given. */
  start(cwd?: string): Promise<Transcript> {
    return this.turn(async () => this.switchTo(await this.create(cwd)));
  }

  resume(sessionId: string, cwd: string): Promise<Transcript> {
    return this.turn(async () => {
      const session = this.open.get(sessionId);
      if (!session) return this.switchTo(await this.load({ id: sessionId, cwd }));
      await this.makeCurrent(session);
      return this.switchTo(session);
    });
  }

  /** After a change of keys or settings, which may bring another model. */
  async renew(): Promise<void> {
    const { id, cwd } = await this.current();
    const { configOptions } = await this.server.request("session/resume", { sessionId: id, cwd });
    this.change(id, (session) => Object.assign(session, { options: configOptions ?? [], needsKey: false }));
  }

  async fork(sessionId: string, cwd: string, turn?: number): Promise<void> {
    const fork = await this.server.request("_pillion/session/fork", { sessionId, turn });
    this.boxes.inherit(fork.sessionId, sessionId);
    await this.resume(fork.sessionId, cwd);
    await this.overview.refresh();
  }

  async rename(sessionId: string, title: string): Promise<void> {
    await this.server.request("_pillion/session/rename", { sessionId, title });
    await this.overview.refresh();
  }

  async delete(sessionId: string): Promise<void> {
    await this.server.request("session/delete", { sessionId });
    this.drop(sessionId);
    if (this.shown?.id === sessionId) await this.start(this.shown.cwd);
    this.boxes.forget(sessionId);
    await this.overview.refresh();
  }

  private turn<Result>(work: () => Promise<Result>): Promise<Result> {
    const done = this.turning.then(() => this.restore()).then(work);
    this.turning = done.catch(() => undefined);
    return done;
  }

  /** Once after each start of the server, opens the sessions that were open and those that are at work. */
  private async restore(): Promise<void> {
    if (this.isRestored || !(await this.server.hasStarted())) return;
    this.isRestored = true;
    const { session: last, open } = this.memory.kept;
    await this.overview.refresh();
    const atWork = this.overview.rows.filter(isAtWork).map(({ sessionId, cwd }) => ({ id: sessionId, cwd }));
    // The server's current session is the one that was opened last.
    const others = [...open, ...atWork.reverse()].filter(({ id }) => id !== last?.id);
    for (const place of [...others, ...(last ? [last] : [])].filter(isInWorkspace)) {
      if (this.open.has(place.id)) continue;
      // A chat that fails here says why once the user turns to it.
      await this.load(place).catch((error: unknown) => {
        this.server.log.info(`Cannot open the session ${place.id} again: ${messageOf(error)}`);
      });
    }
    if (!this.server.isRunning) return;
    const session = last ? this.open.get(last.id) : this.busy.at(-1);
    if (session) this.show(session);
    this.rememberOpen();
    this.restored.fire();
  }

  private async create(folder?: string): Promise<Transcript> {
    const file = activeEditor()?.document.uri;
    const cwd = folder ?? ((file && vscode.workspace.getWorkspaceFolder(file)) ?? folders()[0])?.uri.fsPath ?? "";
    const { sessionId, configOptions } = await this.server.request("session/new", { cwd, mcpServers: [] });
    const session = Object.assign(new Transcript(sessionId, cwd), { options: configOptions ?? [] });
    this.open.set(sessionId, session);
    this.boxes.inherit(sessionId, this.boxes.shownId);
    return session;
  }

  private async load({ id, cwd }: SessionPlace): Promise<Transcript> {
    const session = Object.assign(new Transcript(id, cwd), { isLoading: true });
    this.open.set(id, session);
    try {
      const loaded = await this.server.request("session/load", { sessionId: id, cwd, mcpServers: [] });
      session.options = loaded.configOptions ?? [];
    } catch (error) {
      this.open.delete(id);
      throw error;
    }
    session.isLoading = false;
    this.loaded.fire(session);
    return session;
  }

  /** Replays a session whose conversation has gone back. */
  private async reload(outdated: Transcript): Promise<void> {
    const session = await this.load(outdated);
    if (this.shown?.id === session.id) this.show(session);
    else if (this.shown && this.open.has(this.shown.id)) await this.makeCurrent(this.shown);
  }

  /** Makes an open session the one that code actions prompt. */
  private async makeCurrent({ id, cwd }: SessionPlace): Promise<void> {
    await this.server.request("session/resume", { sessionId: id, cwd });
  }

  /** Shows a session at the user's wish, and closes the others that have nothing going on. */
  private switchTo(session: Transcript): Transcript {
    this.show(session);
    for (const { id, isBusy, queue } of this.open.values()) {
      if (id === session.id || isBusy || queue.length > 0 || this.hasWork(id)) continue;
      this.open.delete(id);
      this.server.request("session/close", { sessionId: id }).catch(() => undefined);
    }
    this.rememberOpen();
    this.changed.fire();
    return session;
  }

  private show(session: Transcript): Transcript {
    const canReturn = this.open.get(this.boxes.shownId)?.isStored ?? false;
    this.boxes.turnTo({ id: session.id, cwd: session.cwd }, !canReturn);
    this.shown = session;
    this.problem = undefined;
    this.changed.fire();
    return session;
  }

  private drop(sessionId: string): void {
    this.open.delete(sessionId);
    this.closed.fire(sessionId);
    this.changed.fire();
  }

  private rememberOpen(): void {
    this.memory.keep({ open: [...this.open.values()].map(({ id, cwd }) => ({ id, cwd })) });
  }
}

function isInWorkspace({ cwd }: SessionPlace): boolean {
  return folders().some((folder) => isSamePath(folder.uri.fsPath, cwd));
}
