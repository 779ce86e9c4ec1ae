// Shows each claim of the guide's Node.js section, against the server at ZSET_ADDR.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { promisify } from "node:util";
import { connect } from "./client.js";

const address = process.env.ZSET_ADDR ?? assert.fail("ZSET_ADDR is not set");

/**
 * A client that calls any method with any fields, as untyped JavaScript may.
 * @param {import("@grpc/proto-loader").Options} [options]
 */
function untyped(options) {
  const client = /** @type {any} */ (connect(address, options));
  after(() => client.close());
  /** @type {(method: string, request: object) => Promise<any>} */
  return (method, request) =>
    client[method].responseStream
      ? client[method](request).toArray()
      : promisify(client[method].bind(client))(request);
}

const call = untyped();
const callPlain = untyped({});
const entries = [
  { member: "a", score: 1 },
  { member: "b", score: 2 },
];
await call("zAdd", { key: "z", entries });

test("a 64-bit integer is an object or a string unless asked otherwise", async () => {
  const request = { key: "z" };
  const { count } = await callPlain("zCard", request);
  assert.equal(count.constructor.name, "Long");
  assert.equal((await untyped({ longs: String })("zCard", request)).count + 1, "21");
  assert.equal((await call("zCard", request)).count, 2);
});

test("a wrongly cased field is dropped", async () => {
  const [right] = await call("zRange", { key: "z", byScore: { min: 2 } });
  const [wrong] = await call("zRange", { key: "z", by_score: { min: 2 } });
  const [kept] = await untyped({ keepCase: true })("zRange", { key: "z", byScore: { min: 2 } });
  assert.deepEqual([right, wrong, kept].map((chunk) => chunk.entries.length), [1, 2, 2]);
});

test("a wrongly cased flag widens a removal", async () => {
  await call("zAdd", { key: "removal", entries });
  const range = { min: 1, max: 2, max_exclusive: true };
  assert.equal((await call("zRemRangeByScore", { key: "removal", range })).count, 2);
});

test("an unknown enum name is dropped", async () => {
  const [right] = await call("zUnion", { keys: ["z", "z"], aggregate: "AGGREGATE_MAX" });
  const [wrong] = await call("zUnion", { keys: ["z", "z"], aggregate: "MAX" });
  assert.deepEqual([right.entries[0].score, wrong.entries[0].score], [1, 2]);
});

test("an empty list is undefined unless asked otherwise", async () => {
  assert.equal((await callPlain("zPopMin", { key: "missing" })).entries, undefined);
  assert.deepEqual((await call("zPopMin", { key: "missing" })).entries, []);
});

test("an absent rank is undefined, and the first is 0", async () => {
  assert.equal((await call("zRank", { key: "z", member: "c" })).rank, undefined);
  assert.equal((await call("zRank", { key: "z", member: "a" })).rank, 0);
});

test("a Date is sent as an empty Timestamp, which is refused", async () => {
  await call("zAdd", { key: "dated", entries });
  const at = new Date("2200-01-01");
  await assert.rejects(call("expire", { key: "dated", at }), /empty Timestamp/);
  const seconds = Math.ceil(at.getTime() / 1000);
  await call("expire", { key: "dated", at: { seconds } });
  assert.equal((await call("ttl", { key: "dated" })).at.seconds, seconds);
});

test("a method has its own name, and one in camel case", () => {
  const client = connect(address);
  assert.equal(client.bzPopMin, client.BZPopMin);
  assert.equal(client.zmScore, client.ZMScore);
  client.close();
});
