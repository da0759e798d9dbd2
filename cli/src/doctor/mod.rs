//! `redkit doctor`: whether a server, and this account on it, are fit for locks and queues.

mod access;
mod settings;

use std::time::{Duration, Instant};

use redkit::{Client, Command, Error, ErrorKind, seam};
use serde_json::json;

use self::settings::Settings;
use crate::args::Server;
use crate::{Failure, Format, Result, output, warnings};

const PINGS: usize = 25;
const SLOW: Duration = Duration::from_millis(5);

#[derive(Clone, Copy, PartialEq)]
enum Level {
    Ok,
    /// It works, with a weaker promise or less speed.
    Warn,
    Fail,
}

struct Finding {
    level: Level,
    found: String,
    fix: Option<String>,
}

fn ok(found: impl Into<String>) -> Finding {
    Finding { level: Level::Ok, found: found.into(), fix: None }
}

fn warn(found: impl Into<String>, fix: impl Into<String>) -> Finding {
    Finding { level: Level::Warn, found: found.into(), fix: Some(fix.into()) }
}

fn fail(found: impl Into<String>, fix: impl Into<String>) -> Finding {
    Finding { level: Level::Fail, ..warn(found, fix) }
}

struct Report {
    format: Format,
    failed: bool,
}

impl Report {
    /// `node` tells a Cluster's primaries apart.
    fn add(&mut self, check: &str, node: Option<&str>, Finding { level, found, fix }: Finding) -> Result {
        self.failed |= level == Level::Fail;
        let level = ["ok", "warn", "fail"][level as usize];
        if self.format == Format::Json {
            return output::json(
                json!({ "check": check, "node": node, "level": level, "found": found, "fix": fix }),
            );
        }
        let node = node.map(|node| format!("{node}: ")).unwrap_or_default();
        output::line(format_args!("{level:<5} {check:<12} {node}{found}"))?;
        fix.map_or(Ok(()), |fix| output::line(format_args!("{:18} Fix: {fix}", "")))
    }
}

pub async fn run(server: &Server, format: Format) -> Result {
    // Eviction has a finding of its own, and must not stop the others.
    let client = server.client_with(server.options().allow_eviction(true))?;
    let mut report = Report { format, failed: false };
    match client.connect().await {
        Ok(()) => examine(&client, &server.options().namespace, &mut report).await?,
        Err(error) => report.add("connection", None, unreachable(&error))?,
    }
    client.close().await;
    if report.failed { Err(Failure::status(1)) } else { Ok(()) }
}

fn unreachable(error: &Error) -> Finding {
    let fix = match error.kind() {
        ErrorKind::AuthError => "check the URL's user and password, and for TLS its ca, cert and key",
        ErrorKind::ServerError => "check the URL's database, and give the account +ping +select",
        _ => "check the URL's host and port, that the server is running, and whether it needs rediss://",
    };
    fail(error.message(), fix)
}

async fn examine(client: &Client, namespace: &str, report: &mut Report) -> Result {
    let warnings = warnings::divert();
    let infos = seam::call_on_primaries(client, Command::new("INFO")).await?;
    let syncs = seam::call_on_primaries(client, Command::new("CONFIG").arg("GET").arg("appendfsync")).await?;
    for (address, info) in &infos {
        let node = (infos.len() > 1).then_some(address.as_str());
        let sync = syncs.iter().find(|(other, _)| other == address);
        let sync = sync.and_then(|(_, reply)| reply.as_ref().ok()?.as_array()?.get(1)?.as_str());
        match info {
            Ok(info) => {
                let settings = Settings { info: info.as_str().unwrap_or_default(), appendfsync: sync };
                settings
                    .findings()
                    .into_iter()
                    .try_for_each(|(check, found)| report.add(check, node, found))?;
            }
            Err(error) if error.kind() == ErrorKind::ServerError => {
                let found = format!("version, eviction, persistence and replicas are unknown: {error}");
                report.add("settings", node, warn(found, "give the account +info"))?;
            }
            Err(error) => report.add("connection", node, unreachable(error))?,
        }
    }
    for finding in access::findings(client, namespace).await {
        report.add("permissions", None, finding)?;
    }
    if warnings.try_iter().any(|warning| warning.contains("WAIT")) {
        let found = "the server refuses WAIT, so a failover can lose locks and messages";
        report.add("permissions", None, warn(found, "give the account +wait"))?;
    }
    report.add("latency", None, latency(client).await.unwrap_or_else(|error| unreachable(&error)))
}

async fn latency(client: &Client) -> redkit::Result<Finding> {
    let mut trips = [Duration::ZERO; PINGS];
    for trip in &mut trips {
        let sent = Instant::now();
        client.call(Command::new("PING")).await?;
        *trip = sent.elapsed();
    }
    trips.sort();
    let [median, worst] = [PINGS / 2, PINGS - 1].map(|place| trips[place].as_secs_f64() * 1000.0);
    let found = format!("a round trip takes {median:.2} ms; the worst of {PINGS} took {worst:.2} ms");
    let fix = "run nearer to the server, or look for what keeps it busy with SLOWLOG GET";
    Ok(if trips[PINGS / 2] > SLOW { warn(found, fix) } else { ok(found) })
}
