// The card of a tool call.

import { type Call, type CallStatus, counted, IN_BACKGROUND } from "../src/chat/state";
import { Diffs, Output, Size } from "./code";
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

const EDIT_TOOLS = ["edit", "write", "apply_patch"];

export function CallCard({ call }: { call: Call }) {
  const { tool, title, status, output, patches, patchesLeftOut, path, taskId } = call;
  // A replay does not say how a task ended.
  const gist = call.gist === IN_BACKGROUND && taskId === undefined ? "started" : call.gist;
  const isLive = status === "running" || taskId !== undefined;
  const spins = status === "pending" || status === "running";
  const icon = spins
    ? "loading"
    : (TROUBLE_ICONS[status] ?? TOOL_ICONS[tool] ?? (tool.startsWith("mcp") ? "plug" : "tools"));
  const isPlain = status === "done" || status === "pending" || status === "running";
  const outcome = isPlain || (tool === "shell" && status === "failed" && gist.startsWith("exit")) ? gist : status;
  // An edit's diff says all that its output does. A command's output is of interest besides what it changed.
  const isOnlyDiff = patches.length > 0 && EDIT_TOOLS.includes(tool);

  const head = (
    <>
      <Icon name={icon} spins={spins} />
      <span class="title" title={title}>
        {visible(title)}
      </span>
      {patchesLeftOut === 0 && <Size patches={patches} />}
      {outcome && !(isOnlyDiff && isPlain) && <span class="outcome">{outcome}</span>}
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
  const body = () => (
    <>
      {output !== "" && !isOnlyDiff && <Output text={output} isLive={isLive} />}
      <Diffs patches={patches} areNamed={patches.length > 1 || !isOnlyDiff} />
      {patchesLeftOut > 0 && <p class="aside more">The review has {counted(patchesLeftOut, "more file")}.</p>}
    </>
  );
  const opens = patches.length > 0 || ["shell", "repl", "ask"].includes(tool) || status === "failed";
  return (
    <div class={`call ${status}`} role="group" aria-label={`${title}, ${status}`}>
      <Fold
        head={head}
        actions={actions}
        opens={opens}
        body={output === "" && patches.length + patchesLeftOut === 0 ? undefined : body}
      />
    </div>
  );
}
