#!/usr/bin/env node
const argv = process.argv.slice(2);
// The watcher stops by itself on these, where Node's own handler would kill it first.
if (argv.includes("--watch")) process.on("SIGTERM", () => {}).on("SIGINT", () => {});
process.exitCode = require("../dist/cli.js").run(argv);
