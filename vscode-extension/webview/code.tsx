// Code, diffs and output.

import type { ElementContent, RootContent } from "hast";
import { common, createLowlight } from "lowlight";
import type { ComponentChild } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";

import { type Patch, STAND_IN_MARK } from "../src/chat/state";
import { CopyButton, Fold, Icon, LongList, visible } from "./controls";
import { post } from "./host";

/** Some grammars take seconds over more. */
const MOST_HIGHLIGHTED = 30_000;
const MOST_DIFFS_UNFOLDED = 3;

const lowlight = createLowlight(common);

export function isLanguage(name: string): boolean {
  return /^[\w+#-]+$/.test(name) && !(name in Object.prototype) && lowlight.registered(name);
}

function highlighted(code: string, language: string): ComponentChild {
  const draw = (node: RootContent | ElementContent): ComponentChild => {
    if (node.type !== "element") return node.type === "text" ? node.value : null;
    return <span class={node.properties.className?.join(" ")}>{node.children.map(draw)}</span>;
  };
  if (code.length > MOST_HIGHLIGHTED || !isLanguage(language)) return code;
  return lowlight.highlight(language, code).children.map(draw);
}

export function CodeBlock({ code, language }: { code: string; language: string }) {
  const drawn = useMemo(() => highlighted(visible(code.replaceAll(STAND_IN_MARK, "")), language), [code, language]);
  return (
    <div class={language === "" ? "code plain" : "code"}>
      <pre>
        <code>{drawn}</code>
      </pre>
      <CopyButton text={code} title="Copy the code" />
    </div>
  );
}

const LINE_KINDS: Partial<Record<string, string>> = { "+": "added", "-": "removed", " ": "same" };

/** The lines after the names of the files, without blank ones at either end. */
function linesOf({ diff }: Patch): string[] {
  const lines = diff.split("\n");
  // A change of only the mode or the encoding has a remark in the place of its hunks.
  const header = lines.findIndex((line) => line.startsWith("@@"));
  if (header < 0 && lines[1]?.startsWith("+++ ")) return lines.slice(2).filter((line) => line !== "");
  const matters = (line: string, index: number) => index > header && line.trim() !== "";
  return lines.slice(lines.findIndex(matters), lines.findLastIndex(matters) + 1);
}

export function LineCounts({ added, removed }: { added: number; removed: number }) {
  return (
    <span class="size">
      <span class="plus">+{added}</span> <span class="minus">−{removed}</span>
    </span>
  );
}

export function Size({ patches }: { patches: Patch[] }) {
  const lines = patches.flatMap(linesOf).filter((line) => !line.startsWith(STAND_IN_MARK, 1));
  const count = (sign: string) => lines.filter((line) => line.startsWith(sign)).length;
  return count("+") + count("-") > 0 ? <LineCounts added={count("+")} removed={count("-")} /> : null;
}

/** A few diffs are shown at once. Of more, each is a row that opens. */
export function Diffs({ patches, areNamed }: { patches: Patch[]; areNamed: boolean }) {
  const keyOf = ({ path, note = "" }: Patch) => path + note;
  if (patches.length <= MOST_DIFFS_UNFOLDED) {
    return (
      <>
        {patches.map((patch) => (
          <Diff key={keyOf(patch)} patch={patch} isNamed={areNamed} />
        ))}
      </>
    );
  }
  const row = (patch: Patch) => {
    const head = (
      <>
        <Icon name="file" />
        <span class="title" title={patch.name}>
          {visible(patch.name)}
        </span>
        <Size patches={[patch]} />
        {patch.note && <span class="outcome">{patch.note}</span>}
      </>
    );
    return <Fold key={keyOf(patch)} head={head} body={() => <Diff patch={patch} isNamed={false} />} />;
  };
  return (
    <div class="diffs">
      <LongList entries={patches} row={row} />
    </div>
  );
}

export function Diff({ patch, isNamed }: { patch: Patch; isNamed: boolean }) {
  const language = patch.name.split(".").at(-1) ?? "";
  const rows = useMemo(
    () =>
      linesOf(patch).map((line) => {
        const kind = LINE_KINDS[line[0] ?? " "];
        const text = visible(line.replace(/\r$/, ""));
        if (!kind) return <div class="gap">{line.startsWith("@@") ? "⋯" : text.replace(/^\\ /, "")}</div>;
        return (
          <div class={kind}>
            <span class="sign">{text[0]}</span>
            {text.startsWith(STAND_IN_MARK, 1)
              ? text.slice(1 + STAND_IN_MARK.length)
              : highlighted(text.slice(1), language)}
          </div>
        );
      }),
    [patch, language],
  );
  const open = () => {
    post({ type: "open", path: patch.path, line: undefined });
  };
  return (
    <div class="diff">
      {isNamed && (
        <button type="button" class="link" onClick={open}>
          {patch.name}
          {patch.note && `, ${patch.note}`}
        </button>
      )}
      <pre tabIndex={0} aria-label={`Changes to ${patch.name}`}>
        <code>{rows}</code>
      </pre>
    </div>
  );
}

/** While it is live it follows its end, unless the user has scrolled away from there. */
export function Output({ text, isLive }: { text: string; isLive: boolean }) {
  const box = useRef<HTMLPreElement>(null);
  const last = box.current;
  const follows = isLive && (!last || last.scrollHeight - last.scrollTop - last.clientHeight < 4);
  useLayoutEffect(() => {
    if (follows) box.current?.scrollTo({ top: box.current.scrollHeight });
  });
  return (
    <pre class="output" ref={box} tabIndex={0} aria-label="Output">
      {visible(text)}
    </pre>
  );
}
