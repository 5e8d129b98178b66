/**
 * The methods of `Record` that only pass their arguments on.
 * Generated from api/src/operations.rs by `make generate`. Do not edit it.
 */

import { Calls, options } from "./call.js";
import type * as T from "./types.js";
import { bytes } from "./values.js";

export class Operations extends Calls {
  /** Projects exported rows and appends them. A bad row is in `errors`, and the rest land. */
  importRows(data: string | Uint8Array, given: T.ImportOptions): T.Imported {
    return this.perform({ name: "import_rows", data: bytes(data), input: options(given) });
  }

  /** Projects exported rows and appends them. A bad row is in `errors`, and the rest land. */
  async importRowsAsync(
    data: string | Uint8Array,
    given: T.ImportOptions,
    control?: T.Control,
  ): Promise<T.Imported> {
    return this.performAsync(
      { name: "import_rows", data: bytes(data), input: options(given) },
      control,
    );
  }

  /** Imports the rows in a file, which is read a piece at a time and so may be of any size. */
  importFile(path: string, given: T.ImportOptions): T.Imported {
    return this.perform({ name: "import_file", subject: path, input: options(given) });
  }

  /** Imports the rows in a file, which is read a piece at a time and so may be of any size. */
  async importFileAsync(
    path: string,
    given: T.ImportOptions,
    control?: T.Control,
  ): Promise<T.Imported> {
    return this.performAsync(
      { name: "import_file", subject: path, input: options(given) },
      control,
    );
  }

  /**
   * Captures what is new in transcripts and aw logs. A file that fails is in `failed`, and the rest
   * are captured.
   */
  capture(given?: T.CaptureOptions): T.Captured {
    return this.perform({ name: "capture", input: options(given) });
  }

  /**
   * Captures what is new in transcripts and aw logs. A file that fails is in `failed`, and the rest
   * are captured.
   */
  async captureAsync(given?: T.CaptureOptions, control?: T.Control): Promise<T.Captured> {
    return this.performAsync({ name: "capture", input: options(given) }, control);
  }

  /** The visible turn with this id or unique prefix, if there is one. */
  get(turnId: string): T.Turn | null {
    return this.perform({ name: "get", subject: turnId });
  }

  /** The visible turn with this id or unique prefix, if there is one. */
  async getAsync(turnId: string, control?: T.Control): Promise<T.Turn | null> {
    return this.performAsync({ name: "get", subject: turnId }, control);
  }

  /**
   * The visible turn that was made from the message with this id, if there is one. Of several, it
   * is one whose sender's signature holds.
   */
  getByOrigin(messageId: string, given?: T.OriginFilters): T.Turn | null {
    return this.perform({ name: "get_by_origin", subject: messageId, input: options(given) });
  }

  /**
   * The visible turn that was made from the message with this id, if there is one. Of several, it
   * is one whose sender's signature holds.
   */
  async getByOriginAsync(
    messageId: string,
    given?: T.OriginFilters,
    control?: T.Control,
  ): Promise<T.Turn | null> {
    return this.performAsync(
      { name: "get_by_origin", subject: messageId, input: options(given) },
      control,
    );
  }

  /**
   * A page of visible turns, each message once. Paging on with `after` misses nothing that is
   * appended meanwhile, whatever its time.
   */
  turns(given?: T.TurnFilters): T.TurnPage {
    return this.perform({ name: "turns", input: options(given) });
  }

  /**
   * A page of visible turns, each message once. Paging on with `after` misses nothing that is
   * appended meanwhile, whatever its time.
   */
  async turnsAsync(given?: T.TurnFilters, control?: T.Control): Promise<T.TurnPage> {
    return this.performAsync({ name: "turns", input: options(given) }, control);
  }

  /**
   * The visible turns of the thread with exactly this name, as a conversation reads. If some cannot
   * be read, it fails after giving the rest.
   */
  thread(thread: string, given?: T.ThreadOptions): Generator<T.Turn> {
    return this.iterate({ name: "thread", subject: thread, input: options(given) });
  }

  /** The turns that have text before and after one turn of its thread. */
  around(turnId: string, given?: T.AroundOptions): T.Around {
    return this.perform({ name: "around", subject: turnId, input: options(given) });
  }

  /** The turns that have text before and after one turn of its thread. */
  async aroundAsync(
    turnId: string,
    given?: T.AroundOptions,
    control?: T.Control,
  ): Promise<T.Around> {
    return this.performAsync({ name: "around", subject: turnId, input: options(given) }, control);
  }

  /** Searches the text of every visible turn, and gives the best hits first. */
  search(query: string, given?: T.SearchFilters): T.Results<T.Hit> {
    return this.perform({ name: "search", subject: query, input: options(given) });
  }

  /** Searches the text of every visible turn, and gives the best hits first. */
  async searchAsync(
    query: string,
    given?: T.SearchFilters,
    control?: T.Control,
  ): Promise<T.Results<T.Hit>> {
    return this.performAsync({ name: "search", subject: query, input: options(given) }, control);
  }

  /**
   * The sessions and conversations that fit a question in plain words, best first. With no words,
   * those that pass the filters, newest first. Credentials are masked.
   */
  find(question: string, given?: T.FindFilters): T.Found {
    return this.perform({ name: "find", subject: question, input: options(given) });
  }

  /**
   * The sessions and conversations that fit a question in plain words, best first. With no words,
   * those that pass the filters, newest first. Credentials are masked.
   */
  async findAsync(question: string, given?: T.FindFilters, control?: T.Control): Promise<T.Found> {
    return this.performAsync({ name: "find", subject: question, input: options(given) }, control);
  }

  /** The captured sessions, newest first. */
  sessions(given?: T.SessionFilters): T.Results<T.Session> {
    return this.perform({ name: "sessions", input: options(given) });
  }

  /** The captured sessions, newest first. */
  async sessionsAsync(
    given?: T.SessionFilters,
    control?: T.Control,
  ): Promise<T.Results<T.Session>> {
    return this.performAsync({ name: "sessions", input: options(given) }, control);
  }

  /**
   * The thread of every conversation, sessions and messages alike, and whether an ignore rule
   * covers it. A message that has no thread is found with `turns`.
   */
  threads(): T.ThreadList {
    return this.perform({ name: "threads" });
  }

  /**
   * The thread of every conversation, sessions and messages alike, and whether an ignore rule
   * covers it. A message that has no thread is found with `turns`.
   */
  async threadsAsync(control?: T.Control): Promise<T.ThreadList> {
    return this.performAsync({ name: "threads" }, control);
  }

  /**
   * A session or a thread of messages as a person reads it: prompts, replies, and each tool's call
   * with its result. Credentials are masked.
   */
  conversation(thread: string, given?: T.ConversationOptions): T.Conversation {
    return this.perform({ name: "conversation", subject: thread, input: options(given) });
  }

  /**
   * A session or a thread of messages as a person reads it: prompts, replies, and each tool's call
   * with its result. Credentials are masked.
   */
  async conversationAsync(
    thread: string,
    given?: T.ConversationOptions,
    control?: T.Control,
  ): Promise<T.Conversation> {
    return this.performAsync(
      { name: "conversation", subject: thread, input: options(given) },
      control,
    );
  }

  /** How many sessions, prompts and tokens there were, by day, project, model or harness. */
  stats(given?: T.StatsOptions): T.Stats {
    return this.perform({ name: "stats", input: options(given) });
  }

  /** How many sessions, prompts and tokens there were, by day, project, model or harness. */
  async statsAsync(given?: T.StatsOptions, control?: T.Control): Promise<T.Stats> {
    return this.performAsync({ name: "stats", input: options(given) }, control);
  }

  /**
   * Captures what is new, gives a session back to its harness, and says how to resume it. It starts
   * no program. It refuses the lines of an owner that is not trusted.
   */
  resume(thread: string, given?: T.ResumeOptions): T.Resumption {
    return this.perform({ name: "resume", subject: thread, input: options(given) });
  }

  /**
   * Captures what is new, gives a session back to its harness, and says how to resume it. It starts
   * no program. It refuses the lines of an owner that is not trusted.
   */
  async resumeAsync(
    thread: string,
    given?: T.ResumeOptions,
    control?: T.Control,
  ): Promise<T.Resumption> {
    return this.performAsync({ name: "resume", subject: thread, input: options(given) }, control);
  }

  /** Puts back all of this machine's sessions that their harnesses have deleted. */
  restoreMissing(given?: T.MissingOptions): T.PutBack {
    return this.perform({ name: "restore_missing", input: options(given) });
  }

  /** Puts back all of this machine's sessions that their harnesses have deleted. */
  async restoreMissingAsync(given?: T.MissingOptions, control?: T.Control): Promise<T.PutBack> {
    return this.performAsync({ name: "restore_missing", input: options(given) }, control);
  }

  /**
   * A session with the seal that covers it, which `verify_bundle` checks with no record. It fails
   * unless the session is whole. Another owner's seal names more of that owner's streams.
   */
  bundle(thread: string, given?: T.BundleOptions): Buffer {
    return this.perform(
      { name: "bundle", subject: thread, input: options(given), read: (reply) => reply },
    );
  }

  /**
   * A session with the seal that covers it, which `verify_bundle` checks with no record. It fails
   * unless the session is whole. Another owner's seal names more of that owner's streams.
   */
  async bundleAsync(thread: string, given?: T.BundleOptions, control?: T.Control): Promise<Buffer> {
    return this.performAsync(
      { name: "bundle", subject: thread, input: options(given), read: (reply) => reply },
      control,
    );
  }

  /** The id of every stream. */
  streams(): string[] {
    return this.perform({ name: "streams" });
  }

  /** The id of every stream. */
  async streamsAsync(control?: T.Control): Promise<string[]> {
    return this.performAsync({ name: "streams" }, control);
  }

  /** A stream's turns as stored, with nothing hidden or checked. */
  readStream(stream: string): Generator<T.Turn> {
    return this.iterate({ name: "read_stream", subject: stream });
  }

  /** Stores bytes durably as an object, and gives its `sha256:` reference. */
  putObject(data: string | Uint8Array): string {
    return this.perform({ name: "put_object", data: bytes(data) });
  }

  /** Stores bytes durably as an object, and gives its `sha256:` reference. */
  async putObjectAsync(data: string | Uint8Array, control?: T.Control): Promise<string> {
    return this.performAsync({ name: "put_object", data: bytes(data) }, control);
  }

  /** An object's bytes, checked against its reference. */
  getObject(ref: string): Buffer {
    return this.perform({ name: "get_object", subject: ref, read: (reply) => reply });
  }

  /** An object's bytes, checked against its reference. */
  async getObjectAsync(ref: string, control?: T.Control): Promise<Buffer> {
    return this.performAsync({ name: "get_object", subject: ref, read: (reply) => reply }, control);
  }

  /** Whether an object is stored. */
  hasObject(ref: string): boolean {
    return this.perform({ name: "has_object", subject: ref });
  }

  /** Whether an object is stored. */
  async hasObjectAsync(ref: string, control?: T.Control): Promise<boolean> {
    return this.performAsync({ name: "has_object", subject: ref }, control);
  }

  /**
   * Hides turns on every replica: by id, thread, folder, stream or age, or by text that they hold.
   */
  forget(given?: T.ForgetOptions): T.Forgotten {
    return this.perform({ name: "forget", input: options(given) });
  }

  /**
   * Hides turns on every replica: by id, thread, folder, stream or age, or by text that they hold.
   */
  async forgetAsync(given?: T.ForgetOptions, control?: T.Control): Promise<T.Forgotten> {
    return this.performAsync({ name: "forget", input: options(given) }, control);
  }

  /** Removes what this machine has forgotten from the disk. */
  compact(): T.Compacted {
    return this.perform({ name: "compact" });
  }

  /** Removes what this machine has forgotten from the disk. */
  async compactAsync(control?: T.Control): Promise<T.Compacted> {
    return this.performAsync({ name: "compact" }, control);
  }

  /** The credentials in the record, masked, with where each is. */
  secrets(given?: T.SecretsOptions): T.Secrets {
    return this.perform({ name: "secrets", input: options(given) });
  }

  /** The credentials in the record, masked, with where each is. */
  async secretsAsync(given?: T.SecretsOptions, control?: T.Control): Promise<T.Secrets> {
    return this.performAsync({ name: "secrets", input: options(given) }, control);
  }

  /** Adds a rule that keeps sessions out of the record, and says what it matches. */
  ignore(rule: string): T.Ignored {
    return this.perform({ name: "ignore", subject: rule });
  }

  /** Adds a rule that keeps sessions out of the record, and says what it matches. */
  async ignoreAsync(rule: string, control?: T.Control): Promise<T.Ignored> {
    return this.performAsync({ name: "ignore", subject: rule }, control);
  }

  /** Merges with the replica in the folder `other`, in both directions. */
  sync(other: string, given?: T.SyncOptions): T.Synced {
    return this.perform({ name: "sync", subject: other, input: options(given) });
  }

  /** Merges with the replica in the folder `other`, in both directions. */
  async syncAsync(other: string, given?: T.SyncOptions, control?: T.Control): Promise<T.Synced> {
    return this.performAsync({ name: "sync", subject: other, input: options(given) }, control);
  }

  /** Signs what this machine's streams now hold, so that a later cut or change shows. */
  seal(): T.Sealed {
    return this.perform({ name: "seal" });
  }

  /** Signs what this machine's streams now hold, so that a later cut or change shows. */
  async sealAsync(control?: T.Control): Promise<T.Sealed> {
    return this.performAsync({ name: "seal" }, control);
  }

  /** Every owner that this machine knows of, with its keys and whether it is trusted. */
  owners(): T.Results<T.OwnerSummary> {
    return this.perform({ name: "owners" });
  }

  /** Every owner that this machine knows of, with its keys and whether it is trusted. */
  async ownersAsync(control?: T.Control): Promise<T.Results<T.OwnerSummary>> {
    return this.performAsync({ name: "owners" }, control);
  }

  /** Accepts another machine's key, and lets it erase here what it forgets. */
  trust(owner: string, given?: T.TrustOptions): T.OwnerSummary {
    return this.perform({ name: "trust", subject: owner, input: options(given) });
  }

  /** Accepts another machine's key, and lets it erase here what it forgets. */
  async trustAsync(
    owner: string,
    given?: T.TrustOptions,
    control?: T.Control,
  ): Promise<T.OwnerSummary> {
    return this.performAsync({ name: "trust", subject: owner, input: options(given) }, control);
  }

  /** Takes over the streams of a machine that is gone, so that this one can erase from them. */
  adopt(owner: string): T.OwnerSummary {
    return this.perform({ name: "adopt", subject: owner });
  }

  /** Takes over the streams of a machine that is gone, so that this one can erase from them. */
  async adoptAsync(owner: string, control?: T.Control): Promise<T.OwnerSummary> {
    return this.performAsync({ name: "adopt", subject: owner }, control);
  }

  /** Checks every id, signature, seal, object and journal. */
  verify(given?: T.VerifyOptions): T.Verified {
    return this.perform({ name: "verify", input: options(given) });
  }

  /** Checks every id, signature, seal, object and journal. */
  async verifyAsync(given?: T.VerifyOptions, control?: T.Control): Promise<T.Verified> {
    return this.performAsync({ name: "verify", input: options(given) }, control);
  }

  /** What is in the record, and how capture last went. */
  status(): T.CaptureStatus {
    return this.perform({ name: "status" });
  }

  /** What is in the record, and how capture last went. */
  async statusAsync(control?: T.Control): Promise<T.CaptureStatus> {
    return this.performAsync({ name: "status" }, control);
  }

  /** As `status`, with the record's size and sessions. It counts from the index, so it is quick. */
  overview(): T.RecordOverview {
    return this.perform({ name: "overview" });
  }

  /** As `status`, with the record's size and sessions. It counts from the index, so it is quick. */
  async overviewAsync(control?: T.Control): Promise<T.RecordOverview> {
    return this.performAsync({ name: "overview" }, control);
  }

  /** Builds the search index anew. */
  reindex(): T.Counts {
    return this.perform({ name: "reindex" });
  }

  /** Builds the search index anew. */
  async reindexAsync(control?: T.Control): Promise<T.Counts> {
    return this.performAsync({ name: "reindex" }, control);
  }

  /** Makes the key that signs every later turn, and gives its did:key. */
  keygen(): string {
    return this.perform({ name: "keygen" });
  }

  /** Makes the key that signs every later turn, and gives its did:key. */
  async keygenAsync(control?: T.Control): Promise<string> {
    return this.performAsync({ name: "keygen" }, control);
  }
}
