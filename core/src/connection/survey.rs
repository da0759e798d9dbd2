//! What locks and queues need to know about the server: its clock, and whether it evicts keys.

use std::time::Duration;

use super::{Command, Endpoint, Reply, Request, Router, Slot};
use crate::lease::Moment;
use crate::{Error, ErrorKind, Result, locked};

/// How far the server's clock may step back without breaking a promise.
pub const CLOCK_BOUND: Duration = Duration::from_secs(5);
const REFRESH: Duration = Duration::from_secs(60);

/// What a feature keeps on the server.
#[derive(Clone, Copy)]
pub enum Keeps {
    ExpiringKeys,
    LastingKeys,
}

#[derive(Clone, Copy, PartialEq)]
enum Evicts {
    Nothing,
    ExpiringKeys,
    AllKeys,
}

#[derive(Clone, Copy)]
pub struct Survey {
    server_millis: u64,
    /// When the reply came, which makes the estimate of the server's clock err on the early side.
    received: Moment,
    refresh_at: Moment,
    evicts: Evicts,
}

impl Survey {
    /// The server's time in milliseconds since 1970. The client's own calendar clock plays no part.
    pub fn server_now(&self) -> u64 {
        self.server_millis + self.received.elapsed().as_millis() as u64
    }

    fn endangers(&self, keeps: Keeps) -> bool {
        matches!((self.evicts, keeps), (Evicts::AllKeys, _) | (Evicts::ExpiringKeys, Keeps::ExpiringKeys))
    }
}

/// A server that hides `INFO` is taken at its word.
fn eviction(info: &Reply) -> Evicts {
    let field = |name| info.as_str()?.lines().find_map(|line| line.strip_prefix(name));
    match (field("maxmemory:"), field("maxmemory_policy:").unwrap_or_default()) {
        (Some("0"), _) => Evicts::Nothing,
        (_, policy) if policy.starts_with("allkeys-") => Evicts::AllKeys,
        (_, policy) if policy.starts_with("volatile-") => Evicts::ExpiringKeys,
        _ => Evicts::Nothing,
    }
}

impl Endpoint {
    pub(super) fn forget_survey(&self) {
        locked(&self.survey).take();
    }

    /// How long the server keeps a record of a request: until no copy of it can still be in time.
    pub fn memory(&self) -> Duration {
        self.timeout + CLOCK_BOUND
    }
}

impl Router {
    /// Asks the server now.
    pub async fn survey(&self) -> Result<Survey> {
        let request = Request::of(&[&Command::new("INFO").arg("memory"), &Command::new("TIME")]);
        let mut replies = self.read(Slot::ANY, request).await?;
        let received = Moment::now();
        let server_millis = replies.pop().unwrap_or(Reply::Nil).into_result()?.parse(|time| {
            let [seconds, micros] = time.as_array()? else { return None };
            Some(seconds.as_count()? * 1000 + micros.as_count()? / 1000)
        })?;
        let evicts = replies
            .first()
            .filter(|_| !self.endpoint.options.allow_eviction)
            .map_or(Evicts::Nothing, eviction);
        let survey = Survey { server_millis, received, refresh_at: received + REFRESH, evicts };
        Ok(*locked(&self.endpoint.survey).insert(survey))
    }

    pub async fn recent_survey(&self) -> Result<Survey> {
        if let Some(survey) = &mut *locked(&self.endpoint.survey) {
            let now = Moment::now();
            if now < survey.refresh_at {
                return Ok(*survey);
            }
            // Other callers go on with the old one meanwhile.
            survey.refresh_at = now + self.endpoint.timeout;
        }
        Box::pin(self.survey()).await
    }

    pub async fn refuse_eviction(&self, keeps: Keeps) -> Result<Survey> {
        let mut survey = self.recent_survey().await?;
        if survey.endangers(keeps) {
            survey = Box::pin(self.survey()).await?;
        }
        if survey.endangers(keeps) {
            let policy = if survey.evicts == Evicts::AllKeys { "allkeys-*" } else { "volatile-*" };
            let why = format!(
                "the server's maxmemory-policy is {policy}, so it may delete these keys when it is full; set \
                 the policy to noeviction, or accept the risk with the client's allow_eviction option"
            );
            return Err(Error::new(ErrorKind::UnsafeServer, why));
        }
        Ok(survey)
    }
}
