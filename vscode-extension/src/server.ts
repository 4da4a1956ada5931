// The `pillion lsp` process: finds it, starts it, starts it again, and carries the typed methods.

import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";

import type { Obstacle } from "./chat/state";
import { findProgram } from "./program";
import type {
  ExperimentalClientCapabilities,
  ExperimentalServerCapabilities,
  NotificationsFromServer,
  NotificationsToServer,
  Requests,
  RequestsFromServer,
  Sent,
} from "./protocol";
import { messageOf, showError, unlinked } from "./words";

/** After this many crashes within the period, it waits for the user. */
const MOST_CRASHES = 5;
const CRASH_PERIOD_MS = 180_000;

export function folders(): readonly vscode.WorkspaceFolder[] {
  return vscode.workspace.workspaceFolders?.filter((folder) => folder.uri.scheme === "file") ?? [];
}

/** Whether a request failed because the connection ended, so that the server may well have acted on it. */
export function isDisconnection(error: unknown): boolean {
  return error instanceof lsp.ResponseError && error.code === lsp.ErrorCodes.PendingResponseRejected;
}

export class Server implements vscode.Disposable {
  /** Whoever wants a say in an LSP feature adds to this before the start. */
  readonly middleware: lsp.Middleware = {};
  readonly log = vscode.window.createOutputChannel("Pillion", { log: true });
  obstacle: Obstacle | undefined;

  private readonly changed = new vscode.EventEmitter<void>();
  /** It has started or stopped, or has another obstacle. */
  readonly onDidChange = this.changed.event;
  private readonly stopped = new vscode.EventEmitter<void>();
  /** The connection has ended. The sessions may go on in the host, and must be loaded anew. */
  readonly onDidStop = this.stopped.event;

  private client: lsp.LanguageClient | undefined;
  /** The clients that have been stopped. A running turn still sends them messages until their process ends. */
  private readonly retired = new WeakSet<lsp.LanguageClient>();
  private starting: Promise<void> = Promise.resolve();
  private crashes: number[] = [];
  private readonly preparations: ((request: Server["request"]) => Promise<unknown>)[] = [];
  private readonly listeners = new Map<string, ((params: never) => void)[]>();
  private readonly answerers = new Map<string, (params: never) => unknown>();

  constructor(private readonly context: vscode.ExtensionContext) {}

  get isRunning(): boolean {
    return this.client?.isRunning() ?? false;
  }

  /** It throws if there is none. */
  get program(): string {
    const setting = vscode.workspace.getConfiguration("pillion").get("path", "");
    return findProgram(setting, this.context.extensionPath, folders()[0]?.uri.fsPath ?? "");
  }

  /** Waits for a start that is under way, and resolves to whether the server runs. */
  async hasStarted(): Promise<boolean> {
    await this.starting;
    return this.isRunning;
  }

  /** `step` runs after each start. Other requests wait for it, so it is given its own way to send one. */
  prepare(step: (request: Server["request"]) => Promise<unknown>): void {
    this.preparations.push(step);
  }

  on<M extends keyof NotificationsFromServer>(method: M, listener: (params: NotificationsFromServer[M]) => void): void {
    this.listeners.set(method, [...(this.listeners.get(method) ?? []), listener]);
  }

  answer<M extends keyof RequestsFromServer>(
    method: M,
    answerer: (params: RequestsFromServer[M][0]) => Promise<RequestsFromServer[M][1]>,
  ): void {
    this.answerers.set(method, answerer);
  }

  async request<M extends keyof Requests>(method: M, params: Sent<Requests[M][0]>): Promise<Requests[M][1]> {
    await this.starting;
    if (!this.client?.isRunning()) throw new Error(this.obstacle?.message ?? "Pillion is not running.");
    return this.client.sendRequest(method, params);
  }

  notify<M extends keyof NotificationsToServer>(method: M, params: Sent<NotificationsToServer[M]>): void {
    // It fails only if the process has just gone, which is told elsewhere.
    if (this.client?.isRunning()) this.client.sendNotification(method, params).catch(() => undefined);
  }

  restart(): Promise<void> {
    this.starting = this.starting.then(async () => {
      await this.stop();
      this.obstacle = await this.start();
      this.changed.fire();
    });
    return this.starting;
  }

  async stop(): Promise<void> {
    const client = this.client;
    if (!client) return;
    this.client = undefined;
    this.retired.add(client);
    this.stopped.fire();
    // The server takes up to three seconds to close the sessions that are idle.
    await client.dispose(4000).catch(() => undefined);
  }

  dispose(): void {
    this.log.dispose();
  }

  private async start(): Promise<Obstacle | undefined> {
    const [folder] = folders();
    if (!folder) {
      return { message: "Pillion works in a folder.", cure: { title: "Open Folder", button: "openFolder" } };
    }
    if (!vscode.workspace.isTrusted) {
      const message = "Pillion reads and runs this workspace's code, so it starts once you trust it.";
      return { message, cure: { title: "Manage Workspace Trust", button: "trustWorkspace" } };
    }
    try {
      const client = this.createClient(folder);
      await client.start();
      const offered = client.initializeResult?.capabilities.experimental as
        Partial<ExperimentalServerCapabilities> | undefined;
      this.client = client;
      if (!offered?.pillion) throw new Error("It is not Pillion");
      for (const step of this.preparations) await step((method, params) => client.sendRequest(method, params));
      return undefined;
    } catch (error) {
      await this.stop();
      const cause = messageOf(error).replace(/\.$/, "");
      const message = `Cannot start Pillion. ${cause}. The setting pillion.path can name another program.`;
      return { message, cure: { title: "Try Again", button: "restart" } };
    }
  }

  private createClient(folder: vscode.WorkspaceFolder): lsp.LanguageClient {
    const program = { command: this.program, args: ["lsp"], options: { cwd: folder.uri.fsPath } };
    const client = new QuietClient("pillion", "Pillion", program, {
      documentSelector: [{ scheme: "file" }],
      outputChannel: this.log,
      middleware: this.middleware,
      initializationFailedHandler: () => false,
      errorHandler: {
        error: () => ({ action: lsp.ErrorAction.Continue, handled: true }),
        closed: () => {
          if (this.client === client) setImmediate(() => void this.recover());
          return { action: lsp.CloseAction.DoNotRestart, handled: true };
        },
      },
    });
    client.registerFeature({
      fillClientCapabilities: (capabilities) =>
        (capabilities.experimental = { pillion: { symbols: true } } satisfies ExperimentalClientCapabilities),
      initialize: () => undefined,
      getState: () => ({ kind: "static" }),
      clear: () => undefined,
    });
    // A message may quote the model.
    client.onNotification(lsp.ShowMessageNotification.type, ({ type, message }) => {
      if (type === lsp.MessageType.Error) showError(message);
      else void vscode.window.showInformationMessage(unlinked(message));
    });
    for (const [method, listeners] of this.listeners) {
      client.onNotification(method, (params: unknown) => {
        if (this.retired.has(client)) return;
        for (const listener of listeners) listener(params as never);
      });
    }
    for (const [method, answerer] of this.answerers) {
      client.onRequest(method, (params: unknown) => {
        // An error would deny a question, which is to wait for the next connection instead.
        return this.retired.has(client) ? new Promise(() => undefined) : answerer(params as never);
      });
    }
    return client;
  }

  private async recover(): Promise<void> {
    const now = Date.now();
    this.crashes = [...this.crashes.filter((time) => now - time < CRASH_PERIOD_MS), now];
    if (this.crashes.length < MOST_CRASHES) return this.restart();
    this.crashes = [];
    await this.stop();
    const message = "Pillion keeps stopping. Its output channel may say why. Your conversation is kept.";
    this.obstacle = { message, cure: { title: "Start Again", button: "restart" } };
    this.changed.fire();
  }
}

/** Logs its failures and shows none, since the chat and the status bar do. */
class QuietClient extends lsp.LanguageClient {
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }
}
