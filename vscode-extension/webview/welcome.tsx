// What an empty chat shows, and what stands in the way of any.

import type { ChatState } from "../src/chat/state";
import { Icon } from "./controls";
import { press } from "./host";

export function Welcome({ state }: { state: ChatState }) {
  return (
    <div class="welcome">
      <Icon name="comment-discussion" />
      <h1>Pillion</h1>
      <p>Ask for a change, and keep typing. Each edit comes to you for review.</p>
      {!state.obstacle && (
        <>
          <dl>
            <dt>@</dt>
            <dd>mentions a file</dd>
            <dt>/</dt>
            <dd>lists the commands</dd>
            <dt>!</dt>
            <dd>runs a shell command</dd>
          </dl>
          <button type="button" class="link" onClick={press("history")}>
            Earlier chats
          </button>
        </>
      )}
    </div>
  );
}

export function ObstacleNote({ state: { obstacle, needsKey, sessionId, options } }: { state: ChatState }) {
  const hasNoModel = sessionId !== undefined && !options["model"];
  if (!obstacle && !needsKey && !hasNoModel) return null;
  const cures = obstacle
    ? [obstacle.cure]
    : ([
        { title: "Set API Key", button: "setKey" },
        { title: "Continue with ChatGPT", button: "signIn" },
        { title: "Other Ways", button: "setUp" },
      ] as const);
  return (
    <section class="obstacle" role="alert">
      <header>
        <Icon name={obstacle ? "warning" : "key"} />
        <span class="words">
          {obstacle?.message ??
            (hasNoModel
              ? "Pillion needs a model: a provider's key, a ChatGPT plan, or a local server."
              : "This model needs a key or a sign-in.")}
        </span>
      </header>
      <div class="buttons">
        {cures.map(({ title, button }, index) => (
          <button key={button} type="button" class={index === 0 ? "primary" : "secondary"} onClick={press(button)}>
            {title}
          </button>
        ))}
      </div>
    </section>
  );
}
