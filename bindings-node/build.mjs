// Builds the addon and the TypeScript into dist/. npm runs it on an install from git.

import { execFileSync } from "node:child_process";
import { copyFileSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const here = dirname(fileURLToPath(import.meta.url));
const run = (command, args, output = "inherit") =>
  execFileSync(command, args, {
    cwd: here,
    stdio: ["ignore", output, "inherit"],
    maxBuffer: 1 << 28,
  });

// Cargo says where it put the library, whatever the platform and target directory.
const report = ["--message-format", "json-render-diagnostics"];
const library = String(run("cargo", ["build", "--release", "--locked", ...report], "pipe"))
  .split("\n")
  .filter(Boolean)
  .map((line) => JSON.parse(line))
  .find((message) => message.target?.name === "redkit_node").filenames[0];

const typescript = dirname(createRequire(import.meta.url).resolve("typescript/package.json"));
rmSync(join(here, "dist"), { recursive: true, force: true });
run(process.execPath, [join(typescript, "bin", "tsc")]);
copyFileSync(library, join(here, "dist", "redkit.node"));
