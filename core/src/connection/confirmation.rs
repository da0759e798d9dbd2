//! When a write counts although the replicas that it waited for have not all confirmed it, or were too few.

use std::sync::Arc;

use tokio::time::Instant;

use super::link::TICK;
use super::survey::Survey;
use super::{Broken, Node, Patience, Reply, Router, Slot};
use crate::lease::Moment;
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
        Footing { replicas: survey.map_or_else(unknown, |survey| survey.replicas()), node, epoch, survey }
    }

    /// Stays with a write that too few replicas confirmed, until they do, fewer are needed, or `give_up` comes.
    /// With none it only looks whether fewer are needed.
    pub async fn see_confirmed(
        &self,
        slot: Slot,
        sent: Result<Vec<Reply>, Broken>,
        give_up: Option<Instant>,
    ) -> Result<Vec<Reply>, Broken> {
        match sent {
            Err(broken) if broken.unconfirmed.is_some() => {
                Box::pin(self.wait_on(slot, broken, give_up)).await
            }
            sent => sent,
        }
    }

    async fn wait_on(
        &self,
        slot: Slot,
        mut broken: Broken,
        give_up: Option<Instant>,
    ) -> Result<Vec<Reply>, Broken> {
        while let Some(shortfall) = &broken.unconfirmed
            && let Ok(survey) = self.survey_since(slot, shortfall.at).await
            && self.endpoint.node(slot).epoch() == shortfall.epoch
        {
            let left = give_up.map(|at| at.saturating_duration_since(Instant::now())).unwrap_or_default();
            if survey.replicas() <= shortfall.confirmed {
                return Ok(broken.replies);
            } else if left < TICK * 2 {
                break;
            }
            let patience = Patience { repeatable: true, ..Patience::once(left) };
            match shortfall.wait_again(patience.replicated(survey.replicas())).await {
                Some(Ok(())) => return Ok(broken.replies),
                Some(Err(again)) => broken.unconfirmed = Some(again),
                None => break,
            }
        }
        Err(broken)
    }

    /// Fails a write that waited for too few replicas, on the strength of knowledge that has turned out to be stale.
    pub async fn vouch_for(&self, slot: Slot, footing: &Footing) -> Result<()> {
        let has_all_it_can = footing.replicas > 0 && !self.endpoint.is_managed();
        if has_all_it_can || self.endpoint.options.replicas.is_some() {
            return Ok(());
        }
        let is_same_primary =
            || Arc::ptr_eq(&self.endpoint.node(slot), &footing.node) && footing.node.epoch() == footing.epoch;
        let were_enough = footing.survey.is_some_and(|survey| survey.is_trusted())
            || Box::pin(self.trusted_survey(slot)).await.is_ok_and(|now| now.replicas() <= footing.replicas);
        (were_enough && is_same_primary()).then_some(()).ok_or_else(|| {
            Error::new(ErrorKind::OutcomeUnknown, "the primary may have replicas that did not confirm it")
        })
    }

    async fn survey_since(&self, slot: Slot, since: Moment) -> Result<Survey> {
        self.survey_unless(slot, |known| known.received >= since).await
    }

    async fn trusted_survey(&self, slot: Slot) -> Result<Survey> {
        self.survey_unless(slot, Survey::is_trusted).await
    }

    /// Of many calls at once, one asks.
    async fn survey_unless(&self, slot: Slot, will_do: impl Fn(&Survey) -> bool) -> Result<Survey> {
        let node = self.endpoint.node(slot);
        let _turn = tokio::time::timeout(self.endpoint.timeout, node.surveying.lock()).await;
        let known = locked(&node.survey).filter(will_do);
        match known {
            Some(survey) => Ok(survey),
            None => self.survey(slot).await,
        }
    }
}
