// Tells the user how a turn has ended while its chat was out of sight.

import * as vscode from "vscode";

import type { Server } from "../server";
import { showError, tell, unlinked, withOwner } from "../words";
import type { Chat } from "./chat";
import type { Overview } from "./overview";

export function reportEndings(server: Server, chat: Chat, overview: Overview): void {
  const reportFailure = async (sessionId: string, message: string) => {
    // The title of a chat whose first turn fails at once may not be listed yet.
    await overview.refresh();
    const text = unlinked(withOwner(chat.ownerOf(sessionId), message));
    if (await vscode.window.showErrorMessage(text, "Open Chat")) await chat.openChat(sessionId);
  };

  server.on("_pillion/turn/ended", ({ sessionId, status, message }) => {
    const session = chat.sessions.get(sessionId);
    const isShown = session === chat.sessions.shown;
    if (!session || session.isLoading || (isShown && chat.view.isVisible)) return;
    // The user knows of a stop, and the status bar counts the interrupted chats.
    if (status === "cancelled" || status === "interrupted") return;
    if (message) reportFailure(sessionId, message).catch(showError);
    else if (!isShown && session.queue.length === 0) tell(`${overview.nameOf(sessionId)} is done.`);
  });
}
