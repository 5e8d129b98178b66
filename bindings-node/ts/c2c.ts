/** c2c messages, schema v1. */

import { addon, attempt, parsed } from "./native.js";
import type { Failure, Turn } from "./types.js";
import { bytes, document } from "./values.js";

export interface Message {
  schema_version: 1;
  type: "dm" | "room" | "system";
  message_id?: string;
  ts?: number;
  from: { alias: string; host_id?: string; address?: string };
  to: string;
  source?: "local" | "relay";
  content: string;
  in_reply_to?: string;
  delivery?: { state: "queued" | "queued_offline" | "accepted" | "delivered" };
}

/** The v1 fields of a valid message. */
export function parse(message: object | string): Message {
  return JSON.parse(serialize(message));
}

/** A message as c2c writes it, followed by those keys of `legacy` that it lacks. */
export function serialize(message: object | string, legacy?: object | null): string {
  return attempt(() =>
    addon.c2cSerialize(document(message), legacy ? document(legacy) : undefined),
  );
}

/** Reads what `c2c send`, `poll-inbox`, `relay dm poll` or `monitor` printed. */
export function read(output: string | Uint8Array): {
  messages: Message[];
  skipped: number;
  errors: Failure[];
} {
  return parsed(() => addon.c2cRead(bytes(output)));
}

export function project(message: object | string): Turn {
  return parsed(() => addon.c2cProject(document(message)));
}

export function unproject(turn: Turn | string): Message {
  return parsed(() => addon.c2cUnproject(document(turn)));
}
