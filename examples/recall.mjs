// Captures this machine's transcripts into a record, and searches it: node recall.mjs DIR WORDS...
import { Record } from "turnrecord";

const [root, ...words] = process.argv.slice(2);
const record = new Record(root);

const { appended, failed } = await record.captureAsync(
  {},
  { signal: AbortSignal.timeout(600_000) },
);
console.log(`${appended} new turns`);
for (const problem of failed) console.error(problem.message);

for (const hit of record.search(words.join(" "), { limit: 5 })) {
  // Record text is untrusted, and quoting keeps its control characters off the terminal.
  console.log(hit.id, JSON.stringify(hit.role), JSON.stringify(hit.snip));
}
