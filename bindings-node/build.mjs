// Builds the addon and the JavaScript around it. npm runs this as `prepare`, twice for a git URL.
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
  "--profile",
  profile,
  "--message-format=json-render-diagnostics",
);
const artifacts = messages
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));
const [library] = artifacts.findLast(
  (message) => message.target?.name === "turnrecord_node",
).filenames;
// A rename, since writing over an addon that a process has loaded crashes it.
copyFileSync(library, here("turnrecord.new.node"));
renameSync(here("turnrecord.new.node"), here("turnrecord.node"));
process.stderr.write(output("tsc", "-p", here(".")));
