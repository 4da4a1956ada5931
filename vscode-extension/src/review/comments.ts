// The user's comments on hunks: asks for one, shows each below its lines, and sends them.

import { basename } from "node:path";
import * as vscode from "vscode";

import { setContext } from "../contextKeys";
import type { Annotation } from "../protocol";
import { fromRange, lastLine, linesOf } from "../ranges";
import type { Server } from "../server";
import { tell } from "../words";
import type { Annotations } from "./annotations";

export class Comments {
  private readonly controller = vscode.comments.createCommentController("pillion.comments", "Pillion Comments");
  /** By the id of the comment that each shows. */
  private readonly threads = new Map<number, vscode.CommentThread>();
  /** Words that could not be made a comment are offered again. */
  private unused = "";

  constructor(
    private readonly server: Server,
    private readonly annotations: Annotations,
  ) {}

  follow(): vscode.Disposable {
    return vscode.Disposable.from(
      this.controller,
      this.annotations.onDidChange(() => {
        this.draw();
      }),
    );
  }

  async add({ uri, range }: vscode.Location): Promise<void> {
    const text = await vscode.window.showInputBox({
      title: `Pillion: Comment on ${basename(uri.path)}:${linesOf(range)}`,
      prompt: "The change stays as it is. Your comments go with your next message.",
      value: this.unused,
      ignoreFocusOut: true,
    });
    if (text === undefined || text.trim() === "") return;
    this.unused = text;
    await this.server.request("_pillion/comments/add", { uri: uri.toString(), range: fromRange(range), text });
    this.unused = "";
  }

  async remove(thread: vscode.CommentThread): Promise<void> {
    const shown = [...this.threads].filter(([, its]) => its === thread);
    await this.annotations.remove(shown.map(([id]) => ({ id })));
  }

  /** Sends the comments of one chat, or else those of every chat. */
  async send(sessionId?: string): Promise<void> {
    const { sent } = await this.server.request("_pillion/comments/send", { sessionId });
    if (sent === 0) tell("No comment waits.");
  }

  private draw(): void {
    const { comments } = this.annotations;
    setContext("hasComments", comments.length > 0);
    for (const [id, thread] of this.threads) {
      const uri = comments.find((comment) => comment.id === id)?.uri;
      if (uri !== undefined && vscode.Uri.parse(uri).toString() === thread.uri.toString()) continue;
      thread.dispose();
      this.threads.delete(id);
    }
    for (const comment of comments) {
      const range = new vscode.Range(comment.range.start.line, 0, lastLine(comment.range), 0);
      const thread = this.threads.get(comment.id);
      if (!thread) this.threads.set(comment.id, this.open(comment, range));
      else if (!thread.range?.isEqual(range)) thread.range = range;
    }
  }

  private open({ uri, text }: Annotation, range: vscode.Range): vscode.CommentThread {
    // A body that is a string is shown as plain text.
    const comment = { body: text, mode: vscode.CommentMode.Preview, author: { name: "You" } };
    const thread = this.controller.createCommentThread(vscode.Uri.parse(uri), range, [comment]);
    thread.label = "Goes with your next message";
    thread.canReply = false;
    // An unresolved one would open the Comments panel.
    thread.state = vscode.CommentThreadState.Resolved;
    thread.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
    return thread;
  }
}
