// The session's settings and figures, under the composer's text.

import type { Button, ChatState } from "../src/chat/state";
import { Icon } from "./controls";
import { press } from "./host";

function Picker({ name, value, shown, button }: { name: string; value: string; shown?: string; button: Button }) {
  const title = `${name}: ${value}`;
  return (
    <button type="button" class={`picker ${button}`} title={title} aria-label={title} onClick={press(button)}>
      <span class="title">{shown ?? value}</span>
      <Icon name="chevron-down" />
    </button>
  );
}

export function Pickers({ state: { options } }: { state: ChatState }) {
  const { mode, model } = options;
  return (
    <div class="pickers">
      {mode && <Picker name="Mode" value={mode} button="pickMode" />}
      {model && <Picker name="Model" value={model} shown={model.split("/").at(-1) ?? model} button="pickModel" />}
    </div>
  );
}

const tokens = new Intl.NumberFormat("en", { notation: "compact" });

export function Meter({ state: { usage, folder, options } }: { state: ChatState }) {
  const { effort } = options;
  const share = usage && usage.size > 0 ? Math.min(Math.round((100 * usage.used) / usage.size), 100) : 0;
  const size = `${usage?.sizeIsAssumed ? "an assumed " : ""}${tokens.format(usage?.size ?? 0)}`;
  const context = `Context: ${tokens.format(usage?.used ?? 0)} of ${size} tokens`;
  return (
    <div class="row meter">
      <div class="pickers">
        {folder && <Picker name="Folder" value={folder} button="pickFolder" />}
        {effort && <Picker name="Effort" value={effort} shown={`${effort} effort`} button="pickEffort" />}
      </div>
      {usage && usage.size > 0 && (
        <span class="context" title={context}>
          <meter value={share} max={100} aria-label={context} /> {share}%
        </span>
      )}
      {usage?.cost !== undefined && (
        <span class="cost" title={usage.costIsEstimated ? "This chat's cost, estimated" : "This chat's cost"}>
          {usage.costIsEstimated && "≈"}${usage.cost.toFixed(usage.cost < 0.1 ? 3 : 2)}
        </span>
      )}
    </div>
  );
}
