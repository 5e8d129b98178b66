/** The shapes of turns and reports. Reports have the fields of the command's `--json`. */

import type { Reason } from "./errors.js";

export type Json = null | boolean | number | string | Json[] | JsonObject;

export interface JsonObject {
  [key: string]: Json;
}

export interface TurnCore {
  v: number;
  ts: string;
  from: string;
  to?: string | string[];
  thread?: string;
  kind: string;
  body: JsonObject;
  links?: { rel: string; ref: string }[];
  signature?: string;
  signed_payload?: string;
  provenance: { source: string; fidelity: string; origin?: JsonObject; runtime?: JsonObject };
}

export interface Turn extends TurnCore {
  id: string;
  sig?: { by: string; sig: string };
}

/** A turn whose `objects`, which do not enumerate, are stored with it when it is appended. */
export interface Projection extends Turn {
  readonly objects: Buffer[];
}

export type Status = "verified" | "verified_legacy" | "unverified" | "failed";
export type Check = "passed" | "failed" | "absent";

export interface Verification {
  ok: boolean;
  /** The record would serve the turn: at most its source signature failed. */
  sound: boolean;
  id: string | null;
  id_check: Check;
  envelope: Check;
  envelope_signer: string | null;
  consistency: Check;
  source: Status;
  source_signer: string | null;
  reasons: Reason[];
}

/** An item of a batch that could not be handled. */
export interface Failure extends Reason {
  index: number;
}

/** A file, stream or object that could not be handled. */
export interface Problem extends Reason {
  subject: string;
}

export interface Appended {
  ids: (string | null)[];
  appended: number;
  duplicates: number;
  errors: Failure[];
}

export interface ImportOptions {
  kind: "aweb" | "c2c" | "aw-log" | "interaction-log";
  account?: string;
  workspace?: string;
}

export interface Imported extends Omit<Appended, "ids"> {
  stream: string;
  rows: number;
  skipped: number;
}

export interface SessionFilters {
  /** An age such as "7d", or a date or time. */
  since?: string | Date;
  cwd?: string;
  limit?: number;
}

export interface SearchFilters extends SessionFilters {
  kind?: string;
  thread?: string;
  from?: string;
  role?: string;
  source?: string;
  before?: string | Date;
  sort?: "relevance" | "time";
}

/** Hits or sessions. With any `problems`, there may be more than these. */
export type Results<Item> = Item[] & { readonly problems: Problem[] };

export interface Hit {
  id: string;
  ts: string;
  from_name: string;
  to_name: string | null;
  thread: string | null;
  kind: string;
  source: string;
  stream: string;
  loc: string;
  role: string;
  snip: string;
  status?: Status;
}

export interface Session {
  thread: string;
  source: string;
  last_ts: string;
  cwd: string | null;
  turns: number;
  title: string | null;
  stream: string;
  other_versions: string[];
  subagents: Session[];
}

export interface CaptureOptions {
  sessionsOnly?: boolean;
  awOnly?: boolean;
  noIndex?: boolean;
  roots?: { source: string; path: string }[];
  commLogDir?: string;
  /** Patterns, in place of the record's ignore file. */
  ignore?: string[];
}

export type SourceCounts = {
  [count in "sessions" | "appended" | "unchanged" | "held" | "ignored" | "streams"]: number;
};

export interface LogCounts {
  account: string;
  path: string;
  stream: string;
  ignored: boolean;
  entries: number;
  appended: number;
  skipped: number;
  failed: number;
}

export interface Captured {
  owner: string;
  appended: number;
  ignored: number;
  held: string[];
  incomplete: string[];
  failed: Problem[];
  damaged: Problem[];
  sources: { [source: string]: SourceCounts | undefined };
  logs: LogCounts[];
}

export interface RestoreOptions {
  output?: string;
  toHarness?: boolean;
  cwd?: string;
  stream?: string;
}

export interface Restored {
  thread: string;
  stream: string;
  other_versions: string[];
  lines: number;
  forgotten: number;
  paths: string[];
  cwd: string | null;
  resume: string[] | null;
  notes: string[];
  problems: Problem[];
}

export interface Verified {
  ok: boolean;
  streams: number;
  turns: number;
  objects: number;
  faults: Problem[];
  notices: Problem[];
  repaired: string[];
}

export interface ForgetOptions {
  ids?: string[];
  thread?: string;
  matching?: string;
  /** Accept the loss of the lines that `verify` finds missing. */
  lost?: boolean;
  reason?: string;
  dryRun?: boolean;
}

export interface Forgotten {
  turns: { id: string; thread: string | null; line: number | null }[];
  objects: string[];
  damaged_lines: number;
  lost: { stream: string; line: number; count: number }[];
  tombstones: number;
  dry_run: boolean;
  problems: Problem[];
}

export interface Compacted {
  erased: number;
  streams: { [old: string]: string };
  retired: string[];
  objects_removed: number;
  files_scrubbed: number;
  unadopted: string[];
  unreachable: string[];
  problems: Problem[];
}

export interface Transfer {
  turns: number;
  streams: number;
  objects: number;
  mended: string[];
  retired: string[];
}

export interface Synced {
  pulled: Transfer;
  pushed: Transfer;
  problems: Problem[];
}

export interface Counts {
  turns: number;
  hidden: number;
  superseded: number;
  docs: number;
}

/** For the Promise form of a call. */
export interface Control {
  signal?: AbortSignal;
  onProgress?: (progress: { stage: string; done: number; total: number }) => void;
}
