// What a screen reader says by itself: a question, and an answer once it is whole. The stream would be noise.

import { useMemo } from "preact/hooks";

import type { Told } from "./host";

export function Announcer({ state: { isBusy, approvals, waitingChats }, items, edition }: Omit<Told, "kept">) {
  const [before, last] = [items.at(-2), items.at(-1)];
  // The end of a chat that was only opened is no news.
  const known = useMemo(() => last, [edition]);

  const words = () => {
    if (approvals[0]) return `Pillion asks: ${approvals[0].title}`;
    if (isBusy) return "Pillion is working.";
    if (last?.kind !== "end" || last === known) return "";
    return last.message ?? (before?.kind === "text" ? before.text : "Pillion is done.");
  };
  return (
    <>
      <div class="unseen" role="status">
        {words()}
      </div>
      <div class="unseen" aria-live="polite">
        {waitingChats.map(({ name }) => `A question waits in ${name}.`).join(" ")}
      </div>
    </>
  );
}
