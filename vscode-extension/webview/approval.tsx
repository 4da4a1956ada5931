// A question that waits for the user. It never takes the focus, so no key that was meant for elsewhere answers it.

import { useState } from "preact/hooks";

import { type Approval, onlyAwaitsReview } from "../src/chat/state";
import { Diff, Diffs } from "./code";
import { Icon, visible } from "./controls";
import { post, press } from "./host";
import { Markdown } from "./markdown";

const NAMES: Partial<Record<string, [icon: string, name: string]>> = {
  choice: ["question", "Question"],
  rewind: ["discard", "Rewind"],
};

/** The title, unless the question's details say all that it does. */
function headingOf(approval: Approval): string {
  if (approval.showsCommand) return "Allow this command?";
  if (onlyAwaitsReview(approval)) return "Waiting for your review";
  if (approval.kind === "undecided") return "Try this on the proposals?";
  return approval.kind === "unsaved" ? "Save before this runs?" : approval.title;
}

export function ApprovalCard({ approval }: { approval: Approval }) {
  const { key, kind, details, notes, patches, options } = approval;
  const [reason, setReason] = useState("");
  const isChoice = kind === "choice";
  const hasProposals = kind === "undecided";
  const awaitsReview = onlyAwaitsReview(approval);
  const [icon, name] = NAMES[kind] ?? ["shield", "Approval"];
  const denial = options.find(({ denies }) => denies)?.id;
  const answer = (optionId: string) => {
    post({ type: "answer", key, optionId, reason: (optionId === denial && reason.trim()) || undefined });
  };
  const words = isChoice ? "Or answer in your own words" : "Or deny, and say what to do instead";
  const openChanges = (
    <button type="button" class={awaitsReview ? "primary" : "secondary"} onClick={press("reviewAll")}>
      Open the changes
    </button>
  );
  return (
    <section class={`approval ${kind}`} aria-label={name}>
      <header>
        <Icon name={icon} />
        <span class="words">{visible(headingOf(approval))}</span>
      </header>
      {notes && <p class="aside words">{notes}</p>}
      {details && <Markdown text={details} />}
      {kind === "rewind" ? (
        <Diffs patches={patches} areNamed />
      ) : (
        patches.map((patch) => <Diff key={patch.path} patch={patch} isNamed />)
      )}
      <div class="buttons">
        {awaitsReview && openChanges}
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
        {hasProposals && !awaitsReview && openChanges}
      </div>
      {denial !== undefined && (isChoice || kind === "permission" || (hasProposals && !awaitsReview)) && (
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
