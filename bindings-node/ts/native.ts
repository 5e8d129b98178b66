/** Loads the addon, and turns what it throws into our error classes. */

import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

import { CanonicalError, IgnoreError, type Reason, StoreError, TurnRecordError } from "./errors.js";

type Variables = { [name: string]: string };

export interface NativeJob {
  cancel(): void;
  progress(): string;
}

export interface NativeReply {
  body: Buffer;
  /** JSON text. */
  problems: string;
}

export interface NativeRecord {
  adjusted(owner: string | null, timeoutMs: number, staleMs: number): NativeRecord;
  withLockTimeout(seconds: number): NativeRecord;
  within(variables: Variables): NativeRecord;
  call(name: string, subject: string, input: string, data: Uint8Array): NativeReply;
  start(
    name: string,
    subject: string,
    input: string,
    data: Uint8Array,
    job: NativeJob,
  ): Promise<NativeReply>;
  iterate(name: string, subject: string, input: string): { read(): string | null; close(): void };
}

export interface NativeIgnore {
  ignores(path: string, names: string[]): boolean;
}

/** Structured values are JSON text. */
interface Addon {
  VERSION: string;
  MAX_DEPTH: number;
  NativeJob: new () => NativeJob;
  NativeRecord: new (
    root: string | null,
    owner: string | null,
    variables: Variables,
  ) => NativeRecord;
  NativeIgnore: new (patterns: string[], variables: Variables) => NativeIgnore;
  variableNames(): string[];
  errorFamily(code: string): string;
  canonicalJson(value: string): string;
  coreString(turn: string): string;
  turnId(turn: string): string;
  turnText(turn: string): string;
  finishTurn(turn: string, seed?: Buffer): string;
  verifyTurn(turn: string): string;
  checkConsistency(turn: string): boolean;
  sha256Hex(data: Uint8Array): string;
  verifySignature(
    did: string,
    payload: Uint8Array,
    signature: string,
  ): "verified" | "unverified" | "failed";
  generateSeed(): Buffer;
  didFromSeed(seed: Uint8Array): string;
  sign(seed: Uint8Array, payload: Uint8Array): string;
  didFromPublicKey(key: Uint8Array): string;
  publicKeyFromDid(did: string): Buffer;
  stableIdFromDid(did: string): string;
  awebColumns(): string[];
  awebIsSignedField(key: string): boolean;
  awebProject(row: string, kind?: string): string;
  awebUnproject(turn: string, envelope?: Buffer): string;
  awebStatus(row: string): string;
  awebPayload(fields: string): Buffer;
  verifyEnvelope(envelope: string): string;
  envelopeSignedBytes(envelope: string): Buffer;
  checkCanonical(json: Uint8Array): string;
  objectSignedBytes(object: string): Buffer;
  signObject(object: string, seed: Uint8Array): string;
  verifyObject(object: string, did: string): "verified" | "unverified" | "failed";
  projectCommLog(entry: string, account: string): string;
  unprojectCommLog(turn: string): string;
  projectInteractionLog(entry: string, account: string, workspace?: string): string;
  unprojectInteractionLog(turn: string): string;
  c2cSerialize(message: string, legacy?: string): string;
  c2cRead(output: Uint8Array): string;
  c2cProject(message: string): string;
  c2cUnproject(turn: string): string;
  mergeDecide(local: string, foreign: string): string;
  mergeEffective(streams: string, recordOwner?: string): string;
  verifyBundle(bundle: Uint8Array, key?: string): string;
  sealsChain(ids: string, after: string): string;
  sealsMake(seed: Uint8Array, draft: string, earlier: string): string;
  sealsVerify(keys: string, stream: string, turns: string, seals: string): string;
  policyWeigh(policy: string, streams: string): string;
  policyNextStep(rules: string, stream: string, copies: string): string;
  claimOf(turn: string): string;
  honours(authority: string, author: string, speaker: string): boolean;
  frameJournal(bytes: Buffer): string;
  streamOwner(stream: string): string;
  ignorePatterns(text: string): string[];
  sources(): string[];
  sessionId(source: string, path: string): string | null;
  excerpts(source: string, transcript: Uint8Array): string;
  survey(transcript: Uint8Array): string;
  eventCore(event: string): string;
  base58Decode(text: string): Buffer;
  repairTail(path: string): void;
  globMatches(tokens: string, text: string): boolean;
  defaultRoots(source: string, variables: Variables): string[];
  listFiles(source: string, roots: string[], variables: Variables): string[];
  commLogFolder(variables: Variables): string;
  listLogs(folder: string): string[];
  awStream(owner: string): string;
  exec(program: string, argv: string[], descriptors: number[]): never;
  testPanic(): void;
}

// A checkout or a tarball has the addon beside it; the registry's package has one per platform.
const built = join(__dirname, "..", "turnrecord.node");
const addonPath = existsSync(built)
  ? built
  : require.resolve(`turnrecord-${process.platform}-${process.arch}`);
export const addon: Addon = require(addonPath);

/** The `turn-record` command. It is a program of its own, so that the addon has none of its code. */
export const executable = join(addonPath, "..", "turn-record");

/** The error for `reason`. As in the JS reference, `usual` is the class of the module that was called. */
export function errorFor(reason: Reason, usual: typeof TurnRecordError): TurnRecordError {
  if (reason.code === "invalid_ignore") return IgnoreError.from(reason);
  const classes: Record<string, typeof TurnRecordError> = {
    json: CanonicalError,
    store: StoreError,
    internal: TurnRecordError,
  };
  return (classes[addon.errorFamily(reason.code)] ?? usual).from(reason);
}

export function translate(thrown: unknown, usual: typeof TurnRecordError): unknown {
  const { code, message } = thrown as { code?: unknown; message: string };
  if (thrown instanceof TurnRecordError || typeof code !== "string") return thrown;
  if (code === "GenericFailure" && message.startsWith("{"))
    return errorFor(JSON.parse(message), usual);
  // N-API names its own refusals, such as StringExpected, and may quote the value.
  const isRefusal = code === "InvalidArg" || code.endsWith("Expected");
  return isRefusal
    ? usual.from({ code: "invalid_argument", message: "an argument has the wrong type" })
    : thrown;
}

export function attempt<T>(call: () => T, usual: typeof TurnRecordError = CanonicalError): T {
  try {
    return call();
  } catch (thrown) {
    throw translate(thrown, usual);
  }
}

/** As `attempt`, for a call that gives JSON text. */
export function parsed<T>(call: () => string, usual: typeof TurnRecordError = CanonicalError): T {
  return JSON.parse(attempt(call, usual));
}

// Each call copies these. Copying all of `process.env` would cost more than a short call does.
const RECORD_VARIABLES = addon.variableNames();

/** Variables of `process.env` as they are now. A worker has its own, which the addon cannot see. */
export function variables(): Variables {
  const found: Variables = {};
  for (const name of RECORD_VARIABLES) {
    const value = process.env[name];
    if (value !== undefined) found[name] = String(value);
  }
  try {
    found.HOME ||= homedir();
  } catch {
    // The account has no home. Only a call that needs one fails, and it says so.
  }
  return found;
}

/** A missing `root` or `owner` is chosen as the command chooses it. */
export function openRecord(root?: string | null, owner?: string | null): NativeRecord {
  return attempt(
    () => new addon.NativeRecord(root ?? null, owner ?? null, variables()),
    StoreError,
  );
}
