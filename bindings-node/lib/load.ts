// Finds the addon: beside this file if it was built from source, or else in a platform's package.

import { existsSync } from "node:fs";
import { join } from "node:path";

function builds(): string[] {
  const platform = `${process.platform}-${process.arch}`;
  // npm installs only the one for this C library, but some installers take both.
  return process.platform === "linux" ? [`${platform}-gnu`, `${platform}-musl`] : [platform];
}

export function loadAddon<Addon>(): Addon {
  if (existsSync(join(__dirname, "redkit.node"))) return require("./redkit.node");
  const packages = builds().map((build) => `@redkit/${build}`);
  const failures = [];
  for (const name of packages) {
    try {
      return require(name);
    } catch (failure) {
      failures.push(failure);
    }
  }
  throw new AggregateError(
    failures,
    `redkit cannot load its binary from ${packages.join(" or ")}. Install it again on this machine, ` +
      "with optional dependencies. If there is no such package, install redkit from git, which builds it.",
  );
}
