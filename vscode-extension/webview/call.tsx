// The card of a tool call.

import { type Call, type CallStatus, IN_BACKGROUND } from "../src/chat/state";
import { Diff, Output, Size } from "./code";
import { Fold, Icon, IconButton, visible } from "./controls";
import { post } from "./host";

const TOOL_ICONS: Partial<Record<string, string>> = {
  read: "file",
  list: "folder",
  grep: "search",
  edit: "edit",
  write: "edit",
  apply_patch: "edit",
  shell: "terminal",
  task: "terminal",
  diagnostics: "warning",
  ask: "question",
  fetch: "globe",
  web_search: "globe",
  repl: "python",
  agent: "organization",
  skill: "book",
  memory: "note",
  plan: "checklist",
};

const TROUBLE_ICONS: Partial<Record<CallStatus, string>> = {
  failed: "error",
  denied: "circle-slash",
  forbidden: "circle-slash",
  cancelled: "debug-stop",
  interrupted: "debug-stop",
};

export function CallCard({ call }: { call: Call }) {
  const { tool, title, status, output, patches, path, taskId } = call;
  // A replay does not say how a task ended.
  const gist = call.gist === IN_BACKGROUND && taskId === undefined ? "started" : call.gist;
  const isLive = status === "running" || taskId !== undefined;
  const spins = status === "pending" || status === "running";
  const icon = spins
    ? "loading"
    : (TROUBLE_ICONS[status] ?? TOOL_ICONS[tool] ?? (tool.startsWith("mcp") ? "plug" : "tools"));
  const isPlain = status === "done" || status === "pending" || status === "running";
  const outcome = isPlain || (tool === "shell" && status === "failed" && gist.startsWith("exit")) ? gist : status;

  const head = (
    <>
      <Icon name={icon} spins={spins} />
      <span class="title" title={title}>
        {visible(title)}
      </span>
      {patches.length > 0 && <Size patches={patches} />}
      {outcome && !(patches.length > 0 && isPlain) && <span class="outcome">{outcome}</span>}
    </>
  );
  const showTask = () => {
    if (taskId !== undefined) post({ type: "task", taskId });
  };
  const openFile = () => {
    if (path !== undefined) post({ type: "open", path, line: undefined });
  };
  const actions =
    taskId === undefined ? (
      path !== undefined && tool !== "list" && <IconButton icon="go-to-file" title="Open the file" onClick={openFile} />
    ) : (
      <IconButton icon="terminal" title="Show its terminal" onClick={showTask} />
    );
  const diffs = () => patches.map((patch) => <Diff key={patch.path} patch={patch} isNamed={patches.length > 1} />);
  const text = output === "" ? undefined : () => <Output text={output} isLive={isLive} />;
  const opens = patches.length > 0 || ["shell", "repl", "ask"].includes(tool) || status === "failed";
  return (
    <div class={`call ${status}`} role="group" aria-label={`${title}, ${status}`}>
      <Fold head={head} actions={actions} opens={opens} body={patches.length > 0 ? diffs : text} />
    </div>
  );
}
