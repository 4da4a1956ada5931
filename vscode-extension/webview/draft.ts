// The message that is being written. The extension keeps a copy, and can add to it.

import type { RefObject } from "preact";
import { useLayoutEffect, useReducer, useState } from "preact/hooks";

import { type Box, type Draft, joined } from "../src/chat/state";
import { listenToBox, post, type Told } from "./host";
import { readImage } from "./images";

/** The text itself lives in the box, so that no redraw can take back a key. */
export class Drafting {
  /** The chat whose box this is now. */
  private sessionId: string;
  images: string[];
  withActiveFile: boolean;
  error: string | undefined;

  constructor(
    private readonly box: RefObject<HTMLTextAreaElement | null>,
    kept: Told["kept"],
    readonly redraw: () => void,
  ) {
    this.sessionId = kept.sessionId;
    this.images = kept.box.images;
    this.withActiveFile = kept.box.withActiveFile;
  }

  get draft(): Draft {
    return { text: this.box.current?.value ?? "", images: this.images };
  }

  get beforeCaret(): string {
    return this.draft.text.slice(0, this.box.current?.selectionStart);
  }

  change({ text, images }: Partial<Draft>): void {
    if (text !== undefined && this.box.current) this.box.current.value = text;
    this.images = images ?? this.images;
    this.error = undefined;
    post({ type: "box", sessionId: this.sessionId, change: { text: this.draft.text, ...(images && { images }) } });
    this.redraw();
  }

  toggleActiveFile(): void {
    this.withActiveFile = !this.withActiveFile;
    post({ type: "box", sessionId: this.sessionId, change: { withActiveFile: this.withActiveFile } });
    this.redraw();
  }

  /** Becomes another chat's box. */
  turnTo(sessionId: string, box: Box, takesDraft: boolean): void {
    this.sessionId = sessionId;
    this.withActiveFile = box.withActiveFile;
    const draft = takesDraft ? joined(box, this.draft) : box;
    // Setting the same text again would move the caret.
    this.change(draft.text === this.draft.text ? { images: draft.images } : draft);
  }

  /** In the place of this many characters before the caret. */
  replace(length: number, text: string): void {
    const box = this.box.current;
    box?.setRangeText(text, box.selectionStart - length, box.selectionEnd, "end");
    this.change({});
  }

  restore(sessionId: string, returned: Draft, error: string | undefined): void {
    if (sessionId !== this.sessionId) return;
    const box = this.box.current;
    const fromEnd = this.draft.text.length - (box?.selectionEnd ?? 0);
    this.change(joined(returned, this.draft));
    box?.setSelectionRange(box.value.length - fromEnd, box.value.length - fromEnd);
    this.error = error;
  }

  async attach(files: File[]): Promise<void> {
    for (const file of files) {
      try {
        const image = await readImage(file);
        this.change({ images: [...this.images, image] });
      } catch (error) {
        this.error = (error as Error).message;
        this.redraw();
      }
    }
  }
}

export function useDrafting(box: RefObject<HTMLTextAreaElement | null>, kept: Told["kept"]): Drafting {
  const [, redraw] = useReducer((count: number) => count + 1, 0);
  const [drafting] = useState(() => new Drafting(box, kept, redraw as () => void));
  useLayoutEffect(() => {
    if (box.current) box.current.value = kept.box.text;
    drafting.redraw();
    // VS Code gives the focus to the page, and not to anything in it.
    const focus = () => {
      if (document.activeElement === document.body && getSelection()?.isCollapsed) box.current?.focus();
    };
    if (document.hasFocus()) focus();
    addEventListener("focus", focus);
    // Nor does anything get it when a button goes that had it, such as an answered question's.
    let focused: Element | null = null;
    addEventListener("focusin", () => (focused = document.activeElement));
    new MutationObserver(() => {
      if (focused?.isConnected === false && document.hasFocus()) focus();
    }).observe(document.body, { childList: true, subtree: true });
    listenToBox((message) => {
      if (message.type === "box") drafting.turnTo(message.sessionId, message.box, message.takesDraft);
      if (message.type === "restore") drafting.restore(message.sessionId, message.draft, message.error);
      if (message.type === "insert") drafting.replace(0, (/\S$/.test(drafting.beforeCaret) ? " " : "") + message.text);
      if (message.type === "focus") box.current?.focus();
    });
  }, []);
  return drafting;
}
