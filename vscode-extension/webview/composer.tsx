// The box that the user writes in.

import { useRef } from "preact/hooks";

import type { ChatState, Item } from "../src/chat/state";
import { LIST, Offers, useCompletion } from "./completion";
import { Icon, IconButton } from "./controls";
import { useDrafting } from "./draft";
import { Meter, Pickers } from "./footer";
import { post, press, SENT, type Told } from "./host";

export function Composer({ state, items, kept }: { state: ChatState; items: readonly Item[]; kept: Told["kept"] }) {
  const { isBusy, activeFile, commands } = state;
  const box = useRef<HTMLTextAreaElement>(null);
  const drafting = useDrafting(box, kept);
  const completion = useCompletion(drafting.beforeCaret, commands, drafting.replace.bind(drafting));
  const { withActiveFile } = drafting;
  const { text, images } = drafting.draft;
  const isEmpty = text.trim() === "" && images.length === 0;

  const send = (later: boolean) => () => {
    const { draft } = drafting;
    if (draft.text.trim() === "" && draft.images.length === 0) return;
    post({ type: "send", draft, later, withActiveFile });
    drafting.change({ text: "", images: [] });
    dispatchEvent(new Event(SENT));
    box.current?.focus();
  };

  /** Steps through the earlier messages, while the box holds nothing else. */
  const recall = (by: 1 | -1) => {
    const earlier = ["", ...new Set(items.flatMap((item) => (item.kind === "user" ? [item.text] : [])).reverse())];
    const at = earlier.indexOf(drafting.draft.text);
    const beyond = by === 1 ? drafting.beforeCaret : drafting.draft.text.slice(drafting.beforeCaret.length);
    const next = at < 0 || beyond.includes("\n") ? undefined : earlier[at + by];
    if (next !== undefined) drafting.change({ text: next });
    return next !== undefined;
  };

  const takesKey = (event: KeyboardEvent) => {
    if (event.isComposing) return false;
    if (completion.onKey(event)) return true;
    if (event.shiftKey) return false;
    if (event.key === "ArrowUp" || event.key === "ArrowDown") return recall(event.key === "ArrowUp" ? 1 : -1);
    // A key that is still down from a button must not send the draft.
    if (event.key === "Enter" && event.repeat) return true;
    if (event.key === "Enter") send(event.altKey)();
    else if (event.key === "Escape" && isBusy) press("stop")();
    else return false;
    return true;
  };

  const attach = (event: Event, data: DataTransfer | null) => {
    // What is copied from an office program comes as text and as a picture of it.
    if (!data?.files.length || (event.type === "paste" && data.types.includes("text/plain"))) return;
    event.preventDefault();
    void drafting.attach([...data.files]);
  };

  const isCompleting = completion.offers.length > 0;
  return (
    <footer>
      {drafting.error && drafting.error !== state.obstacle?.message && (
        <div class="note error" role="alert">
          <Icon name="error" />
          <span class="words">{drafting.error}</span>
        </div>
      )}
      <div class="composer">
        <Offers completion={completion} />
        <div class="attached">
          {activeFile && (
            <button
              type="button"
              class="chip"
              aria-pressed={withActiveFile}
              title="Tell the model of the open file and the selection"
              onClick={() => {
                drafting.toggleActiveFile();
              }}
            >
              <Icon name={withActiveFile ? "eye" : "eye-closed"} />
              <span class="title">{activeFile}</span>
            </button>
          )}
          {images.map((image, index) => (
            <span key={index} class="chip">
              <img src={image} alt={`Image ${index + 1}`} />
              <IconButton
                icon="close"
                title={`Remove image ${index + 1}`}
                onClick={() => {
                  drafting.change({ images: images.toSpliced(index, 1) });
                }}
              />
            </span>
          ))}
        </div>
        <textarea
          ref={box}
          rows={2}
          aria-label="Message"
          aria-autocomplete="list"
          aria-controls={isCompleting ? LIST : undefined}
          aria-activedescendant={isCompleting ? `${LIST}-${completion.chosen}` : undefined}
          placeholder={isBusy ? "Enter steers, Alt+Enter queues" : "Ask, or describe a change"}
          onInput={() => {
            drafting.change({});
          }}
          onKeyDown={(event) => {
            if (!takesKey(event)) return;
            event.preventDefault();
            // VS Code would take it as a key binding too.
            event.stopPropagation();
          }}
          onKeyUp={drafting.redraw}
          onClick={drafting.redraw}
          onPaste={(event) => {
            attach(event, event.clipboardData);
          }}
          onDrop={(event) => {
            attach(event, event.dataTransfer);
          }}
        />
        <div class="row">
          <Pickers state={state} />
          {isBusy && !isEmpty && <IconButton icon="watch" title="Queue (Alt+Enter)" onClick={send(true)} />}
          {(!isBusy || !isEmpty) && (
            <IconButton icon="send" title={isBusy ? "Steer (Enter)" : "Send (Enter)"} onClick={send(false)} />
          )}
          {isBusy && <IconButton icon="stop-circle" title="Stop (Escape)" onClick={press("stop")} />}
        </div>
      </div>
      <Meter state={state} />
    </footer>
  );
}
