import { readSync, writeSync } from "node:fs";

function mark() {
  writeSync(1, "mark\n");
  readSync(0, Buffer.alloc(1));
}

export async function timed(work) {
  mark();
  const start = performance.now();
  await work();
  const seconds = (performance.now() - start) / 1000;
  mark();
  return seconds;
}

export async function repeat(times, step) {
  for (let i = 0; i < times; i++) await step();
}
