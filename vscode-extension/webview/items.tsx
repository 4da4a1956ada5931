// One item of the transcript.

import { useMemo } from "preact/hooks";

import type { End, Item } from "../src/chat/state";
import { CallCard } from "./call";
import { TurnChanges } from "./changes";
import { CopyButton, Fold, Icon, IconButton } from "./controls";
import { post } from "./host";
import { Markdown } from "./markdown";

const ENDING_ICONS: Partial<Record<End["status"], string>> = { cancelled: "debug-stop", interrupted: "debug-pause" };

interface Props {
  item: Item;
  index: number;
  /** The model is still writing it. */
  isGrowing: boolean;
  /** An approval for it waits. */
  isAsking: boolean;
  /** For the end of a turn, the model's last words. */
  answer: string | undefined;
  /** The item is the end of the latest turn, which is the one that `/diff` shows. */
  isLatestEnd: boolean;
}

export function ItemView(props: Props) {
  const { item, index, isGrowing, isAsking, answer, isLatestEnd } = props;
  // The same element again is not compared, which is what keeps a long chat cheap.
  return useMemo(
    () => (
      <div class={`item ${item.kind}-item`} data-index={index}>
        <Body {...props} />
      </div>
    ),
    [item, index, isGrowing, isAsking, answer, isLatestEnd],
  );
}

function Body({ item, isGrowing, isAsking, answer, isLatestEnd }: Props) {
  switch (item.kind) {
    case "user":
      return (
        <div class={item.isCommand ? "user command" : "user"}>
          <h2 class="unseen">You</h2>
          <div class="words">{item.text}</div>
          {item.images.map((image, index) => (
            <img key={index} src={image} alt={`Image ${index + 1}`} />
          ))}
        </div>
      );
    case "text":
    case "answer":
      return <Markdown text={item.text} />;
    case "thought": {
      const head = (
        <>
          <Icon name={isGrowing ? "loading" : "lightbulb"} spins={isGrowing} />
          <span class="title">{isGrowing ? "Thinking" : "Reasoning"}</span>
        </>
      );
      return (
        <div class="thought">
          <Fold head={head} body={() => <Markdown text={item.text} />} />
        </div>
      );
    }
    case "notice":
      return <Note icon="info" text={item.text} />;
    case "call":
      // The plan has a place of its own, and a question stands for its call.
      return isAsking || (item.tool === "todo" && item.status !== "failed") ? null : <CallCard call={item} />;
    case "end":
      return <Ending end={item} answer={answer} isLatest={isLatestEnd} />;
  }
}

function Note({ icon, text }: { icon: string; text: string }) {
  return (
    <div class={`note ${icon}`}>
      <Icon name={icon} />
      <span class="words">{text}</span>
    </div>
  );
}

function Ending({ end, answer, isLatest }: { end: End; answer: string | undefined; isLatest: boolean }) {
  const { turn, status, message, usage, changes } = end;
  const back = (type: "rewind" | "fork") => () => {
    if (turn !== null) post({ type, turn });
  };
  return (
    <>
      {message && <Note icon={ENDING_ICONS[status] ?? "error"} text={message} />}
      {changes.length > 0 && <TurnChanges files={changes} offersDiff={isLatest} />}
      {turn !== null && (
        <div class="row ending">
          {answer !== undefined && <CopyButton text={answer} title="Copy the answer" />}
          <IconButton icon="discard" title="Rewind to before this turn" onClick={back("rewind")} />
          <IconButton icon="repo-forked" title="Fork the chat from here" onClick={back("fork")} />
          <span class="title" title={usage ?? ""}>
            {usage}
          </span>
        </div>
      )}
    </>
  );
}
