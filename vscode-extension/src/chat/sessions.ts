// The sessions that are open, and which of them the chat shows.

import * as vscode from "vscode";

import { activeEditor } from "../documents";
import type { Memory } from "../memory";
import { folders, type Server } from "../server";
import { messageOf, showError } from "../words";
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
  private readonly open = new Map<string, Transcript>();
  /** Changes of session are made one at a time. */
  private turning: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly server: Server,
    private readonly memory: Memory,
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
      if (current) this.show(session);
    });
    server.on("_pillion/rewind/done", ({ sessionId }) => {
      const session = this.open.get(sessionId);
      if (session !== this.shown) this.open.delete(sessionId);
      else if (session) this.turn(() => this.load(sessionId, session.cwd)).catch(showError);
    });
    server.onDidStop(() => {
      this.open.clear();
      if (this.shown) Object.assign(this.shown, { isBusy: false, queue: [] });
      this.changed.fire();
    });
  }

  get busy(): Transcript[] {
    return [...this.open.values()].filter((session) => session.isBusy);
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
        if (!last || !folders().some((folder) => folder.uri.fsPath === last.cwd)) return await this.create();
        return await this.load(last.id, last.cwd).catch((error: unknown) => {
          // A session is stored only with its first prompt.
          if ((error as { code?: number }).code !== NOT_FOUND) throw error;
          return this.create(last.cwd);
        });
      } catch (error) {
        this.problem = messageOf(error);
        this.changed.fire();
        throw error;
      }
    });
  }

  /** In the active file's folder, unless one is given. */
  start(cwd?: string): Promise<Transcript> {
    return this.turn(() => this.create(cwd));
  }

  resume(sessionId: string, cwd: string): Promise<Transcript> {
    return this.turn(async () => {
      const session = this.open.get(sessionId);
      if (!session) return this.load(sessionId, cwd);
      await this.server.request("session/resume", { sessionId, cwd: session.cwd });
      return this.show(session);
    });
  }

  /** After a change of keys or settings, which may bring another model. */
  async renew(): Promise<void> {
    const { id, cwd } = await this.current();
    const { configOptions } = await this.server.request("session/resume", { sessionId: id, cwd });
    this.change(id, (session) => Object.assign(session, { options: configOptions ?? [], needsKey: false }));
  }

  async fork(sessionId: string, cwd: string, turn?: number): Promise<void> {
    await this.resume((await this.server.request("_pillion/session/fork", { sessionId, turn })).sessionId, cwd);
  }

  async delete(sessionId: string): Promise<void> {
    await this.server.request("session/delete", { sessionId });
    this.open.delete(sessionId);
    if (this.shown?.id === sessionId) await this.start(this.shown.cwd);
  }

  private turn(work: () => Promise<Transcript>): Promise<Transcript> {
    const done = this.turning.then(work);
    this.turning = done.catch(() => undefined);
    return done;
  }

  private async create(folder?: string): Promise<Transcript> {
    const file = activeEditor()?.document.uri;
    const cwd = folder ?? ((file && vscode.workspace.getWorkspaceFolder(file)) ?? folders()[0])?.uri.fsPath ?? "";
    const { sessionId, configOptions } = await this.server.request("session/new", { cwd, mcpServers: [] });
    const session = Object.assign(new Transcript(sessionId, cwd), { options: configOptions ?? [] });
    this.open.set(sessionId, session);
    return this.show(session);
  }

  private async load(sessionId: string, cwd: string): Promise<Transcript> {
    const session = new Transcript(sessionId, cwd);
    this.open.set(sessionId, session);
    try {
      const loaded = await this.server.request("session/load", { sessionId, cwd, mcpServers: [] });
      session.options = loaded.configOptions ?? [];
    } catch (error) {
      this.open.delete(sessionId);
      throw error;
    }
    return this.show(session);
  }

  private show(session: Transcript): Transcript {
    this.shown = session;
    this.problem = undefined;
    this.memory.keep({ session: { id: session.id, cwd: session.cwd } });
    for (const { id, isBusy } of this.open.values()) {
      if (id === session.id || isBusy || this.hasWork(id)) continue;
      this.open.delete(id);
      this.server.request("session/close", { sessionId: id }).catch(() => undefined);
    }
    this.changed.fire();
    return session;
  }
}
