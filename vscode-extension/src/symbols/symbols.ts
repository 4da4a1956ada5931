// Passes the server's questions about symbols on to the editor's language features.

import * as vscode from "vscode";

import { openDocument } from "../documents";
import type { SymbolAnswer, SymbolsResult } from "../protocol";
import type { Server } from "../server";
import { messageOf } from "../words";
import { whileLoaded } from "./loading";
import { ask, hasOutline } from "./providers";

/** How long a language's extension may take to start, from the first document in that language. */
const STARTING_MS = 15_000;
/** How long a language server may take to hear that a closed file has changed. */
const WATCHING_MS = 10_000;

export function answerSymbols(server: Server): vscode.Disposable {
  /** When the first document in each language was opened. */
  const firstOpenings = new Map<string, number>();
  const noteOpening = ({ languageId }: vscode.TextDocument) => {
    if (!firstOpenings.has(languageId)) firstOpenings.set(languageId, Date.now());
  };
  const isStarting = (uri: vscode.Uri) => {
    const language = openDocument(uri)?.languageId ?? "";
    return Date.now() - (firstOpenings.get(language) ?? 0) < STARTING_MS && hasExtension(language);
  };
  vscode.workspace.textDocuments.forEach(noteOpening);

  server.answer("_pillion/symbols", async ({ question, closed }) => {
    const uris = closed.map((file) => vscode.Uri.parse(file.uri));
    const uri = question.kind === "search" ? undefined : vscode.Uri.parse(question.uri);
    // The first is the question's own file, if that is closed. TypeScript searches only the projects of loaded files.
    const isNeeded = await Promise.all(uris.map(async (one, index) => index === 0 || (await isJustWritten(one))));
    const needed = uris.filter((_, index) => isNeeded[index]);
    return whileLoaded(needed, async (): Promise<SymbolsResult> => {
      const isServed = !uri || (await hasOutline(uri));
      if (!isServed && isStarting(uri)) return { answers: [], isBusy: true };
      const answer = await ask(question).catch((error: unknown) => ({ error: messageOf(error) }));
      return { answers: isServed || hasContent(answer) ? [answer] : [] };
    });
  });
  return vscode.workspace.onDidOpenTextDocument(noteOpening);
}

function hasExtension(language: string): boolean {
  return vscode.extensions.all.some(({ packageJSON }) =>
    (packageJSON as { activationEvents?: string[] }).activationEvents?.includes(`onLanguage:${language}`),
  );
}

function hasContent({ places, text, changesFiles }: SymbolAnswer): boolean {
  return Boolean(places?.length) || Boolean(text) || changesFiles === true;
}

async function isJustWritten(uri: vscode.Uri): Promise<boolean> {
  const stat = await vscode.workspace.fs.stat(uri).then(undefined, () => undefined);
  return stat !== undefined && Date.now() - stat.mtime < WATCHING_MS;
}
