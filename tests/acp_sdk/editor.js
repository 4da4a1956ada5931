// An editor made of the official SDK. What the SDK refuses to parse never gets here.

import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { readFileSync } from "node:fs";
import { Readable, Writable } from "node:stream";
import { client, ndJsonStream, PROTOCOL_VERSION, RequestError } from "@agentclientprotocol/sdk";

import { end } from "./scratch.js";

/** Initialized, with no session. */
export async function connect(scratch, { mode = "suggest", capabilities = {} } = {}) {
  const editor = new Editor(scratch, mode);
  const params = { protocolVersion: PROTOCOL_VERSION, clientCapabilities: capabilities };
  editor.initialized = await editor.agent.request("initialize", params);
  return editor;
}

/** With a new session. What `connect` does not take goes into `session/new`. */
export async function start(scratch, { mode, capabilities, ...params } = {}) {
  const editor = await connect(scratch, { mode, capabilities });
  await editor.open("session/new", params);
  return editor;
}

class Editor {
  /** What `fs` serves in place of the disk, and where its writes go. */
  buffers = new Map();
  #updates = [];
  #questions = [];
  #news = new EventEmitter();
  #child;
  #cwd;

  constructor(scratch, mode) {
    [this.#child, this.#cwd] = [scratch.pillion(["acp", "--mode", mode]), scratch.project];
    const ask = ({ method, params, signal }) =>
      new Promise((answer) => this.#add(this.#questions, { method, params, signal, answer }));
    this.agent = client({ name: "sdk-test" })
      .onNotification("session/update", ({ params }) => this.#add(this.#updates, params))
      .onRequest("session/request_permission", ask)
      .onRequest("elicitation/create", ask)
      .onRequest("fs/read_text_file", ({ params }) => ({ content: this.#text(params.path) }))
      .onRequest("fs/write_text_file", ({ params }) => {
        this.buffers.set(params.path, params.content);
        return {};
      })
      .connect(ndJsonStream(Writable.toWeb(this.#child.stdin), Readable.toWeb(this.#child.stdout))).agent;
  }

  #add(list, item) {
    list.push(item);
    this.#news.emit("news");
  }

  #text(path) {
    try {
      return this.buffers.get(path) ?? readFileSync(path, "utf8");
    } catch {
      throw RequestError.resourceNotFound(path);
    }
  }

  /** Starts, loads or resumes the session that the other methods mean. */
  async open(method, params = {}) {
    this.opened = await this.agent.request(method, { cwd: this.#cwd, mcpServers: [], ...params });
    this.sessionId = params.sessionId ?? this.opened.sessionId;
  }

  request(method, params, options) {
    return this.agent.request(method, { sessionId: this.sessionId, ...params }, options);
  }

  /** Resolves to the stop reason. `prompt` is a text or a list of blocks. */
  async begin(prompt, cancellationSignal) {
    const blocks = typeof prompt === "string" ? [{ type: "text", text: prompt }] : prompt;
    return (await this.request("session/prompt", { prompt: blocks }, { cancellationSignal })).stopReason;
  }

  /** A turn that must end well. */
  async prompt(prompt) {
    assert.equal(await this.begin(prompt), "end_turn");
  }

  cancel() {
    return this.agent.notify("session/cancel", { sessionId: this.sessionId });
  }

  updates(kind) {
    const own = this.#updates.filter(({ sessionId }) => sessionId === this.sessionId);
    return own.map(({ update }) => update).filter((update) => update.sessionUpdate === kind);
  }

  said(kind = "agent_message_chunk") {
    return this.updates(kind).reduce((text, { content }) => text + (content.text ?? ""), "");
  }

  /** Each tool call, with its updates applied. */
  calls() {
    const updatesOf = (id) => this.updates("tool_call_update").filter(({ toolCallId }) => toolCallId === id);
    return this.updates("tool_call").map((call) => Object.assign({}, call, ...updatesOf(call.toolCallId)));
  }

  /** Resolves to the first truthy value that `look` gives. */
  async until(look) {
    for (;;) {
      const found = look();
      if (found) return found;
      await once(this.#news, "news");
    }
  }

  /** The next permission request or elicitation. */
  question() {
    return this.until(() => this.#questions.shift());
  }

  /** Answers the next permission request with the option of this name, and gives the call that it was about. */
  async choose(name) {
    const { params, answer } = await this.question();
    const option = params.options.find((option) => option.name.startsWith(name));
    assert.ok(option, `no ${name} in ${JSON.stringify(params.options)}`);
    answer({ outcome: { outcome: "selected", optionId: option.optionId } });
    return params.toolCall;
  }

  async quit() {
    assert.equal(await end(this.#child), 0);
  }
}
