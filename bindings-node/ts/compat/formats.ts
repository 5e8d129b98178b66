/** `@awebai/turn-record/formats`. */

import { basename } from "node:path";

import { addon, attempt, parsed } from "../native.js";
import { bytes } from "../values.js";

export interface Excerpt {
  loc: string;
  role: string;
  text: string;
  ts: string;
}

export interface SessionFormat {
  source: string;
  defaultRoots(home?: string): string[];
  listFiles(roots: string[]): string[];
  sessionId(path: string): string;
  extractText(transcript: string | Uint8Array): Excerpt[];
}

export function extractSessionTextFor(source: string, transcript: string | Uint8Array): Excerpt[] {
  return parsed(() => addon.excerpts(source ?? "", bytes(transcript)));
}

function format(source: string): SessionFormat {
  return {
    source,
    defaultRoots: (home) => parsed(() => addon.defaultRoots(source, home)),
    listFiles: (roots) => parsed(() => addon.listFiles(source, roots)),
    sessionId: (path) => attempt(() => addon.sessionId(source, path)) ?? basename(path),
    extractText: (transcript) => extractSessionTextFor(source, transcript),
  };
}

export const SESSION_FORMATS: Record<string, SessionFormat> = Object.fromEntries(
  addon.sources().map((source) => [source, format(source)]),
);

export const extractCcText = SESSION_FORMATS.cc.extractText;
export const extractPiText = SESSION_FORMATS.pi.extractText;
export const extractCodexText = SESSION_FORMATS.codex.extractText;
