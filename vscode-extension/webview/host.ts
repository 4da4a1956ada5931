// The page's line to the extension, and what it has been told so far.

import { useEffect, useState } from "preact/hooks";

import type { Anchor, Box, Button, ChatState, FromPage, Item, ToPage } from "../src/chat/state";

declare function acquireVsCodeApi(): { postMessage(message: FromPage): void };

/** Whatever sends a message dispatches this event, since the user then wants to see the answer. */
export const SENT = "pillion-sent";

const api = acquireVsCodeApi();

export function post(message: FromPage): void {
  api.postMessage(message);
}

export function press(button: Button): () => void {
  return () => {
    post({ type: "button", button });
  };
}

/** Returns what ends the listening. */
export function listen(listener: (message: ToPage) => void): () => void {
  const receive = (event: MessageEvent<ToPage>) => {
    listener(event.data);
  };
  addEventListener("message", receive);
  return () => {
    removeEventListener("message", receive);
  };
}

/** The box is drawn only once the page has its state. What it is told before that waits here. */
const earlyMessages: ToPage[] = [];
let tellBox = (message: ToPage): void => void earlyMessages.push(message);
listen((message) => {
  if (message.type !== "update") tellBox(message);
});

export function listenToBox(listener: (message: ToPage) => void): void {
  tellBox = listener;
  for (const message of earlyMessages.splice(0)) listener(message);
}

export interface Told {
  state: ChatState;
  items: readonly Item[];
  /** Counts the times that all the items were replaced. */
  edition: number;
  /** As it was when the page was last closed. */
  kept: { sessionId: string; box: Box; anchor: Anchor | undefined };
}

export function useTold(): Told | undefined {
  const [told, setTold] = useState<Partial<Told>>({});
  useEffect(() => {
    const stop = listen((message) => {
      if (message.type === "start") setTold((old) => ({ ...old, kept: message }));
      if (message.type !== "update") return;
      setTold((old) => {
        const items = message.reset ? [] : [...(old.items ?? [])];
        for (const [index, item] of message.items) items[index] = item;
        const edition = (old.edition ?? 0) + Number(message.reset);
        return { ...old, items, edition, ...(message.state && { state: message.state }) };
      });
    });
    post({ type: "ready" });
    return stop;
  }, []);
  const { state, items = [], edition = 0, kept } = told;
  return state && kept && { state, items, edition, kept };
}
