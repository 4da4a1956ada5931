// The files that a turn has changed, shown at its end.

import { counted } from "../src/chat/state";
import type { ChangedFile } from "../src/wire";
import { LineCounts } from "./code";
import { Fold, Icon, IconButton, LongList, visible } from "./controls";
import { post, SENT } from "./host";

const STANDINGS = ["applied", "proposed", "unsure"] as const;

const HEADINGS: Record<ChangedFile["standing"], (count: number) => string> = {
  applied: (count) => `Changed ${counted(count, "file")}`,
  proposed: (count) => `Proposed changes to ${counted(count, "file")}`,
  unsure: (count) => `${counted(count, "file")} changed while a command ran`,
};

export function TurnChanges({ files, offersDiff }: { files: ChangedFile[]; offersDiff: boolean }) {
  const groups = STANDINGS.map((standing) => ({ standing, files: files.filter((file) => file.standing === standing) }));
  const showDiff = () => {
    post({ type: "send", draft: { text: "/diff", images: [] }, later: false, withActiveFile: false });
    dispatchEvent(new Event(SENT));
  };
  const diffButton = <IconButton icon="diff" title="Show this turn's diff" onClick={showDiff} />;
  return (
    <section class="turn-changes" aria-label="Changed files">
      {groups
        .filter(({ files }) => files.length > 0)
        .map(({ standing, files }, index) => {
          const head = (
            <>
              <Icon name={standing === "unsure" ? "question" : "files"} />
              <span class="title">{HEADINGS[standing](files.length)}</span>
            </>
          );
          const body = () => (
            <div class="files">
              <LongList entries={files} row={(file) => <FileRow key={file.name} file={file} />} />
            </div>
          );
          return (
            <Fold key={standing} head={head} actions={offersDiff && index === 0 && diffButton} body={body} opens />
          );
        })}
    </section>
  );
}

function FileRow({ file }: { file: ChangedFile }) {
  const { name, added, removed } = file;
  const open = () => {
    post({ type: "openChange", name });
  };
  const remark = remarkOn(file);
  return (
    <div class="row">
      <button type="button" class="head" title={`Open the changes to ${name}`} onClick={open}>
        <Icon name="file" />
        <span class="title">{visible(name)}</span>
        {added !== null && removed !== null && added + removed > 0 && <LineCounts added={added} removed={removed} />}
        {remark !== "" && <span class="outcome">{visible(remark)}</span>}
      </button>
    </div>
  );
}

function remarkOn({ from, change, standing, added }: ChangedFile): string {
  const remarks = [
    from !== null && `was ${from}`,
    change === "created" && "new",
    change === "deleted" && "deleted",
    added === null && "binary",
    standing === "unsure" && "may be yours",
  ];
  return remarks.filter(Boolean).join(", ");
}
