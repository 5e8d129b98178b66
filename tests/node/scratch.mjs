// Scratch homes. No test sees the real home, or the variables that lead to it.
import { cpSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

for (const name of Object.keys(process.env)) {
  if (/^(CLAUDE_CONFIG_DIR|CODEX_HOME|PI_|TURN_RECORD_|XDG_)/.test(name)) delete process.env[name];
}

/** Makes a copy of the sample home this process's own, and returns a root in it. */
export function scratch(t) {
  // On macOS the temporary folder lies behind a symlink.
  const home = mkdtempSync(join(realpathSync(tmpdir()), "turnrecord-"));
  t.after(() => rmSync(home, { recursive: true }));
  cpSync(new URL("../../examples/sample-home", import.meta.url), home, { recursive: true });
  process.env.HOME = home;
  return join(home, "record");
}
