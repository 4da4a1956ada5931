// Shows the findings of a `/review` as warnings, which F8 and the Problems view step through.

import * as vscode from "vscode";

import { setContext } from "../contextKeys";
import { FINDING_SOURCE, openDocument } from "../documents";
import type { Annotation } from "../protocol";
import { lastLine } from "../ranges";
import type { Annotations } from "./annotations";

/** VS Code takes a column past the end of a line for that end. */
const END_OF_LINE = 10_000;

export function showFindings(annotations: Annotations): vscode.Disposable {
  const collection = vscode.languages.createDiagnosticCollection("pillion.findings");
  let before: Annotation[] = [];
  const draw = () => {
    const { findings } = annotations;
    setContext("hasFindings", findings.length > 0);
    for (const uri of new Set([...before, ...findings].map((finding) => finding.uri))) {
      const inFile = (all: Annotation[]) => all.filter((finding) => finding.uri === uri);
      if (JSON.stringify(inFile(before)) === JSON.stringify(inFile(findings))) continue;
      collection.set(vscode.Uri.parse(uri), inFile(findings).map(warning));
    }
    before = findings;
  };
  return vscode.Disposable.from(collection, annotations.onDidChange(draw));
}

function warning({ uri, range, text }: Annotation): vscode.Diagnostic {
  const document = openDocument(vscode.Uri.parse(uri));
  const { line } = range.start;
  const indentation =
    document && line < document.lineCount ? document.lineAt(line).firstNonWhitespaceCharacterIndex : 0;
  const lines = new vscode.Range(line, indentation, lastLine(range), END_OF_LINE);
  const diagnostic = new vscode.Diagnostic(lines, text, vscode.DiagnosticSeverity.Warning);
  diagnostic.source = FINDING_SOURCE;
  return diagnostic;
}
