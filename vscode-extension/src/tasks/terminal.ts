// A task's terminal. The process is the server's; this only draws its output and sends the keys.

import { stripVTControlCharacters } from "node:util";
import * as vscode from "vscode";

import type { Task } from "../protocol";
import type { Server } from "../server";
import { messageOf } from "../words";

/** In characters, well under the server's 64 KiB. */
const MOST_AT_ONCE = 8000;

export class TaskTerminal implements vscode.Pseudoterminal {
  private readonly written = new vscode.EventEmitter<string>();
  readonly onDidWrite = this.written.event;
  private readonly closed = new vscode.EventEmitter<number>();
  readonly onDidClose = this.closed.event;
  hasEnded = false;
  /** VS Code has closed the terminal while its command ran, and has not yet said why. */
  private isClosing = false;
  /** Without a terminal of its own, the command gets whole lines. */
  private line: string[] = [];
  private sending: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly server: Server,
    public task: Task,
    /** VS Code keeps a task's terminal open after its end, but closes any other along with its output. */
    private readonly options: { waitsForKey: boolean },
  ) {}

  open(dimensions: vscode.TerminalDimensions | undefined): void {
    if (dimensions) this.setDimensions(dimensions);
    this.server.request("_pillion/task/follow", { taskId: this.task.taskId }).catch((error: unknown) => {
      this.say(messageOf(error));
      this.end(1);
    });
  }

  close(): void {
    this.isClosing = !this.hasEnded;
    this.hasEnded = true;
  }

  /** Stops the command if its terminal has been closed. */
  stopIfClosed(): void {
    if (this.isClosing) this.send(() => this.server.request("_pillion/task/stop", { taskId: this.task.taskId }));
    this.isClosing = false;
  }

  setDimensions({ columns, rows }: vscode.TerminalDimensions): void {
    if (!this.task.tty) return;
    // It fails only once the command has ended.
    this.server.request("_pillion/task/resize", { taskId: this.task.taskId, columns, rows }).catch(() => undefined);
  }

  handleInput(data: string): void {
    const { taskId, tty, takesInput } = this.task;
    if (this.hasEnded) {
      // Escape sequences are the terminal's own reports, such as of a change of focus.
      if (!data.startsWith("\x1b")) this.closed.fire(0);
      return;
    }
    if (tty && takesInput) {
      this.write(data);
      return;
    }
    for (const key of stripVTControlCharacters(data)) {
      if (key === "\x03") {
        this.written.fire("^C\r\n");
        this.send(() => this.server.request("_pillion/task/stop", { taskId }));
      } else if (!takesInput) {
        if (key === "\r") this.say("This task takes no input. Ctrl+C stops it.");
      } else if (key === "\x04") {
        this.write(this.line.splice(0).join(""));
        this.send(() => this.server.request("_pillion/task/close_stdin", { taskId }));
      } else if (key === "\r") {
        this.written.fire("\r\n");
        this.write(`${this.line.splice(0).join("")}\n`);
      } else if (key === "\x7f") {
        if (this.line.pop()) this.written.fire("\b \b");
      } else if (key >= " " || key === "\t") {
        this.line.push(key);
        this.written.fire(key);
      }
    }
  }

  show(data: string, skippedBytes: number): void {
    if (skippedBytes > 0) this.say(`${skippedBytes} bytes are left out.`);
    this.written.fire(this.task.tty ? data : data.replaceAll("\n", "\r\n"));
  }

  end(code: number): void {
    if (this.hasEnded) return;
    this.hasEnded = true;
    if (!this.options.waitsForKey) this.closed.fire(code);
    else this.say(`The task has ended${code === 0 ? "" : ` with exit code ${code}`}. Press a key to close this.`);
  }

  say(text: string): void {
    this.written.fire(`\x1b[2m[${stripVTControlCharacters(text)}]\x1b[0m\r\n`);
  }

  private write(text: string): void {
    for (const [data] of text.matchAll(new RegExp(`.{1,${MOST_AT_ONCE}}`, "gsu"))) {
      this.send(() => this.server.request("_pillion/task/write", { taskId: this.task.taskId, data }));
    }
  }

  /** One at a time, so that the keys keep their order. */
  private send(request: () => Promise<unknown>): void {
    this.sending = this.sending.then(request).catch((error: unknown) => {
      this.say(messageOf(error));
    });
  }
}
