// Passes the server's questions about symbols on to the editor's language features. It opens no editor.

import * as vscode from "vscode";

import { openDocument } from "./documents";
import type { ClosedFile, SymbolAnswer, SymbolPlace, SymbolQuestion, SymbolsResult } from "./protocol";
import { fromRange } from "./ranges";
import type { Server } from "./server";
import { messageOf } from "./words";

/** How long a language's extension may take to start, from the first document in that language. */
const STARTING_MS = 15_000;
/** How long a language server may take to hear that a closed file has changed. */
const WATCHING_MS = 10_000;
/** How long VS Code may take to let go of a document that it has loaded for one question. */
const CLOSING_MS = 500;

export function answerSymbols(server: Server): vscode.Disposable {
  /** When the first document in each language was opened. */
  const firstOpenings = new Map<string, number>();
  const noteOpening = ({ languageId }: vscode.TextDocument) => {
    if (!firstOpenings.has(languageId)) firstOpenings.set(languageId, Date.now());
  };
  const isStarting = (language: string) =>
    Date.now() - (firstOpenings.get(language) ?? 0) < STARTING_MS && hasExtension(language);
  vscode.workspace.textDocuments.forEach(noteOpening);

  server.answer("_pillion/symbols", async ({ question, closed }): Promise<SymbolsResult> => {
    const uri = question.kind === "search" ? undefined : vscode.Uri.parse(question.uri);
    const files = new Set(closed.map((file) => vscode.Uri.parse(file.uri).toString()));
    const loaded = new Set<vscode.TextDocument>();
    const watching = vscode.workspace.onDidOpenTextDocument((document) => {
      if (files.has(document.uri.toString())) loaded.add(document);
    });
    try {
      await Promise.all(closed.map(refreshIfJustWritten));
      const answer = await ask(question).catch((error: unknown) => ({ error: messageOf(error) }));
      const document = uri && (openDocument(uri) ?? [...loaded].find((one) => one.uri.toString() === uri.toString()));
      const isBusy = document !== undefined && isStarting(document.languageId);
      // VS Code does not say whether a language has a provider, but one that has none has no outline either.
      const isServed = !uri || hasContent(answer) || (await outlineOf(uri)) !== undefined;
      return { answers: isServed ? [answer] : [], isBusy: isBusy && !isServed };
    } finally {
      watching.dispose();
      // An edit that follows must not be sent to a document that is about to close.
      await untilClosed([...loaded]);
    }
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

function outlineOf(uri: vscode.Uri): Thenable<unknown> {
  return vscode.commands.executeCommand("vscode.executeDocumentSymbolProvider", uri).then(undefined, () => undefined);
}

/** Any question about a closed file opens and closes it for the language servers, which then read it anew. */
async function refreshIfJustWritten(file: ClosedFile): Promise<void> {
  const uri = vscode.Uri.parse(file.uri);
  const stat = await vscode.workspace.fs.stat(uri).then(undefined, () => undefined);
  if (stat && Date.now() - stat.mtime < WATCHING_MS) await outlineOf(uri);
}

async function untilClosed(documents: vscode.TextDocument[]): Promise<void> {
  const areClosed = () => documents.every(({ uri }) => !openDocument(uri));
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

async function ask(question: SymbolQuestion): Promise<SymbolAnswer> {
  if (question.kind === "search") {
    const command = "vscode.executeWorkspaceSymbolProvider";
    const symbols = await vscode.commands.executeCommand<vscode.SymbolInformation[]>(command, question.query);
    return { places: symbols.map(({ location, name }) => ({ ...placeOf(location), text: name })) };
  }
  const uri = vscode.Uri.parse(question.uri);
  const position = new vscode.Position(question.position.line, question.position.character);
  const run = <T>(provider: string, ...more: unknown[]) =>
    vscode.commands.executeCommand<T | undefined>(`vscode.execute${provider}Provider`, uri, position, ...more);
  // While a project loads, TypeScript answers most questions from the open files alone. This one waits for the load.
  await run("TypeDefinition");
  switch (question.kind) {
    case "definition":
    case "references": {
      const provider = question.kind === "definition" ? "Definition" : "Reference";
      return { places: (await run<(vscode.Location | vscode.LocationLink)[]>(provider))?.map(placeOf) ?? [] };
    }
    case "hover": {
      const hovers = (await run<{ contents: vscode.MarkdownString[] }[]>("Hover")) ?? [];
      return { text: hovers.flatMap(({ contents }) => contents.map(({ value }) => value)).join("\n") };
    }
    case "rename": {
      const edit = await run<vscode.WorkspaceEdit>("DocumentRename", question.newName);
      return edit ? answerOf(edit) : {};
    }
  }
}

function placeOf(found: vscode.Location | vscode.LocationLink): SymbolPlace {
  if ("uri" in found) return { uri: found.uri.toString(), range: fromRange(found.range) };
  return { uri: found.targetUri.toString(), range: fromRange(found.targetSelectionRange ?? found.targetRange) };
}

function answerOf(edit: vscode.WorkspaceEdit): SymbolAnswer {
  const places = edit
    .entries()
    .flatMap(([uri, edits]) =>
      edits.map(({ range, newText }) => ({ uri: uri.toString(), range: fromRange(range), text: newText })),
    );
  // The API lists only the edits of text. Operations on files show in nothing but this method.
  const all = (edit as { _allEntries?: () => unknown[] })._allEntries?.() ?? places;
  return { places, changesFiles: all.length > places.length };
}
