import { argument, type Argument } from "./command.js";
import { calling } from "./errors.js";
import type { Client } from "./native.js";
import { run } from "./run.js";
import { entries } from "./values.js";

export interface ScanOptions {
  /** A glob, such as `user:*`. */
  match?: Argument;
  /** How much the server looks at for each page. Default: 1000. */
  count?: number;
}

async function* pages(
  client: Client,
  head: Argument[],
  { match, ...rest }: ScanOptions = {},
): AsyncGenerator<string[]> {
  const pattern = match === undefined ? [] : [argument(match, 0)];
  const scan = calling(() => client.scan(head.map(argument), pattern, entries(rest)));
  for (let page; (page = await run((inbox) => scan.nextPage(inbox)));) yield page;
}

/** @internal */
export async function* scanItems(...scan: Parameters<typeof pages>): AsyncGenerator<string> {
  for await (const page of pages(...scan)) yield* page;
}

/** @internal */
export async function* scanPairs(
  ...scan: Parameters<typeof pages>
): AsyncGenerator<[string, string]> {
  for await (const page of pages(...scan)) {
    for (let index = 0; index < page.length; index += 2) yield [page[index]!, page[index + 1]!];
  }
}
