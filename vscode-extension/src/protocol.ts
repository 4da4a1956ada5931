// The server's methods and types, which are generated into wire.ts, and the helpers for using them.

import type * as wire from "./wire";

export type * from "./wire";

/** The error code of a prompt that needs a key or a sign-in. */
export const NEEDS_KEY = -32000;

/** Params as they are passed. An optional field may be `undefined`, since JSON then leaves it out. */
export type Sent<Params> = { [K in keyof Params]: Params[K] | (undefined extends Params[K] ? undefined : never) };

/** A range in a document. */
export interface Place {
  uri: string;
  range: wire.Range;
}

/** All that `_meta.pillion` can hold, on one message of the server's or another. */
type Meta = Partial<
  wire.UserMessageMeta &
    wire.AgentMessageMeta &
    wire.CallStartedMeta &
    wire.CallEndedMeta &
    wire.UsageMeta &
    wire.SessionMeta &
    wire.PermissionMeta
>;

export function metaOf(message: { _meta?: Record<string, unknown> | null }): Meta {
  return message._meta?.["pillion"] ?? {};
}
