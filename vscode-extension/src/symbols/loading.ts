// Loads closed files for the time of one question, with no editor.
//
// `openTextDocument` would keep a file loaded for minutes. An edit would then make it dirty, and so open a tab.

import * as vscode from "vscode";

import { openDocument } from "../documents";

/** How long VS Code may take to let go of a document. */
const CLOSING_MS = 1000;

/** VS Code loads a file while it waits for its providers. So one of ours keeps it waiting until `work` is done. */
export async function whileLoaded<T>(uris: vscode.Uri[], work: () => Promise<T>): Promise<T> {
  const closed = uris.filter((uri) => !openDocument(uri));
  if (closed.length === 0) return work();
  let release: (value: undefined) => void = () => undefined;
  const released = new Promise<undefined>((resolve) => (release = resolve));
  const onLoaded = new Map<string, (value: undefined) => void>();
  const provider = vscode.languages.registerDeclarationProvider(
    { scheme: "file" },
    { provideDeclaration: ({ uri }) => holdIfLoading(uri.toString()) },
  );
  function holdIfLoading(uri: string) {
    const tell = onLoaded.get(uri);
    tell?.(undefined);
    return onLoaded.delete(uri) ? released : undefined;
  }
  const load = (uri: vscode.Uri) =>
    new Promise((resolve) => {
      onLoaded.set(uri.toString(), resolve);
      const start = new vscode.Position(0, 0);
      vscode.commands.executeCommand("vscode.executeDeclarationProvider", uri, start).then(resolve, resolve);
    });
  try {
    await Promise.all(closed.map(load));
    return await work();
  } finally {
    const hasScript = closed.some((uri) => /^(type|java)script/.test(openDocument(uri)?.languageId ?? ""));
    release(undefined);
    provider.dispose();
    // An edit that follows must not be sent to a document that is about to close.
    await untilClosed(closed);
    if (hasScript) await sendClosingsToTypeScript();
  }
}

/**
 * VS Code tells TypeScript of a closed file only with the next question. Until then TypeScript does not watch that
 * file, and would never learn of an edit on disk. A search is the one question that needs no loaded file.
 */
async function sendClosingsToTypeScript(): Promise<void> {
  const search = vscode.commands.executeCommand("vscode.executeWorkspaceSymbolProvider", "noSymbolHasThisName");
  await search.then(undefined, () => undefined);
}

async function untilClosed(uris: vscode.Uri[]): Promise<void> {
  const areClosed = () => uris.every((uri) => !openDocument(uri));
  if (areClosed()) return;
  let watching: vscode.Disposable | undefined;
  await new Promise<void>((resolve) => {
    setTimeout(resolve, CLOSING_MS);
    watching = vscode.workspace.onDidCloseTextDocument(() => {
      if (areClosed()) resolve();
    });
  });
  watching?.dispose();
}
