// What an empty chat shows, and what stands in the way of any.

import type { ChatState } from "../src/chat/state";
import { Icon } from "./controls";
import { press } from "./host";

const SET_KEY = { title: "Set API Key", button: "setKey" } as const;
const SIGN_IN = { title: "Continue with ChatGPT", button: "signIn" } as const;
const SET_UP = { title: "Other Ways", button: "setUp" } as const;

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
  const isOnPlan = options["model"]?.startsWith("chatgpt/") ?? false;
  const cures = obstacle ? [obstacle.cure] : isOnPlan ? [SIGN_IN, SET_UP] : [SET_KEY, SIGN_IN, SET_UP];
  const modelNeeds = isOnPlan ? "This model needs you to sign in." : "This model needs a key.";
  return (
    <section class="obstacle" role="alert">
      <header>
        <Icon name={obstacle ? "warning" : "key"} />
        <span class="words">
          {obstacle?.message ??
            (hasNoModel ? "Pillion needs a model: a provider's key, a ChatGPT plan, or a local server." : modelNeeds)}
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
