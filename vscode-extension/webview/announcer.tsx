// What a screen reader says by itself: a question, and an answer once it is whole. The stream would be noise.

import { useRef } from "preact/hooks";

import type { ChatState, Item } from "../src/chat/state";

export function Announcer({ state: { isBusy, approvals }, items }: { state: ChatState; items: readonly Item[] }) {
  // The end of a chat that was only opened is no news.
  const seen = useRef({ wasBusy: false, end: undefined as Item | undefined });
  const [before, last] = [items.at(-2), items.at(-1)];
  if (seen.current.wasBusy && !isBusy) seen.current.end = last;
  seen.current.wasBusy = isBusy;

  const words = () => {
    if (approvals[0]) return `Pillion asks: ${approvals[0].title}`;
    if (isBusy) return "Pillion is working.";
    if (last?.kind !== "end" || last !== seen.current.end) return "";
    return last.message ?? (before?.kind === "text" ? before.text : "Pillion is done.");
  };
  return (
    <div class="unseen" role="status">
      {words()}
    </div>
  );
}
