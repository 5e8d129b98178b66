// Builds the addon, the command and the JavaScript around them. npm runs this as `prepare`, twice
// for a git URL.
import { execFileSync } from "node:child_process";
import { copyFileSync, renameSync } from "node:fs";
import { fileURLToPath } from "node:url";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const output = (program, ...words) =>
  execFileSync(program, words, {
    cwd: here(".."),
    encoding: "utf8",
    maxBuffer: 1 << 26,
    stdio: ["ignore", "pipe", "inherit"],
  });

const profile = process.env.PROFILE ?? "release";
const messages = output(
  "cargo",
  "build",
  "--locked",
  "-p",
  "turnrecord-node",
  "-p",
  "turnrecord-cli",
  "--profile",
  profile,
  "--message-format=json-render-diagnostics",
);
const artifacts = messages
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));
for (const [target, name] of [
  ["turnrecord_node", "turnrecord.node"],
  ["turn-record", "turn-record"],
]) {
  const [built] = artifacts.findLast((message) => message.target?.name === target).filenames;
  // A rename, since writing over a file that a process has loaded crashes it.
  copyFileSync(built, here(`${name}.new`));
  renameSync(here(`${name}.new`), here(name));
}
process.stderr.write(output("tsc", "-p", here(".")));
