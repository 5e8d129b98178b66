/** aweb mail and chat, and the aw client's logs. */

import { type Call, noRecord, perform, performAsync } from "./call.js";
import { addon, attempt, parsed } from "./native.js";
import type { Control, JsonObject, Projection, Status, Turn } from "./types.js";
import { batch, bytes, document, fields, text } from "./values.js";

const COLUMNS = new Set(addon.awebColumns());

function columns(row: object | string): string {
  return fields(row, (key) => COLUMNS.has(key));
}

/** The turn for a row of the server's database or HTTP API. */
export function project(row: object | string, kind?: "mail" | "chat"): Projection {
  const { turn, objects } = parsed<{ turn: Projection; objects: string[] }>(() =>
    addon.awebProject(columns(row), kind),
  );
  return Object.defineProperty(turn, "objects", {
    value: objects.map((object) => Buffer.from(object)),
  });
}

/** The row that `turn` came from. An encrypted one needs the object that its body refers to. */
export function unproject(turn: Turn | string, envelope?: Uint8Array): JsonObject {
  const object = envelope ?? (turn as Projection | null)?.objects?.[0];
  return parsed(() => addon.awebUnproject(document(turn), object && bytes(object)));
}

/** The status that the aweb server gives `row`. */
export function verificationStatus(row: object | string): Status {
  return attempt(() => addon.awebStatus(columns(row))) as Status;
}

function statusCall(rows: Iterable<object | string>): Call<Status[]> {
  return { name: "verification_statuses", input: batch(rows, columns)[0] };
}

/** `verificationStatus` for each of `rows`, on all cores. An unreadable row has "failed". */
export function verificationStatuses(rows: Iterable<object | string>): Status[] {
  return perform(noRecord(), statusCall(rows));
}

export async function verificationStatusesAsync(
  rows: Iterable<object | string>,
  control?: Control,
): Promise<Status[]> {
  return performAsync(noRecord(), statusCall(rows), control);
}

/** The bytes that a sender signs: the canonical JSON of the signed fields of `message`. */
export function canonicalPayload(message: object): Buffer {
  return attempt(() => addon.awebPayload(fields(message, addon.awebIsSignedField)));
}

export function projectCommLog(entry: object | string, account: string): Turn {
  return parsed(() => addon.projectCommLog(fields(entry), text(account)));
}

export function unprojectCommLog(turn: Turn | string): JsonObject {
  return parsed(() => addon.unprojectCommLog(document(turn)));
}

export function projectInteractionLog(
  entry: object | string,
  account: string,
  workspace?: string,
): Turn {
  return parsed(() => addon.projectInteractionLog(fields(entry), text(account), workspace));
}

export function unprojectInteractionLog(turn: Turn | string): JsonObject {
  return parsed(() => addon.unprojectInteractionLog(document(turn)));
}
