// Completes `@` and `/` in the composer.

import { useEffect, useLayoutEffect, useState } from "preact/hooks";

import type { SlashCommand } from "../src/chat/state";
import { listen, post } from "./host";

interface Offer {
  /** Replaces the word before the caret. */
  text: string;
  detail: string;
}

export interface Completion {
  offers: Offer[];
  chosen: number;
  take: (offer: Offer) => void;
  /** Returns whether the key was meant for the list. */
  onKey: (event: KeyboardEvent) => boolean;
}

export const LIST = "completions";

export function useCompletion(
  before: string,
  commands: SlashCommand[],
  replace: (length: number, text: string) => void,
): Completion {
  const word = (/^\/[\p{L}\p{N}_:-]*$/u.exec(before) ??
    /(?<=^|[\s(])@(?:"[^"\n]*|[^\s"]*)$/.exec(before.slice(-500)))?.[0];
  const query = word?.startsWith("@") ? word.replace(/^@"?/, "") : undefined;
  const [found, setFound] = useState<{ query: string; offers: Offer[] }>();
  const [place, setPlace] = useState({ word, chosen: 0, isClosed: false });

  useLayoutEffect(() => {
    if (query === undefined) setFound(undefined);
    else post({ type: "mentions", query });
    return listen((message) => {
      if (message.type !== "mentions" || message.query !== query) return;
      const offers = message.items.map(({ text, detail }) => ({ text: `@${text}`, detail }));
      setFound({ query: message.query, offers });
    });
  }, [query]);

  const named = commands.filter(({ name }) => word !== undefined && `/${name}`.startsWith(word));
  const slashed = named.map(({ name, description }) => ({ text: `/${name}`, detail: description }));
  slashed.sort((a, b) => Number(b.text === word) - Number(a.text === word));
  const { chosen, isClosed } = place.word === word ? place : { chosen: 0, isClosed: false };
  const offers = isClosed ? [] : query === undefined ? slashed : (found?.offers ?? []);
  const take = ({ text }: Offer) => {
    // A folder goes on to its entries.
    replace(word?.length ?? 0, text.endsWith("/") ? text : `${text} `);
  };

  const onKey = ({ key, shiftKey, altKey }: KeyboardEvent) => {
    const offer = offers[chosen];
    if (!offer || shiftKey || altKey) return false;
    if (key === "ArrowDown" || key === "ArrowUp") {
      const next = chosen + (key === "ArrowDown" ? 1 : offers.length - 1);
      setPlace({ word, chosen: next % offers.length, isClosed });
    } else if (key === "Escape") setPlace({ word, chosen, isClosed: true });
    else if (key !== "Tab" && (key !== "Enter" || offer.text === word)) return false;
    // The list of an earlier query is only there so that nothing flickers.
    else if (query === found?.query) take(offer);
    return true;
  };
  return { offers, chosen, take, onKey };
}

export function Offers({ completion: { offers, chosen, take } }: { completion: Completion }) {
  useEffect(() => {
    document.getElementById(`${LIST}-${chosen}`)?.scrollIntoView({ block: "nearest" });
  }, [chosen, offers[0]?.text]);
  if (offers.length === 0) return null;
  return (
    <ul id={LIST} role="listbox" aria-label="Completions">
      {offers.map((offer, index) => (
        <li
          key={offer.text}
          id={`${LIST}-${index}`}
          role="option"
          aria-selected={index === chosen}
          title={offer.detail}
          onMouseDown={(event) => {
            // The focus stays in the text.
            event.preventDefault();
            take(offer);
          }}
        >
          <span class="name">{offer.text}</span>
          <span class="title">{offer.detail}</span>
        </li>
      ))}
    </ul>
  );
}
