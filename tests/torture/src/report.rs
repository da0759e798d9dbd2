use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::time::Duration;

use tempfile::TempDir;

use crate::Plan;
use crate::check::Violation;
use crate::history::{History, Outcome};

const SHOWN: usize = 10;

pub struct Report {
    pub plan: Plan,
    pub history: History,
    pub violations: Vec<Violation>,
    pub(crate) took: Duration,
    /// Has the drivers' warnings.
    pub(crate) folder: TempDir,
}

impl Report {
    /// Those that succeeded, by kind.
    fn operations(&self) -> [(&'static str, usize); 5] {
        let History { holds, sendings, deliveries, transfers, audits, counters, remains, .. } = &self.history;
        let accepted = sendings.iter().filter(|sending| sending.outcome == Outcome::Done);
        let transfers = transfers.iter().filter(|transfer| transfer.outcome == Outcome::Done).count();
        let guarded: usize = remains.commits.iter().map(|(_, fences)| fences.len()).sum();
        [
            ("grants", holds.len()),
            ("transactions", transfers + audits.len() + guarded + remains.paid.len()),
            ("messages sent", accepted.map(|sending| sending.numbers.len()).sum()),
            ("messages delivered", deliveries.iter().map(|delivery| delivery.numbers.len()).sum()),
            ("commands", counters.iter().map(|counter| counter.replies.len()).sum()),
        ]
    }

    /// Keeps the log, writes the history beside it with a record a line, and returns their folder.
    pub fn keep(self) -> PathBuf {
        let folder = self.folder.keep();
        let mut file = BufWriter::new(File::create(folder.join("history")).unwrap());
        let history = &self.history;
        macro_rules! write_each {
            ($($list:ident),*) => {$(
                history.$list.iter().for_each(|it| writeln!(file, "{} {it:?}", stringify!($list)).unwrap());
            )*};
        }
        write_each!(
            faults, failovers, handovers, holds, sightings, sendings, deliveries, transfers, audits, counters
        );
        writeln!(file, "{:?}", history.remains).unwrap();
        self.violations.iter().for_each(|violation| writeln!(file, "{violation:?}").unwrap());
        folder
    }
}

fn tally<K: fmt::Display>(counts: impl IntoIterator<Item = (K, usize)>) -> String {
    let (total, parts) = counts.into_iter().fold((0, Vec::new()), |(total, mut parts), (name, count)| {
        parts.push(format!("{count} {name}"));
        (total + count, parts)
    });
    format!("{total} ({})", parts.join(", "))
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { plan, history, violations, took, .. } = self;
        let mut faults = BTreeMap::new();
        history.faults.iter().for_each(|(fault, _)| *faults.entry(format!("{fault:?}")).or_default() += 1);
        writeln!(f, "{}, seed {}, {took:.0?}", plan.topology, plan.seed)?;
        writeln!(f, "  operations  {}", tally(self.operations()))?;
        writeln!(f, "  faults      {}", tally(faults))?;
        writeln!(f, "  failovers   {}", history.failovers.len())?;
        writeln!(f, "  errors      {}", tally(history.errors.clone()))?;
        write!(f, "  violations  {}", violations.len())?;
        violations.iter().take(SHOWN).try_for_each(|it| write!(f, "\n    {:?}: {}", it.promise, it.detail))
    }
}
