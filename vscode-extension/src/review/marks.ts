// Draws hunks in their editors. What goes is red and what comes is green, whichever of them is in the file.
// A change of a few words is drawn within its line; any other shows its other text in a pane below.

import * as vscode from "vscode";

import { toRange } from "../ranges";
import type { Hunk } from "../protocol";
import type { Sight } from "../sight";
import type { Panes } from "./panes";
import { drawnParts, fate, isEmpty, type Review, shownLines, size } from "./review";

const MOST_SWAPS_IN_LINE = 4;
const MOST_CHARACTERS_IN_LINE = 60;
const TYPING_PAUSE_MS = 150;

const color = (name: string) => new vscode.ThemeColor(name);
const COMES = { backgroundColor: color("diffEditor.insertedTextBackground") };
const GOES = { backgroundColor: color("diffEditor.removedTextBackground"), textDecoration: "line-through" };

function lines(background: string, ruler: string): vscode.DecorationRenderOptions {
  return {
    isWholeLine: true,
    backgroundColor: color(background),
    overviewRulerColor: color(ruler),
    overviewRulerLane: vscode.OverviewRulerLane.Left,
  };
}

const STYLES = {
  goingLines: lines("diffEditor.removedLineBackground", "editorOverviewRuler.deletedForeground"),
  comingLines: lines("diffEditor.insertedLineBackground", "editorOverviewRuler.addedForeground"),
  changingLines: lines("pillion.changedLineBackground", "editorOverviewRuler.modifiedForeground"),
  conflictedLines: lines("pillion.conflictedLineBackground", "editorOverviewRuler.warningForeground"),
  goingWords: { backgroundColor: GOES.backgroundColor },
  comingWords: COMES,
  struckWords: GOES,
  otherWords: {},
  places: { overviewRulerColor: color("editorOverviewRuler.modifiedForeground") },
} satisfies Record<string, vscode.DecorationRenderOptions>;

type Style = keyof typeof STYLES;

function fitsInLine({ swaps, conflicted, file }: Hunk): boolean {
  const isOneLine = swaps.every(({ range, newText }) => {
    return range.start.line === range.end.line && !/[\p{Cc}\p{Cf}]/u.test(newText);
  });
  const isShort = swaps.every(({ range }) => {
    const inLine = swaps.filter((swap) => swap.range.start.line === range.start.line);
    const added = inLine.reduce((sum, { newText }) => sum + newText.length, 0);
    return inLine.length <= MOST_SWAPS_IN_LINE && added <= MOST_CHARACTERS_IN_LINE;
  });
  return swaps.length > 0 && isOneLine && isShort && !conflicted && !file;
}

function marksOf(hunk: Hunk, document: vscode.TextDocument): [Style, vscode.DecorationOptions][] {
  const [first, last] = shownLines(hunk, document);
  const whole = { range: new vscode.Range(first, 0, last, 0) };
  const isProposed = hunk.kind === "proposed";
  if (hunk.opaque) {
    const what = hunk.opaque === "form" ? "Only the file's mode or encoding has changed" : "A binary file or a link";
    return [remarkMark(what, document)];
  }
  if (isEmpty(hunk)) return [["places", whole]];
  if (hunk.conflicted) return [["conflictedLines", whole]];
  if (!fitsInLine(hunk)) {
    const words = hunk.words.map((range): [Style, vscode.DecorationOptions] => {
      return [isProposed ? "goingWords" : "comingWords", { range: toRange(range) }];
    });
    return [[isProposed ? "goingLines" : "comingLines", whole], ...words];
  }
  const marks: [Style, vscode.DecorationOptions][] = [["changingLines", whole]];
  for (const swap of hunk.swaps) {
    const range = toRange(swap.range);
    // Ordinary spaces would collapse.
    const contentText = swap.newText.replaceAll(" ", "\u00a0");
    const words = { contentText, color: color("editor.foreground") };
    const renderOptions = isProposed ? { after: { ...words, ...COMES } } : { before: { ...words, ...GOES } };
    if (!range.isEmpty) marks.push([isProposed ? "struckWords" : "comingWords", { range }]);
    const at = isProposed ? range.end : range.start;
    if (contentText !== "") marks.push(["otherWords", { range: new vscode.Range(at, at), renderOptions }]);
  }
  return marks;
}

/** A file that is to go would otherwise look like one that is to be emptied, and a moved one like any other. */
function fateMark(hunks: Hunk[], document: vscode.TextDocument): [Style, vscode.DecorationOptions][] {
  const moved = hunks.findLast(({ move }) => move);
  if (moved?.move) {
    const { added, removed, hasConflict } = moved.move;
    const edits = added + removed > 0 && !hasConflict ? `, with edits ${size([moved])}` : "";
    const tense = moved.kind === "proposed" ? "will be" : "was";
    return [remarkMark(`The file ${tense} ${fate([moved]) ?? ""}${edits}`, document)];
  }
  if (!hunks.some(({ kind, file }) => kind === "proposed" && file?.change === "deleted")) return [];
  return [remarkMark(`The file will be ${fate(hunks) ?? ""}`, document)];
}

/** A remark about the whole file, after its first line. */
function remarkMark(contentText: string, document: vscode.TextDocument): [Style, vscode.DecorationOptions] {
  const after = { contentText, color: color("editorCodeLens.foreground"), margin: "0 0 0 3em" };
  const { end } = document.lineAt(0).range;
  return ["otherWords", { range: new vscode.Range(end, end), renderOptions: { after } }];
}

export function drawHunks(review: Review, panes: Panes, sight: Sight): vscode.Disposable {
  const rangeBehavior = vscode.DecorationRangeBehavior.ClosedClosed;
  const types = Object.entries(STYLES).map(([style, options]) => {
    return [style, vscode.window.createTextEditorDecorationType({ ...options, rangeBehavior })] as const;
  });
  const drawn = new WeakSet<vscode.TextEditor>();
  let typing: NodeJS.Timeout | undefined;

  // A side of the diff editor has no column, and shows the change by itself.
  const editors = () => vscode.window.visibleTextEditors.filter((editor) => editor.viewColumn);
  /** What is drawn moves with the typing, until a list that fits the text has come. */
  const hunksOf = ({ document }: vscode.TextEditor) => {
    const file = review.fileOf(document.uri);
    return file && file.version !== document.version ? undefined : (file?.hunks ?? []);
  };
  const showPanes = (followsCursor: boolean) => {
    panes.show(
      editors().map((editor) => [
        editor,
        hunksOf(editor)
          ?.flatMap(drawnParts)
          .filter((hunk) => !hunk.opaque && !fitsInLine(hunk)),
      ]),
      followsCursor,
    );
  };

  const draw = () => {
    for (const editor of editors()) {
      const hunks = hunksOf(editor);
      if (!hunks || (hunks.length === 0 && !drawn.delete(editor))) continue;
      if (hunks.length > 0) drawn.add(editor);
      const marks = [
        ...hunks.flatMap(drawnParts).flatMap((hunk) => marksOf(hunk, editor.document)),
        ...fateMark(hunks, editor.document),
      ];
      for (const [style, type] of types) {
        editor.setDecorations(
          type,
          marks.filter(([its]) => its === style).map(([, mark]) => mark),
        );
      }
    }
    showPanes(true);
  };

  return vscode.Disposable.from(
    panes,
    ...types.map(([, type]) => type),
    review.onDidChange(draw),
    vscode.window.onDidChangeVisibleTextEditors(() => {
      if (review.files.length > 0) void review.refresh();
    }),
    // The server is silent about a change that moves no hunk, though a reload sweeps away what was drawn.
    vscode.workspace.onDidChangeTextDocument((change) => {
      if (!review.fileOf(change.document.uri)) return;
      panes.noteChange(change);
      clearTimeout(typing);
      typing = setTimeout(() => void review.refresh(), TYPING_PAUSE_MS);
    }),
    sight.onDidSettle(({ followsCursor }) => {
      if (review.files.length > 0) showPanes(followsCursor);
    }),
  );
}
