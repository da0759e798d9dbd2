// Run several: one leads at a time, and another takes over when it stops or is cut off.

import { connect, LockLost } from "redkit";

async function lead(term) {
  console.log(`leading, in term ${term.fence}`);
  const work = setInterval(() => {}, 1000); // the leader's work goes here
  await new Promise((lost) => term.onLost(lost));
  clearInterval(work);
}

const election = (await connect()).lock("example:leader", { lease: 2000 });
for (;;) {
  await election.run(lead).catch((error) => {
    if (!(error instanceof LockLost)) throw error;
    console.log("no longer leading");
  });
}
