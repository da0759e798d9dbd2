//! When a write counts although no replica has it.

use std::sync::Arc;

use super::survey::Survey;
use super::{Broken, Node, Reply, Router, Slot};
use crate::{Error, ErrorKind, Result, locked};

/// What was known of a slot's primary when a write set out. That can be old, as a renewal has no time to ask.
pub struct Footing {
    /// How many replicas the write should wait for.
    pub replicas: usize,
    node: Arc<Node>,
    epoch: u64,
    survey: Option<Survey>,
}

impl Router {
    pub fn footing(&self, slot: Slot) -> Footing {
        let (endpoint, node) = (&self.endpoint, self.endpoint.node(slot));
        let (epoch, survey) = (node.epoch(), *locked(&node.survey));
        let unknown = || endpoint.options.replicas.unwrap_or(endpoint.is_managed().into());
        Footing { replicas: survey.map_or_else(unknown, |survey| survey.replicas), node, epoch, survey }
    }

    /// Lets a write that no replica confirmed count after all, if its primary may now go on alone.
    pub async fn go_on_alone(
        &self,
        slot: Slot,
        sent: Result<Vec<Reply>, Broken>,
    ) -> Result<Vec<Reply>, Broken> {
        let Err(Broken { unconfirmed: Some(epoch), .. }) = sent else { return sent };
        let alone = Box::pin(self.survey(slot)).await.is_ok_and(|survey| survey.replicas == 0)
            && self.endpoint.node(slot).epoch() == epoch;
        sent.or_else(|broken| if alone { Ok(broken.replies) } else { Err(broken) })
    }

    /// Fails a write that waited for no replica on the strength of knowledge that has turned out to be stale.
    pub async fn vouch_for(&self, slot: Slot, footing: &Footing) -> Result<()> {
        if footing.replicas > 0 || self.endpoint.options.replicas.is_some() {
            return Ok(());
        }
        let is_same_primary =
            || Arc::ptr_eq(&self.endpoint.node(slot), &footing.node) && footing.node.epoch() == footing.epoch;
        let was_alone = footing.survey.is_some_and(|survey| survey.shows_it_alone())
            || Box::pin(self.is_alone_now(slot)).await;
        (was_alone && is_same_primary()).then_some(()).ok_or_else(|| {
            Error::new(
                ErrorKind::OutcomeUnknown,
                "no replica confirmed it, and the primary may have one by now",
            )
        })
    }

    /// Of many calls at once, one asks.
    async fn is_alone_now(&self, slot: Slot) -> bool {
        let _turn = tokio::time::timeout(self.endpoint.timeout, self.surveying.lock()).await;
        let known = *locked(&self.endpoint.node(slot).survey);
        match known.filter(|survey| survey.replicas > 0 || survey.shows_it_alone()) {
            Some(survey) => survey.replicas == 0,
            None => self.survey(slot).await.is_ok_and(|survey| survey.replicas == 0),
        }
    }
}
