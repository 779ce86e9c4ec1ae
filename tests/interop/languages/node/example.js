// A leaderboard from Node.js. Usage: node example.js HOST:PORT

import { promisify } from "node:util";
import { connect } from "./client.js";

const client = connect(process.argv[2]);
const zAdd = promisify(client.zAdd.bind(client));
const sAdd = promisify(client.sAdd.bind(client));

const entries = [
  { member: "apple", score: 50 },
  { member: "香蕉", score: 70 },
  { member: "cherry", score: 60 },
];
console.log("added", (await zAdd({ key: "fruit", entries }))?.added);

// A range arrives in chunks.
for await (const chunk of client.zRange({ key: "fruit", rev: true, limit: 2 })) {
  for (const { member, score } of chunk.entries) console.log(member, score);
}

// In a pipeline, a failure is a reply like any other.
const pipeline = client.pipeline();
pipeline.write({
  commands: [
    { zincrby: { key: "fruit", member: "apple", increment: 25 } },
    { scard: { key: "fruit" } },
    { zrank: { key: "fruit", member: "durian" } },
  ],
});
pipeline.end();
for await (const { replies } of pipeline) {
  for (const { zincrby, zrank, error } of replies) {
    if (zincrby) console.log("score", zincrby.score);
    if (zrank) console.log("rank", zrank.rank ?? "absent");
    if (error) console.log("failed", error.reason);
  }
}

await sAdd({ key: "fruit", members: ["fig"] }).catch((error) => {
  console.log("refused", ...error.metadata.get("zset-reason"));
});
client.close();
