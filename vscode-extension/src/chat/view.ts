// The chat in the sidebar: keeps its page up to date, and passes on what the page asks for.

import * as vscode from "vscode";

import type { Memory } from "../memory";
import { showError } from "../words";
import type { Boxes } from "./boxes";
import { loadPage } from "./page";
import type { Sessions } from "./sessions";
import type { ChatState, FromPage, Item, ToPage } from "./state";
import type { Transcript } from "./transcript";

export const VIEW = "pillion.chatView";
/** What comes within this time after an update goes to the page as one. */
const PACE_MS = 25;

export type Request = Exclude<FromPage, { type: "ready" | "box" | "anchor" }>;

export class ChatView implements vscode.WebviewViewProvider {
  private view: vscode.WebviewView | undefined;
  private isReady = false;
  /** For when the page is ready. */
  private held: ToPage[] = [];
  private sent: { session: Transcript | undefined; state: string } | undefined;
  private pause: NodeJS.Timeout | undefined;
  private isDue = false;

  constructor(
    private readonly extension: vscode.Uri,
    private readonly sessions: Sessions,
    private readonly memory: Memory,
    private readonly boxes: Boxes,
    private readonly state: () => ChatState,
    private readonly carryOut: (request: Request) => Promise<unknown>,
  ) {
    boxes.onDidChange((message) => {
      // A page that is not ready gets the box as it is by then.
      if (this.isReady) this.post(message);
      const isInSight = this.isVisible && message.sessionId === boxes.shownId;
      if (message.type === "restore" && message.error !== undefined && !isInSight) showError(message.error);
    });
  }

  get isVisible(): boolean {
    return this.view?.visible ?? false;
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    this.view = view;
    loadPage(view.webview, this.extension);
    view.webview.onDidReceiveMessage((message: FromPage) => {
      this.receive(message);
    });
    view.onDidDispose(() => {
      this.view = undefined;
      this.isReady = false;
    });
    this.connect();
  }

  /** Opens a session, if there is a chat to show it in. A failure shows there. */
  connect(): void {
    if (this.view) this.sessions.current().catch(() => undefined);
  }

  async focus(...also: "showEnd"[]): Promise<void> {
    await vscode.commands.executeCommand(`${VIEW}.focus`);
    for (const type of ["focus" as const, ...also]) this.post({ type });
  }

  /** Without taking the focus. */
  async reveal(): Promise<void> {
    if (!this.isVisible) await vscode.commands.executeCommand(`${VIEW}.focus`, { preserveFocus: true });
  }

  post(message: ToPage): void {
    if (this.isReady) void this.view?.webview.postMessage(message);
    else this.held.push(message);
  }

  /** A lone change goes at once, and a burst is merged. */
  update(): void {
    this.isDue = true;
    if (this.pause || !this.view) return;
    this.flush(this.view);
    this.pause = setTimeout(() => {
      this.pause = undefined;
      if (this.isDue) this.update();
    }, PACE_MS);
  }

  private flush(view: vscode.WebviewView): void {
    this.isDue = false;
    if (!this.isReady) return;
    const [session, state] = [this.sessions.shown, this.state()];
    const [reset, stateText] = [!this.sent || this.sent.session !== session, JSON.stringify(state)];
    const all = session?.items ?? [];
    const indices = reset ? all.keys() : (session?.unseen ?? []);
    const items = [...indices].flatMap((index): [number, Item][] => (all[index] ? [[index, all[index]]] : []));
    const isNew = stateText !== this.sent?.state;
    session?.unseen.clear();
    this.sent = { session, state: stateText };
    if (reset || isNew || items.length > 0) {
      this.post({ type: "update", state: isNew ? state : undefined, reset, items });
    }
    const waiting = state.approvals.length + state.waitingChats.length;
    if (isNew) view.badge = { value: waiting, tooltip: waiting > 0 ? "Pillion waits for your answer" : "" };
  }

  private receive(message: FromPage): void {
    const sessionId = this.boxes.shownId;
    switch (message.type) {
      case "ready":
        this.isReady = true;
        this.sent = undefined;
        this.post({ type: "start", sessionId, box: this.boxes.of(sessionId), anchor: this.memory.kept.anchor });
        this.update();
        for (const held of this.held.splice(0)) this.post(held);
        break;
      case "box":
        this.boxes.edit(message.sessionId, message.change);
        break;
      case "anchor":
        this.memory.keep({ anchor: message.anchor });
        break;
      default:
        this.carryOut(message).catch(showError);
    }
  }
}
