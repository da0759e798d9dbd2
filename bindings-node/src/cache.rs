use napi::bindgen_prelude::*;
use napi_derive::napi;
use redkit::seam::{self, op};

use crate::convert::{Args, Content, body, command};
use crate::inbox::Inbox;

#[napi]
pub struct Cache {
    cache: redkit::Cache,
}

impl From<redkit::Cache> for Cache {
    fn from(cache: redkit::Cache) -> Self {
        Self { cache }
    }
}

#[napi]
impl Cache {
    #[napi(catch_unwind)]
    pub fn look_up(&self, inbox: &mut Inbox, keys: Args<'_>) -> u32 {
        inbox.submit(op::look_up(&self.cache, command(keys)))
    }

    #[napi(catch_unwind)]
    pub fn invalidate(&self, inbox: &mut Inbox, keys: Args<'_>) -> u32 {
        inbox.submit(op::invalidate(&self.cache, command(keys)))
    }
}

#[napi]
pub struct Load {
    load: Option<Box<seam::Load>>,
}

impl From<Box<seam::Load>> for Load {
    fn from(load: Box<seam::Load>) -> Self {
        Self { load: Some(load) }
    }
}

#[napi]
impl Load {
    #[napi(getter)]
    pub fn positions(&self) -> Vec<u32> {
        self.load.iter().flat_map(|load| load.positions()).map(|position| position as u32).collect()
    }

    /// Each value comes with whether it is JSON.
    #[napi(catch_unwind)]
    pub fn finish(
        &mut self,
        inbox: &mut Inbox,
        keys: Args<'_>,
        values: Vec<(Content<'_>, bool)>,
    ) -> Result<u32> {
        let load = self.load.take().ok_or_else(|| Error::from_reason("it has already ended"))?;
        let values = values.into_iter().map(|(content, json)| body(content, json)).collect();
        Ok(inbox.submit(op::finish_load(load, command(keys), values)))
    }

    /// Others are waiting for its keys, and must not have to wait for the garbage collector.
    #[napi(catch_unwind)]
    pub fn abandon(&mut self) {
        self.load = None;
    }
}
