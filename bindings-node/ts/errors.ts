/** The error classes. Each has the same `code` as in C, Python and the command's JSON. */

import type { Problem } from "./types.js";

export interface Reason {
  code: string;
  message: string;
  /** The JSON pointer of the value at fault. */
  pointer?: string;
}

export class TurnRecordError extends Error {
  code = "internal";
  pointer = "";

  constructor(message?: string, options?: ErrorOptions) {
    super(message, options);
    this.name = new.target.name;
  }

  static from({ code, message, pointer = "" }: Reason): TurnRecordError {
    return Object.assign(new this(message), { code, pointer });
  }
}

/** A value, turn, key or message is not what it must be. */
export class CanonicalError extends TurnRecordError {}

/** The record on disk refused a call. */
export class StoreError extends TurnRecordError {
  /** What a `restore` had to pass over. */
  declare problems?: Problem[];
  /** What that `restore` would have returned. */
  declare partial?: unknown;
}

/** The ignore file cannot be used, so nothing is captured. */
export class IgnoreError extends TurnRecordError {}
