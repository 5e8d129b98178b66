// Rechecks the contract's three vector files with nothing but Node: node vectors/validate.mjs [DIR]
import assert from "node:assert/strict";
import { createHash, createPublicKey, verify } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const folder = process.argv[2] ?? fileURLToPath(new URL(".", import.meta.url));
const load = (name) => JSON.parse(readFileSync(join(folder, name), "utf8"));
const byCodePoint = (a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b));

function canonical(value) {
  if (typeof value === "number") assert(Number.isSafeInteger(value), "number");
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(canonical)}]`;
  const keys = Object.keys(value).sort(byCodePoint);
  return `{${keys.map((key) => `${JSON.stringify(key)}:${canonical(value[key])}`)}}`;
}

const coreOf = ({ id: _id, sig: _sig, ...core }) => canonical(core);
const idOf = (turn) => `t1:${createHash("sha256").update(coreOf(turn)).digest("hex")}`;

function holds(did, text, signature) {
  const digits = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz";
  const number = [...did.slice("did:key:z".length)].reduce(
    (sum, digit) => sum * 58n + BigInt(digits.indexOf(digit)),
    0n,
  );
  const x = Buffer.from(number.toString(16).replace(/^ed01/, ""), "hex").toString("base64url");
  const key = createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x } });
  return verify(null, Buffer.from(text), key, Buffer.from(signature, "base64"));
}

/** Throws an error whose message starts with the contract's name for the fault. */
function check(turn) {
  assert(idOf(turn) === turn.id, "id");
  if (turn.sig) assert(holds(turn.sig.by, coreOf(turn), turn.sig.sig), "sig");
  if (!turn.signed_payload) return;
  const signed = JSON.parse(turn.signed_payload);
  assert(holds(signed.from_did, turn.signed_payload, turn.signature), "signature");
  const repeated = [turn.ts, turn.from, turn.to, turn.body.subject, turn.body.text];
  assert.deepEqual(
    repeated,
    [signed.timestamp, signed.from, signed.to, signed.subject, signed.body],
    "consistency",
  );
}

function project(row, kind) {
  const { message_id, conversation_id, signature, signed_payload } = row;
  const said = signed_payload ? JSON.parse(signed_payload) : { ...row, timestamp: row.created_at };
  const origin = { message_id, conversation_id };
  if (!signed_payload) {
    const kept = ["from_did", "from_stable_id", "to_did", "to_stable_id", "priority"].filter(
      (key) => key in row,
    );
    Object.assign(origin, Object.fromEntries(kept.map((key) => [key, row[key]])), {
      timestamp_source: "created_at",
    });
  }
  return {
    v: 1,
    kind,
    ts: said.timestamp,
    from: said.from,
    to: said.to,
    thread: `aweb:conv:${conversation_id}`,
    body: { subject: said.subject, text: said.body },
    ...(signed_payload && { signature, signed_payload }),
    provenance: { source: `aweb-${kind}`, fidelity: "projected", origin },
  };
}

function longer(a, b) {
  const [short, long] = a.length < b.length ? [a, b] : [b, a];
  assert(
    short.every((turn, place) => turn.id === long[place].id),
    "prefix",
  );
  return long;
}

const [ids, projections, merges] = ["turn-id", "aweb-projection", "journal-merge"].map((name) =>
  load(`${name}-v1.json`),
);
for (const { turn, expected_canonical_core, expected_id } of ids.cases) {
  check(turn);
  assert.deepEqual([coreOf(turn), turn.id], [expected_canonical_core, expected_id]);
}
for (const { row, expected_turn } of projections.cases) {
  check(expected_turn);
  assert.equal(idOf(project(row, expected_turn.kind)), expected_turn.id);
}
const negatives = [ids, projections, merges].flatMap((file) => file.negatives);
for (const { turn, copy_a, copy_b, reject } of negatives) {
  assert.throws(() => (turn ? check(turn) : longer(copy_a, copy_b)), {
    message: new RegExp(`^${reject}\\b`),
  });
}

const streams = {};
for (const [name, copy] of Object.values(merges.replicas).flatMap((replica) =>
  Object.entries(replica.streams),
)) {
  copy.forEach(check);
  streams[name] = longer(streams[name] ?? [], copy);
}
const union = [
  ...new Map(
    Object.values(streams)
      .flat()
      .map((turn) => [turn.id, turn]),
  ).values(),
];
const hides = (stone, turn) =>
  stone.kind === "tombstone" &&
  [turn.from, merges.record_owner].includes(stone.from) &&
  stone.links.some((link) => link.rel === "tombstones" && link.ref === turn.id);
const isHidden = (turn) => union.some((stone) => hides(stone, turn));
const sortedIds = (turns) => turns.map((turn) => turn.id).sort();
const { expected } = merges;
for (const [name, length] of Object.entries(expected.merged_stream_lengths))
  assert.equal(streams[name].length, length);
assert.deepEqual(sortedIds(union), expected.union_ids);
assert.deepEqual(sortedIds(union.filter(isHidden)), expected.hidden_ids);
assert.deepEqual(sortedIds(union.filter((turn) => !isHidden(turn))), expected.visible_ids);
console.log(`${ids.cases.length + projections.cases.length + negatives.length + 1} vectors hold`);
