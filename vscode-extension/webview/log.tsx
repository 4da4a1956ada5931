// The transcript, with the questions that wait at its end.

import { useEffect, useLayoutEffect, useReducer, useRef, useState } from "preact/hooks";

import type { Anchor, ChatState, Item } from "../src/chat/state";
import { ApprovalCard } from "./approval";
import { Icon } from "./controls";
import { listen, post, press, SENT } from "./host";
import { ItemView } from "./items";
import { Scroller } from "./scroller";

/** It outlives a transcript, which a restart of the server replaces. */
let latest: { anchor: Anchor | undefined } | undefined;

interface Props {
  state: ChatState;
  items: readonly Item[];
  kept: Anchor | undefined;
}

export function Log({ state: { sessionId = "", approvals, isBusy, isInterrupted }, items, kept }: Props) {
  const view = useRef<HTMLDivElement>(null);
  const [, redraw] = useReducer((count: number) => count + 1, 0);
  const [scroller] = useState(() => {
    const { anchor } = latest ?? { anchor: kept };
    return new Scroller(anchor?.sessionId === sessionId ? anchor : undefined, redraw as () => void);
  });
  const withView = (act: "settle" | "scrolled" | "holdTop") => () => {
    if (!view.current) return;
    scroller[act](view.current);
    const anchor = scroller.hold && { ...scroller.hold, sessionId };
    if (JSON.stringify({ anchor }) !== JSON.stringify(latest)) post({ type: "anchor", anchor });
    latest = { anchor };
  };

  if (view.current) scroller.note(view.current);
  useLayoutEffect(withView("settle"));
  useEffect(() => {
    const sizes = new ResizeObserver(withView("settle"));
    for (const element of [view.current, view.current?.firstElementChild]) if (element) sizes.observe(element);
    const toEnd = scroller.toEnd.bind(scroller);
    addEventListener(SENT, toEnd);
    const stop = listen(({ type }) => {
      if (type === "showEnd") toEnd();
    });
    return () => {
      sizes.disconnect();
      removeEventListener(SENT, toEnd);
      stop();
    };
  }, []);

  const onKeyDown = (event: KeyboardEvent) => {
    if (event.target !== view.current || (event.key !== "Home" && event.key !== "End")) return;
    event.preventDefault();
    scroller[event.key === "Home" ? "toStart" : "toEnd"]();
  };
  const onClick = ({ target }: MouseEvent) => {
    if (target instanceof Element && target.closest("[aria-expanded]")) withView("holdTop")();
  };

  const [from, to] = scroller.span(items.length);
  const last = items.at(-1);
  const latestEnd = isBusy ? undefined : items.findLast((item) => item.kind === "end" && item.turn !== null);
  const showsWork = last?.kind === "thought" || (last?.kind === "call" && /pending|running/.test(last.status));
  return (
    <div class="log-frame">
      <div
        class="log"
        ref={view}
        role="log"
        aria-label="Conversation"
        aria-live="off"
        tabIndex={0}
        onScroll={withView("scrolled")}
        onKeyDown={onKeyDown}
        onClickCapture={onClick}
      >
        <div class="items">
          {items.slice(from, to).map((item, at) => {
            const [index, before] = [from + at, items[from + at - 1]];
            return (
              <ItemView
                key={index}
                item={item}
                index={index}
                isGrowing={isBusy && item === last}
                isAsking={item.kind === "call" && approvals.some(({ callId }) => callId === item.id)}
                answer={item.kind === "end" && before?.kind === "text" ? before.text : undefined}
                isLatestEnd={item === latestEnd}
              />
            );
          })}
          {to === items.length && isInterrupted && (
            <div class="buttons">
              <button type="button" class="primary" title="Go on with the interrupted turn" onClick={press("continue")}>
                Continue
              </button>
            </div>
          )}
          {to === items.length && approvals.map((approval) => <ApprovalCard key={approval.key} approval={approval} />)}
          {to === items.length && isBusy && approvals.length === 0 && !showsWork && (
            <div class="note working">
              <Icon name="loading" spins /> Working
            </div>
          )}
        </div>
      </div>
      {scroller.hold && (
        <button
          type="button"
          class={approvals.length > 0 ? "jump primary" : "jump secondary"}
          aria-label="Go to the end"
          onClick={scroller.toEnd.bind(scroller)}
        >
          <Icon name="arrow-down" />
          {approvals.length > 0 && "Pillion waits for you"}
        </button>
      )}
    </div>
  );
}
