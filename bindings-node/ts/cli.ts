/** The `turn-record` command, as a child process. */

import { spawnSync } from "node:child_process";
import { constants } from "node:os";

import { TurnRecordError } from "./errors.js";
import { executable } from "./native.js";

/**
 * Runs the command with `argv`, which leaves out the program's name, and returns its exit code.
 * As in a shell, that is 128 plus the signal's number if a signal ended it.
 */
export function run(argv: string[]): number {
  if (!Array.isArray(argv) || argv.some((word) => typeof word !== "string" || word.includes("\0")))
    throw TurnRecordError.from({ code: "invalid_argument", message: "argv must be strings" });
  const { error, signal, status } = spawnSync(executable, argv, { stdio: "inherit" });
  if (error)
    throw TurnRecordError.from({ code: "io", message: `cannot run the command: ${error.message}` });
  return signal ? 128 + constants.signals[signal] : (status ?? 1);
}
