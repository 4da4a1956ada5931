// A question that waits for the user. It never takes the focus, so no key that was meant for elsewhere answers it.

import { useState } from "preact/hooks";

import type { Approval } from "../src/chat/state";
import { Diff, Diffs } from "./code";
import { Icon, visible } from "./controls";
import { post, press } from "./host";
import { Markdown } from "./markdown";

const NAMES: Partial<Record<string, [icon: string, name: string]>> = {
  choice: ["question", "Question"],
  rewind: ["discard", "Rewind"],
};

/** For the questions whose details say all that their title does. */
const HEADINGS: Partial<Record<string, string>> = {
  undecided: "Waiting for your review",
  unsaved: "Save before this runs?",
};

export function ApprovalCard({ approval }: { approval: Approval }) {
  const { key, kind, title, showsCommand, details, notes, patches, options } = approval;
  const [reason, setReason] = useState("");
  const isChoice = kind === "choice";
  const awaitsReview = kind === "undecided";
  const heading = showsCommand ? "Allow this command?" : (HEADINGS[kind] ?? title);
  const [icon, name] = NAMES[kind] ?? ["shield", "Approval"];
  const denial = options.find(({ denies }) => denies)?.id;
  const answer = (optionId: string) => {
    post({ type: "answer", key, optionId, reason: (optionId === denial && reason.trim()) || undefined });
  };
  const words = isChoice ? "Or answer in your own words" : "Or deny, and say what to do instead";
  return (
    <section class={`approval ${kind}`} aria-label={name}>
      <header>
        <Icon name={icon} />
        <span class="words">{visible(heading)}</span>
      </header>
      {notes && <p class="aside words">{notes}</p>}
      {details && <Markdown text={details} />}
      {kind === "rewind" ? (
        <Diffs patches={patches} areNamed />
      ) : (
        patches.map((patch) => <Diff key={patch.path} patch={patch} isNamed />)
      )}
      <div class="buttons">
        {awaitsReview && (
          <button type="button" class="primary" onClick={press("reviewAll")}>
            Open the changes
          </button>
        )}
        {options.map(({ id, name }, index) => (
          <button
            key={id}
            type="button"
            class={index === 0 && !isChoice && !awaitsReview ? "primary" : "secondary"}
            onClick={({ detail: clicks }) => {
              // The second click of a double one would land on the next question.
              if (clicks <= 1) answer(id);
            }}
          >
            {visible(name)}
          </button>
        ))}
      </div>
      {denial !== undefined && (isChoice || kind === "permission") && (
        <input
          value={reason}
          placeholder={words}
          aria-label={words}
          onInput={({ currentTarget }) => {
            setReason(currentTarget.value);
          }}
          onKeyDown={({ key, isComposing }) => {
            if (key === "Enter" && !isComposing && reason.trim() !== "") answer(denial);
          }}
        />
      )}
    </section>
  );
}
