use napi::bindgen_prelude::*;
use napi_derive::napi;
use redkit::seam::op;

use crate::convert::{Args, command, count, duration};
use crate::inbox::Inbox;

#[napi]
pub struct RateLimiter {
    limiter: redkit::RateLimiter,
}

impl From<redkit::RateLimiter> for RateLimiter {
    fn from(limiter: redkit::RateLimiter) -> Self {
        Self { limiter }
    }
}

#[napi]
impl RateLimiter {
    #[napi(catch_unwind)]
    pub fn try_acquire(
        &self,
        inbox: &mut Inbox,
        key: Args<'_>,
        cost: Option<Unknown<'_>>,
    ) -> Result<u32, String> {
        Ok(inbox.submit(op::try_admit(&self.limiter, command(key), count("cost", cost)?)))
    }

    #[napi(catch_unwind)]
    pub fn acquire(
        &self,
        inbox: &mut Inbox,
        key: Args<'_>,
        cost: Option<Unknown<'_>>,
        wait: Option<Unknown<'_>>,
    ) -> Result<u32, String> {
        Ok(inbox.submit(op::admit(
            &self.limiter,
            command(key),
            count("cost", cost)?,
            duration("wait", wait)?,
        )))
    }
}
