// A question that waits for the user. It never takes the focus, so no key that was meant for elsewhere answers it.

import { useState } from "preact/hooks";

import type { Approval } from "../src/chat/state";
import { Diff } from "./code";
import { Icon, visible } from "./controls";
import { post } from "./host";
import { Markdown } from "./markdown";

const NAMES: Partial<Record<string, [icon: string, name: string]>> = {
  choice: ["question", "Question"],
  rewind: ["discard", "Rewind"],
};

export function ApprovalCard({ approval }: { approval: Approval }) {
  const { key, kind, title, showsCommand, details, notes, patches, options, isElsewhere } = approval;
  const [reason, setReason] = useState("");
  const isChoice = kind === "choice";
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
        <span class="words">{showsCommand ? "Allow this command?" : visible(title)}</span>
      </header>
      {isElsewhere && <p class="aside">This is from another chat.</p>}
      {notes && <p class="aside words">{notes}</p>}
      {details && <Markdown text={details} />}
      {patches.map((patch) => (
        <Diff key={patch.path + (patch.note ?? "")} patch={patch} isNamed />
      ))}
      <div class="buttons">
        {options.map(({ id, name }, index) => (
          <button
            key={id}
            type="button"
            class={index === 0 && !isChoice ? "primary" : "secondary"}
            onClick={() => {
              answer(id);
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
