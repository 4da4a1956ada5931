// Signing in with ChatGPT, and out. The server keeps the tokens, and the extension never sees them.

import * as vscode from "vscode";

import type { Server } from "./server";
import { messageOf, unlinked } from "./words";

const COPY: vscode.QuickInputButton = { iconPath: new vscode.ThemeIcon("copy"), tooltip: "Copy the Sign-in Link" };

/** Resolves to whether the user has signed in. */
export async function signIn(server: Server): Promise<boolean> {
  const { url, account } = await server.request("_pillion/chatgpt/begin", {});
  const box = showWaitingBox(server, url, account);
  try {
    // It resolves only when the user has answered VS Code's question about the link, which they need not do.
    void vscode.env.openExternal(vscode.Uri.parse(url));
    const { signedIn, message } = await server.request("_pillion/chatgpt/wait", {});
    if (signedIn) void vscode.window.showInformationMessage(unlinked(message));
    return signedIn;
  } finally {
    box.dispose();
  }
}

export async function signOut(server: Server): Promise<void> {
  const { message, isStillValid } = await server.request("_pillion/chatgpt/sign_out", {});
  if (isStillValid) void vscode.window.showWarningMessage(unlinked(message));
  else void vscode.window.showInformationMessage(unlinked(message));
}

/** The box takes the address from a browser on another machine. If the user closes it, the sign-in is cancelled. */
function showWaitingBox(server: Server, url: string, account: string | null): vscode.Disposable {
  const box = vscode.window.createInputBox();
  box.title = account ? `Continue with ChatGPT as ${account}` : "Continue with ChatGPT";
  box.prompt =
    "Finish signing in with your browser. If it ends on a page that does not load, paste that page's address here.";
  box.placeholder = "Waiting for the browser…";
  box.buttons = [COPY];
  box.ignoreFocusOut = true;
  box.busy = true;
  const listeners = [
    box.onDidTriggerButton(() => vscode.env.clipboard.writeText(url)),
    box.onDidChangeValue(() => (box.validationMessage = undefined)),
    box.onDidAccept(() =>
      server
        .request("_pillion/chatgpt/paste", { address: box.value })
        .catch((error: unknown) => (box.validationMessage = unlinked(messageOf(error)))),
    ),
    // It fails only if the server has gone, and the sign-in with it.
    box.onDidHide(() => server.request("_pillion/chatgpt/cancel", {}).catch(() => undefined)),
  ];
  box.show();
  return vscode.Disposable.from(...listeners, box);
}
