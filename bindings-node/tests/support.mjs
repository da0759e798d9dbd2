import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

import { connect } from "redkit";
import { LocalServer } from "redkit/testing";

export { assert, sleep };
export { test } from "node:test";

process.env.REDIS_URL = new LocalServer().url;

/** A client with a namespace of its own, on this file's server. */
export async function open(t) {
  const namespace = `${randomUUID()}:`;
  const client = await connect(undefined, { namespace });
  t.after(() => client.close({ timeout: 0 }));
  return { client, namespace };
}

export async function until(condition) {
  for (const deadline = Date.now() + 30_000; !(await condition()); await sleep(5)) {
    assert.ok(Date.now() < deadline, "the condition never came true");
  }
}

export function untilCounts(queue, expected) {
  return until(async () => {
    const stats = await queue.stats();
    return ["ready", "active", "delayed", "dead"].every((n) => stats[n] === (expected[n] ?? 0));
  });
}

/** Starts a program that has a connected `client`. */
export function program(t, namespace, code, ...flags) {
  const header = `const client = await (await import("redkit")).connect(undefined, { namespace: "${namespace}" });`;
  const child = spawn(process.execPath, [...flags, "--input-type=module", "-e", header + code], {
    cwd: new URL(".", import.meta.url),
    stdio: ["ignore", "pipe", "inherit"],
    timeout: 30_000,
    killSignal: "SIGKILL",
  });
  t.after(() => child.kill("SIGKILL"));
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const exited = once(child, "exit");
  return {
    child,
    line: async () => (await lines.next()).value,
    status: async () => (await exited)[0],
  };
}
