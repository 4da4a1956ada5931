// What stays in view above the composer: the other chats that wait, the plan, the review, comments, findings,
// the tasks and the messages that wait.

import {
  type ChatReview,
  type ChatState,
  counted,
  type PlanStep,
  STANDING_ICONS,
  type WaitingComment,
} from "../src/chat/state";
import type { QueuedPrompt } from "../src/wire";
import { Fold, Icon, IconButton, LongList, visible } from "./controls";
import { post, press } from "./host";

const MOST_FILES_UNFOLDED = 4;
const STEP_ICONS: Partial<Record<string, string>> = { completed: "pass-filled", in_progress: "record" };

export function Trays({ state }: { state: ChatState }) {
  const { waitingChats, plan, reviews, comments, findingCount, runningTasks, queue } = state;
  return (
    <div class="trays">
      {waitingChats.map((chat) => (
        <WaitingChat key={chat.sessionId} {...chat} />
      ))}
      {plan.length > 0 && <Plan steps={plan} />}
      {reviews.map((review) => (
        <ReviewBar key={review.sessionId} {...review} />
      ))}
      {comments.length > 0 && <Comments comments={comments} />}
      {findingCount > 0 && (
        <div class="row">
          <button type="button" class="head" title="Show them among the problems" onClick={press("showFindings")}>
            <Icon name="warning" />
            <span class="title">{counted(findingCount, "finding")}</span>
          </button>
          <IconButton icon="close" title="Dismiss the findings" onClick={press("dismissFindings")} />
        </div>
      )}
      {runningTasks > 0 && (
        <div class="row">
          <button type="button" class="head" onClick={press("pickTask")}>
            <Icon name="terminal" />
            <span class="title">{counted(runningTasks, "task")} running</span>
          </button>
        </div>
      )}
      {queue.map((message) => (
        <Waiting key={message.id} {...message} />
      ))}
    </div>
  );
}

function WaitingChat({ sessionId, name }: ChatState["waitingChats"][number]) {
  const open = () => {
    post({ type: "openChat", sessionId });
  };
  return (
    <div class="row">
      <button type="button" class="head" title="Open that chat" onClick={open}>
        <Icon name="bell-dot" />
        <span class="title">{name}</span>
        <span class="outcome">waits for you</span>
      </button>
    </div>
  );
}

function Plan({ steps }: { steps: PlanStep[] }) {
  const done = steps.filter(({ status }) => status === "completed").length;
  const head = (
    <>
      <Icon name="checklist" />
      <span class="title">{steps.find(({ status }) => status === "in_progress")?.content ?? "Plan"}</span>
      <span class="outcome">
        {done} of {steps.length}
      </span>
    </>
  );
  const body = () => (
    <ol class="plan">
      {steps.map(({ content, status }, index) => (
        <li key={index} class={status}>
          <Icon name={STEP_ICONS[status] ?? "circle-large-outline"} />
          <span class="words">{content}</span>
          <span class="unseen">, {status.replace("_", " ")}</span>
        </li>
      ))}
    </ol>
  );
  return (
    <section aria-label="Plan">
      <Fold head={head} body={body} opens={done < steps.length} />
    </section>
  );
}

function ReviewBar({ sessionId, owner, files, proposed, applied, lastRun }: ChatReview) {
  const decideAll = (verb: "accept" | "reject") => () => {
    post({ type: "decideAll", sessionId, verb });
  };
  const changes = counted(proposed + applied, "change");
  const title = owner === undefined ? `${changes} in ${counted(files.length, "file")}` : `${owner}: ${changes}`;
  const [accept, reject] = proposed > 0 ? ["Accept all", "Reject all"] : ["Keep all", "Revert all"];
  const head = (
    <>
      <Icon name="diff" />
      <span class="title" title={title}>
        {title}
      </span>
    </>
  );
  const actions = (
    <>
      <IconButton icon="diff-multiple" title="Open all as a diff" onClick={press("reviewAll")} />
      <IconButton icon="discard" title={reject} onClick={decideAll("reject")} />
      <IconButton icon="check-all" title={accept} onClick={decideAll("accept")} />
    </>
  );
  const row = ({ path, name, size, fate }: (typeof files)[number]) => {
    const open = () => {
      post({ type: "open", path, line: undefined });
    };
    return (
      <div key={path} class="row">
        <button type="button" class="head" title={`Go to the first change in ${name}`} onClick={open}>
          <Icon name="file" />
          <span class="title">{name}</span>
          <span class="size">{size}</span>
          {fate && <span class="outcome">{fate}</span>}
        </button>
      </div>
    );
  };
  const body = () => <LongList entries={files} row={row} />;
  return (
    <section aria-label={owner === undefined ? "Review" : `Review of ${owner}`}>
      <Fold head={head} actions={actions} body={body} opens={files.length <= MOST_FILES_UNFOLDED} />
      {lastRun && (
        <div class={`row last-run ${lastRun.standing}`} role="status">
          <div class="head" title={lastRun.command}>
            <Icon name={STANDING_ICONS[lastRun.standing]} />
            <span class="words">{visible(lastRun.line)}</span>
          </div>
        </div>
      )}
    </section>
  );
}

function Comments({ comments }: { comments: WaitingComment[] }) {
  const send = () => {
    post({ type: "sendComments" });
  };
  const head = (
    <>
      <Icon name="comment" />
      <span class="title">{counted(comments.length, "comment")} to send</span>
    </>
  );
  const row = ({ id, path, place, line, text }: WaitingComment) => {
    const open = () => {
      post({ type: "open", path, line });
    };
    const remove = () => {
      post({ type: "removeComment", id });
    };
    return (
      <div key={id} class="row">
        <button type="button" class="head" title={text} onClick={open}>
          <span class="size">{visible(place)}</span>
          <span class="title">{visible(text)}</span>
        </button>
        <IconButton icon="close" title="Remove the comment" onClick={remove} />
      </div>
    );
  };
  const body = () => <LongList entries={comments} row={row} />;
  const actions = <IconButton icon="send" title="Send comments" onClick={send} />;
  return (
    <section aria-label="Comments">
      <Fold head={head} actions={actions} body={body} opens={comments.length <= MOST_FILES_UNFOLDED} />
    </section>
  );
}

function Waiting({ id, text, steers }: QueuedPrompt) {
  const withdraw = () => {
    post({ type: "withdraw", id });
  };
  return (
    <div class="row queued">
      <div class="head" title={text}>
        <Icon name={steers ? "debug-step-into" : "watch"} />
        <span class="title">{text}</span>
        <span class="outcome">{steers ? "next step" : "after this turn"}</span>
      </div>
      <IconButton icon="close" title="Take it back" onClick={withdraw} />
    </div>
  );
}
