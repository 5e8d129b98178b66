#!/usr/bin/env node
// Becomes the executable, so that signals and the exit code are its own, and no Node waits beside it.
const { addon, attempt, executable } = require("../dist/native.js");

const argv = process.argv.slice(2);
// A shell's `<(...)` is an open descriptor, which an argument names.
const named = argv.flatMap((word) => word.match(/\/(?:dev|proc\/self)\/fd\/(\d+)$/)?.[1] ?? []);
try {
  attempt(() => addon.exec(executable, argv, [0, 1, 2, ...named.map(Number)]));
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
