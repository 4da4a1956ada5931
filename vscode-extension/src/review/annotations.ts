// The comments and the findings, as the server last listed them.

import * as vscode from "vscode";

import type { Annotation } from "../protocol";
import type { Server } from "../server";

export class Annotations {
  private all: Annotation[] = [];
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChange = this.changed.event;
  private listing: Promise<void> = Promise.resolve();

  constructor(private readonly server: Server) {
    server.on("_pillion/annotations/changed", () => void this.refresh());
    server.onDidStop(() => {
      this.take([]);
    });
  }

  get comments(): Annotation[] {
    return this.all.filter(({ kind }) => kind === "comment");
  }

  get findings(): Annotation[] {
    return this.all.filter(({ kind }) => kind === "finding");
  }

  /** Resolves with a list that was made after this call. */
  refresh(): Promise<void> {
    this.listing = this.listing.then(async () => {
      const listed = await this.server.request("_pillion/annotations/list", {}).catch(() => ({ annotations: [] }));
      this.take(listed.annotations);
    });
    return this.listing;
  }

  async remove(annotations: { id: number }[]): Promise<void> {
    await this.server.request("_pillion/annotations/remove", { ids: annotations.map(({ id }) => id) });
  }

  private take(all: Annotation[]): void {
    this.all = all;
    this.changed.fire();
  }
}
