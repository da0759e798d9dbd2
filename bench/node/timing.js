export async function timed(work) {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

export async function repeat(times, step) {
  for (let i = 0; i < times; i++) await step();
}
