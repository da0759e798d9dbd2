//! Findings from one server's `INFO`. Each is `None` if the server hides what it needs.

use super::{Finding, fail, ok, warn};

const OLDEST_VERSION: [u64; 2] = [6, 2];
/// The core stops counting on a replica that is further behind.
const MAX_LAG_SECONDS: u64 = 2;

pub struct Settings<'a> {
    pub info: &'a str,
    /// Only `CONFIG` tells this, and many hosts refuse it.
    pub appendfsync: Option<&'a str>,
}

impl Settings<'_> {
    pub fn findings(&self) -> [(&'static str, Finding); 5] {
        let checks = [
            ("version", self.version()),
            ("eviction", self.eviction()),
            ("memory", self.memory()),
            ("persistence", self.persistence()),
            ("replicas", self.replicas()),
        ];
        let hidden = || warn("the server's INFO does not show it", "check it in your provider's settings");
        checks.map(|(check, finding)| (check, finding.unwrap_or_else(hidden)))
    }

    fn field(&self, name: &str) -> Option<&str> {
        self.info.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))
    }

    fn number(&self, name: &str) -> Option<u64> {
        self.field(name)?.parse().ok()
    }

    fn version(&self) -> Option<Finding> {
        if let Some(version) = self.field("valkey_version") {
            return Some(ok(format!("Valkey {version}")));
        }
        let version = self.field("redis_version")?;
        Some(if version.split('.').map_while(|part| part.parse::<u64>().ok()).lt(OLDEST_VERSION) {
            fail(format!("Redis {version} is too old"), "upgrade to Redis 6.2 or later, or to Valkey")
        } else {
            ok(format!("Redis {version}"))
        })
    }

    fn eviction(&self) -> Option<Finding> {
        let policy = self.field("maxmemory_policy")?;
        let fix = "set maxmemory-policy to noeviction, and keep caches on another server";
        let at_risk = match policy.split_once('-') {
            Some(("allkeys", _)) => "locks and queues",
            Some(("volatile", _)) => "locks",
            _ => return Some(ok(format!("the policy is {policy}"))),
        };
        Some(if self.number("maxmemory") == Some(0) {
            warn(format!("{policy} does nothing now, but would evict {at_risk} once maxmemory is set"), fix)
        } else {
            fail(format!("{policy} may delete {at_risk}, so redkit refuses to use them"), fix)
        })
    }

    fn memory(&self) -> Option<Finding> {
        let used = self.field("used_memory_human")?;
        let Some(percent) = (self.number("used_memory")? * 100).checked_div(self.number("maxmemory")?) else {
            return Some(ok(format!("{used} used, with no limit")));
        };
        let found = format!("{used} used, {percent}% of maxmemory");
        let fix = "raise maxmemory, or drain queues and purge dead letters; a full server refuses sends";
        Some(if percent >= 90 { warn(found, fix) } else { ok(found) })
    }

    fn persistence(&self) -> Option<Finding> {
        if ["aof_last_write_status", "rdb_last_bgsave_status"]
            .iter()
            .any(|name| self.field(name) == Some("err"))
        {
            let fix = "check the server's disk space and its directory's permissions; its log has the cause";
            return Some(fail("the last write to disk failed, so the server may refuse writes", fix));
        }
        Some(match (self.number("aof_enabled")?, self.appendfsync) {
            (0, _) => warn(
                "there is no append-only file, so a restart loses every lock and message since the last snapshot",
                "CONFIG SET appendonly yes, and put the same in the server's configuration",
            ),
            (_, Some("always")) => ok("every write is synced to the append-only file"),
            (_, Some("everysec")) => {
                ok("the append-only file is synced each second; a power cut can lose that second")
            }
            (_, Some(_)) => warn(
                "the append-only file is never synced, so a power cut can lose many seconds of writes",
                "set appendfsync to everysec or always",
            ),
            (_, None) => {
                ok("there is an append-only file; CONFIG is refused, so how often it is synced is unknown")
            }
        })
    }

    fn replicas(&self) -> Option<Finding> {
        if self.field("role")? != "master" {
            return Some(fail(
                "this is a replica, not a primary",
                "use the primary's address, or a Sentinel URL",
            ));
        }
        let keeps_up = |replica: &&str| {
            let lag = replica.split(',').find_map(|part| part.strip_prefix("lag=")?.parse::<u64>().ok());
            replica.contains("state=online") && lag.is_none_or(|lag| lag <= MAX_LAG_SECONDS)
        };
        let all = self.number("connected_slaves")?;
        let live = (0..all).filter_map(|index| self.field(&format!("slave{index}"))).filter(keeps_up).count();
        let found = format!("{live} of {all} keeping up");
        Some(match all {
            0 => warn(
                "there are none, so locks and queues depend on this one machine",
                "add a replica, under Sentinel or in a Cluster",
            ),
            _ if live as u64 == all => ok(found),
            _ => warn(found, "check the others' load and network; promoting one that is behind loses writes"),
        })
    }
}
