// Times calls through the Node package, and prints a name and its seconds on each line.
import { readFileSync } from "node:fs";
import * as tr from "turnrecord";

function report(name, call, runs = 9, calls = 1) {
  const times = Array.from({ length: runs }, () => {
    const started = performance.now();
    for (let count = 0; count < calls; count++) call();
    return (performance.now() - started) / 1000 / calls;
  });
  console.log(name, times.sort((a, b) => a - b)[runs >> 1]);
}

async function calls(reference) {
  const turn = JSON.parse(readFileSync("turn.json"));
  const signed = [JSON.parse(turn.signed_payload).from_did, turn.signed_payload, turn.signature];
  report("turnId", () => tr.turnId(turn), 9, 20_000);
  report("verify", () => tr.verifyDidKeySignature(...signed), 9, 1000);
  if (!reference) return;
  const theirs = await import(`${reference}/lib/canonical.mjs`);
  report("referenceTurnId", () => theirs.turnId(turn), 9, 20_000);
  report("referenceVerify", () => theirs.verifyDidKeySignature(...signed), 9, 1000);
}

function operations(thread, turn) {
  const record = new tr.Record("record", { owner: "bench" });
  const note = {
    v: 1,
    ts: "t",
    from: "bench",
    kind: "note",
    provenance: { source: "s", fidelity: "verbatim" },
  };
  let n = 0;
  report("search", () => record.search("the"));
  report("show", () => record.get(turn));
  report("thread", () => [...record.thread(thread)]);
  report("find", () => record.find("why does the parser crash"));
  report("conversation", () => record.conversation(thread));
  report("stats", () => record.stats());
  report("sessions", () => record.sessions());
  report("restore", () => record.restore(thread));
  report("append", () => record.append("bench~notes", { ...note, body: { n: n++ } }));
  report("import", () => record.importRows(readFileSync("rows"), { kind: "aweb" }), 1);
  report("sync", () => record.sync("replica"), 1);
  report("resync", () => record.sync("replica"), 1);
  record.forget({ ids: [turn] });
  report("compact", () => record.compact(), 1);
}

await { calls, operations }[process.argv[2]](...process.argv.slice(3));
