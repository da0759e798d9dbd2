//! How many replicas must have a write before it counts.
//!
//! Sentinel and Cluster can promote one replica while others still follow the old primary, and `WAIT` cannot
//! say which have answered. So there a write waits for them all. A primary that misses one may itself be cut off
//! or replaced, so it does without only on the word of those who could replace it.

use std::time::Duration;

use crate::lease::Moment;

/// A replica reports each second. One that has not for this many has vanished.
const MAX_LAG_SECONDS: u64 = 2;
/// Time for all the witnesses to hear of a planned failover, which looks like a missing replica.
pub const NEWS: Duration = Duration::from_millis(1500);
/// Between looks that are further apart, a missing replica may have come back, and gone again to take over.
const MAX_GAP: Duration = Duration::from_secs(1);

/// A primary's replicas, as its `INFO` lists them.
pub struct Roll {
    /// How far each of those that report has got.
    offsets: Vec<u64>,
    /// How many are still fetching their first copy.
    syncing: usize,
}

/// A primary's replicas, as the Sentinels or the Cluster see them.
#[derive(Clone, Copy, Default)]
pub struct Testimony {
    /// All of them, even those that are down.
    pub known: usize,
    /// How many each of them knows to be either following or down.
    pub vouched_for: usize,
    /// How many could take over. `None` if too few have answered, or any doubts the primary.
    pub promotable: Option<usize>,
    /// How long ago they last heard from the primary. `None` if any is waiting to.
    pub silence: Option<Duration>,
}

#[derive(Clone, Copy, Default)]
pub struct Quorum {
    pub replicas: usize,
    known: usize,
    /// The most that the primary has had since one was last left out.
    seen: usize,
    /// How far the best replica had got. One that has not by the next look is behind.
    mark: u64,
    /// The first and the last of the looks in a row at which fewer kept up than are waited for.
    shortage: Option<(Moment, Moment)>,
}

impl Roll {
    pub fn read(info: &str) -> Option<Self> {
        info.find("\nconnected_slaves:")?;
        let listed = info.lines().filter(|line| line.starts_with("slave") && line.contains(",state="));
        let (online, syncing): (Vec<_>, Vec<_>) = listed.partition(|line| line.contains(",state=online"));
        let number = |line: &str, name: &str| {
            line.split(',').find_map(|part| part.strip_prefix(name)?.parse().ok()).unwrap_or(0_u64)
        };
        let live = online.into_iter().filter(|line| number(line, "lag=") <= MAX_LAG_SECONDS);
        Some(Self { offsets: live.map(|line| number(line, "offset=")).collect(), syncing: syncing.len() })
    }
}

impl Testimony {
    /// What two witnesses can both vouch for.
    pub fn and(self, other: Self) -> Self {
        Self {
            known: self.known.max(other.known),
            vouched_for: self.vouched_for.min(other.vouched_for),
            promotable: self.promotable.zip(other.promotable).map(|(one, two)| one.max(two)),
            silence: self.silence.zip(other.silence).map(|(one, two)| one.max(two)),
        }
    }

    /// The same from too few witnesses.
    pub fn unconfirmed(self) -> Self {
        Self { promotable: None, ..self }
    }
}

impl Quorum {
    pub fn of(replicas: usize) -> Self {
        Self { replicas, known: replicas, ..Self::default() }
    }

    /// The replicas that keep up. With `managed` false nobody can say which would take over, so one will do.
    pub fn present(roll: &Roll, before: Option<Self>, managed: bool) -> Self {
        let before = before.unwrap_or_default();
        let abreast = roll.offsets.iter().filter(|&&offset| offset >= before.mark).count();
        let replicas = if managed { abreast.max(1) } else { 1 }.min(roll.offsets.len());
        let mark = roll.offsets.iter().copied().max().unwrap_or(0);
        let (known, seen) = (before.known.max(replicas), before.seen.max(replicas));
        Self { replicas, known, seen, mark, shortage: None }
    }

    /// Whether a replica is likely on its way back.
    pub fn expects_more(&self) -> bool {
        self.replicas < self.known.max(1)
    }

    /// How many replicas the primary can account for.
    fn accounted(&self, roll: &Roll) -> usize {
        self.replicas + roll.syncing
    }

    /// Whether nothing is amiss, if a witness knows of so many replicas.
    pub fn is_whole(&self, roll: &Roll, known: usize) -> bool {
        known.max(self.seen) <= self.accounted(roll)
    }

    /// Keeps to the replicas that are present only if the witnesses show that no other has taken over, or would.
    pub fn judged(self, roll: &Roll, heard: Testimony, before: Option<Self>, now: Moment) -> Self {
        let (present, accounted) = (self.replicas, self.accounted(roll));
        let shortage = before.and_then(|before| before.shortage).filter(|&(_, last)| now - last <= MAX_GAP);
        let short_since = shortage.map_or(now, |(first, _)| first);
        // A witness that has yet to hear that a replica follows cannot say that it is down.
        let are_informed = self.seen <= accounted.max(heard.vouched_for);
        let is_enough = match (heard.promotable, heard.silence) {
            _ if present > 0 && heard.known > 0 && self.is_whole(roll, heard.known) => true,
            (Some(promotable), silence) if promotable <= accounted && are_informed => {
                present == 0 || silence.is_some()
            }
            // Of the replicas that they reach, they promote the one that is furthest ahead.
            (Some(promotable), Some(silence)) if present > 0 || promotable <= accounted => {
                now - short_since > silence.saturating_add(NEWS)
            }
            _ => false,
        };
        let known = heard.known.max(present);
        if is_enough {
            return Self { known, seen: present, ..self };
        }
        let expected = before.map_or(heard.known, |before| before.replicas);
        let replicas = expected.max(heard.promotable.unwrap_or(0)).max(present).max(1);
        Self { replicas, known, shortage: Some((short_since, now)), ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    fn roll(replicas: &[(&str, u64, u64)]) -> Roll {
        let line =
            |&(state, offset, lag)| format!("slave0:ip=h,port=1,state={state},offset={offset},lag={lag}\r\n");
        Roll::read(&format!(
            "role:master\r\nconnected_slaves:9\r\n{}",
            String::from_iter(replicas.iter().map(line))
        ))
        .unwrap()
    }

    #[test]
    fn only_replicas_that_keep_up_are_present() {
        let roll = roll(&[
            ("online", 9, 0),
            ("online", 7, 2),
            ("online", 0, 0),
            ("online", 9, 3),
            ("wait_bgsave", 0, 0),
        ]);
        let after = |mark, managed| Quorum::present(&roll, Some(Quorum { mark, ..Quorum::of(1) }), managed);
        assert_eq!([0, 7, 9, 10].map(|mark| after(mark, true).replicas), [3, 2, 1, 1]);
        assert_eq!((after(0, false).replicas, after(7, true).accounted(&roll)), (1, 3));
    }

    /// Of two replicas, one is left. Returns how many are waited for, now and after each further second.
    fn with_one_missing(
        known: usize,
        promotable: Option<usize>,
        silence: impl Fn(u32) -> Option<Duration>,
    ) -> [usize; 4] {
        let mut before = Some(Quorum::present(&roll(&[("online", 5, 0); 2]), None, true));
        let (roll, start) = (roll(&[("online", 5, 0)]), Moment::now());
        [0, 1, 2, 3].map(|seconds| {
            let heard = Testimony { known, vouched_for: known, promotable, silence: silence(seconds) };
            let next =
                Quorum::present(&roll, before, true).judged(&roll, heard, before, start + SECOND * seconds);
            before.insert(next).replicas
        })
    }

    #[test]
    fn a_replica_is_left_out_only_on_the_word_of_witnesses_who_hear_the_primary() {
        assert_eq!(with_one_missing(2, Some(1), |_| Some(SECOND)), [1; 4]);
        assert_eq!(with_one_missing(2, Some(2), |_| Some(SECOND)), [2, 2, 2, 1]);
        assert_eq!(with_one_missing(2, Some(2), |seconds| Some(SECOND * seconds)), [2; 4]);
        assert_eq!(with_one_missing(2, Some(1), |_| None), [2; 4]);
        assert_eq!(with_one_missing(2, None, |_| Some(SECOND)), [2; 4]);
    }

    #[test]
    fn witnesses_who_never_knew_the_missing_replica_must_go_on_hearing_the_primary() {
        assert_eq!(with_one_missing(1, Some(1), |_| Some(SECOND)), [2, 2, 2, 1]);
        assert_eq!(with_one_missing(1, Some(1), |seconds| Some(SECOND * seconds)), [2; 4]);
    }

    #[test]
    fn a_shortage_that_was_not_watched_starts_anew() {
        let (roll, start) = (roll(&[("online", 5, 0)]), Moment::now());
        let heard = Testimony { known: 2, vouched_for: 2, promotable: Some(2), silence: Some(SECOND) };
        let look = |before, at| Quorum::present(&roll, before, true).judged(&roll, heard, before, at);
        assert_eq!(look(Some(look(None, start)), start + SECOND * 4).replicas, 2);
    }
}
