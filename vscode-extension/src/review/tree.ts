// The tree of changed files, each with its hunks.

import { basename, dirname } from "node:path";
import * as vscode from "vscode";

import { counted } from "../chat/state";
import { oneLine } from "../words";
import type { Owners } from "./owners";
import { fate, type File, type OwnedHunk, type Review, size } from "./review";

export interface Node {
  file: File;
  hunk?: OwnedHunk;
}

export function showTree(review: Review, owners: Owners): vscode.Disposable {
  const changed = new vscode.EventEmitter<undefined>();
  const tree = vscode.window.createTreeView<Node>("pillion.changes", {
    treeDataProvider: {
      onDidChangeTreeData: changed.event,
      getChildren: (node) =>
        node?.file.hunks.map((hunk) => ({ ...node, hunk })) ?? review.files.map((file) => ({ file })),
      getTreeItem: (node) => {
        const item = node.hunk ? hunkItem(node.hunk, owners) : fileItem(node.file, owners);
        item.id = `${node.file.uri.toString()} ${node.hunk?.id ?? ""}`;
        item.command = { title: "Go to the Change", command: "pillion.goToHunk", arguments: [node] };
        return item;
      },
    },
  });
  return vscode.Disposable.from(
    tree,
    owners.onDidChange(() => {
      changed.fire(undefined);
    }),
    review.onDidChange(() => {
      changed.fire(undefined);
      tree.description = counted(review.files.length, "file");
      tree.message = review.lastRuns.map(({ line }) => line).join(" ");
    }),
  );
}

function fileItem({ uri, hunks }: File, owners: Owners): vscode.TreeItem {
  const item = new vscode.TreeItem(uri, vscode.TreeItemCollapsibleState.Collapsed);
  const folder = dirname(vscode.workspace.asRelativePath(uri));
  const conflict = hunks.some(({ conflicted }) => conflicted) && "conflict";
  item.iconPath = vscode.ThemeIcon.File;
  item.contextValue = "file";
  const names = new Set(hunks.map((hunk) => owners.of(hunk)));
  item.description = [size(hunks), fate(hunks), conflict, ...names, folder !== "." && folder]
    .filter(Boolean)
    .join(" · ");
  item.accessibilityInformation = {
    label: `${basename(uri.path)}, ${counted(hunks.length, "change")}, ${item.description}`,
  };
  return item;
}

function hunkItem(hunk: OwnedHunk, owners: Owners): vscode.TreeItem {
  const item = new vscode.TreeItem(hunk.opaque || hunk.move ? "Whole file" : `Line ${hunk.range.start.line + 1}`);
  const state = hunk.conflicted ? "conflicts with your typing" : hunk.kind;
  item.iconPath = new vscode.ThemeIcon(hunk.conflicted ? "warning" : "diff-modified");
  item.contextValue = "hunk";
  const part = hunk.part && `part ${hunk.part.number} of ${hunk.part.count}`;
  item.description = [size([hunk]), state, part, owners.of(hunk)].filter(Boolean).join(" · ");
  item.tooltip = (!hunk.opaque && oneLine(hunk.other, 200)) || state;
  return item;
}
