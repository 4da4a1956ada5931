// Asks the editor's language features, and puts their results into the shape of `_pillion/symbols`.

import * as vscode from "vscode";

import type { SymbolAnswer, SymbolPlace, SymbolQuestion } from "../protocol";
import { fromRange } from "../ranges";

/** VS Code does not say whether a language has providers, but one that has none gives no outline. */
export async function hasOutline(uri: vscode.Uri): Promise<boolean> {
  const outline = vscode.commands.executeCommand("vscode.executeDocumentSymbolProvider", uri);
  return (await outline.then(undefined, () => undefined)) !== undefined;
}

export async function ask(question: SymbolQuestion): Promise<SymbolAnswer> {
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
