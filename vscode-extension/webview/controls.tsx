// Icons, icon buttons and folds.

import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";

import { post } from "./host";

export function Icon({ name, spins = false }: { name: string; spins?: boolean }) {
  return <span class={`codicon codicon-${name}${spins ? " codicon-modifier-spin" : ""}`} aria-hidden="true" />;
}

export function IconButton({ icon, title, onClick }: { icon: string; title: string; onClick: () => void }) {
  return (
    <button type="button" class="icon" title={title} aria-label={title} onClick={onClick}>
      <Icon name={icon} />
    </button>
  );
}

export function CopyButton({ text, title }: { text: string; title: string }) {
  const [isCopied, setCopied] = useState(false);
  useEffect(() => {
    const timer = isCopied ? setTimeout(setCopied, 1500, false) : undefined;
    return () => {
      clearTimeout(timer);
    };
  }, [isCopied]);
  const copy = () => {
    post({ type: "copy", text });
    setCopied(true);
  };
  return <IconButton icon={isCopied ? "check" : "copy"} title={isCopied ? "Copied" : title} onClick={copy} />;
}

interface FoldProps {
  head: ComponentChildren;
  /** Beside the head, and not part of what opens it. */
  actions?: ComponentChildren;
  /** It holds until the user has opened or closed it. */
  opens?: boolean;
  /** Called only while it is open. Without one, there is nothing to open. */
  body: (() => ComponentChildren) | undefined;
}

export function Fold({ head, actions, opens = false, body }: FoldProps) {
  const [chosen, choose] = useState<boolean>();
  const isOpen = body !== undefined && (chosen ?? opens);
  const toggle = () => {
    choose(!isOpen);
  };
  return (
    <>
      <div class="row">
        {body ? (
          <button type="button" class="head" aria-expanded={isOpen} onClick={toggle}>
            {head}
            <Icon name={isOpen ? "chevron-down" : "chevron-right"} />
          </button>
        ) : (
          <div class="head">{head}</div>
        )}
        {actions}
      </div>
      {isOpen && body()}
    </>
  );
}

const FIRST_ROWS = 10;
const FURTHER_ROWS = 100;

/** A list that may have thousands of entries. It draws its first rows, and more on request. */
export function LongList<Entry>({ entries, row }: { entries: Entry[]; row: (entry: Entry) => ComponentChildren }) {
  const [count, setCount] = useState(FIRST_ROWS);
  const hidden = entries.length - count;
  const showMore = () => {
    setCount(count + FURTHER_ROWS);
  };
  return (
    <>
      {entries.slice(0, count).map(row)}
      {hidden > 0 && (
        <button type="button" class="link more" onClick={showMore}>
          {hidden > FURTHER_ROWS ? `Show ${FURTHER_ROWS} of ${hidden} more` : `Show ${hidden} more`}
        </button>
      )}
    </>
  );
}

/** Shows the characters that would hide or reorder what stands around them. */
export function visible(text: string): string {
  return text.replace(/[^\P{Cc}\t\n\r]|[\u200b\u202a-\u202e\u2060-\u2069\ufeff\u{e0000}-\u{e007f}]/gu, (hidden) => {
    return `\\u{${(hidden.codePointAt(0) ?? 0).toString(16)}}`;
  });
}
