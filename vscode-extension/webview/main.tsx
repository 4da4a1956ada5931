// The chat's page, from top to bottom.

import { render } from "preact";

import { Announcer } from "./announcer";
import { Composer } from "./composer";
import { useTold } from "./host";
import { Log } from "./log";
import { Trays } from "./trays";
import { ObstacleNote, Welcome } from "./welcome";
import "./styles/index.css";

function Page() {
  const told = useTold();
  if (!told) return null;
  const { state, items, edition, kept } = told;
  const isEmpty = items.length === 0 && state.approvals.length === 0;
  return (
    <>
      {isEmpty ? <Welcome state={state} /> : <Log key={edition} state={state} items={items} kept={kept.anchor} />}
      <ObstacleNote state={state} />
      <Trays state={state} />
      <Composer state={state} items={items} kept={kept} />
      <Announcer state={state} items={items} edition={edition} />
    </>
  );
}

render(<Page />, document.body.appendChild(document.createElement("main")));
