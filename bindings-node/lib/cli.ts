#!/usr/bin/env node
// The `redkit` command, which the addon carries.

import { addon } from "./native.js";

process.exit(addon.command(process.argv.slice(2)));
