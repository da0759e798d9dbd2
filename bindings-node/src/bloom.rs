use napi_derive::napi;
use redkit::seam::op;

use crate::convert::{Args, command};
use crate::inbox::Inbox;

#[napi]
pub struct Bloom {
    pub(crate) bloom: redkit::Bloom,
}

impl From<redkit::Bloom> for Bloom {
    fn from(bloom: redkit::Bloom) -> Self {
        Self { bloom }
    }
}

#[napi]
impl Bloom {
    #[napi(catch_unwind)]
    pub fn add(&self, inbox: &mut Inbox, items: Args<'_>) -> u32 {
        inbox.submit(op::add(&self.bloom, command(items)))
    }

    #[napi(catch_unwind)]
    pub fn contains(&self, inbox: &mut Inbox, items: Args<'_>) -> u32 {
        inbox.submit(op::contains(&self.bloom, command(items)))
    }

    #[napi(catch_unwind)]
    pub fn clear(&self, inbox: &mut Inbox) -> u32 {
        inbox.submit(op::clear(&self.bloom))
    }
}
