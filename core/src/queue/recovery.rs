//! Returns the messages of a consumer whose lease has run out. Any consumer may do it, or several at
//! once: each reads the dead one's record, and the script applies the first result.

use std::time::Duration;

use super::Spec;
use super::changes::{Changes, Outcome};
use super::holdings::{Holdings, read_manifest};
use crate::connection::script;
use crate::monitor::Kind;
use crate::session::Session;
use crate::{Command, Reply, Result};

script!(RECOVER = "lua/store.lua", "lua/finish.lua", "lua/settle.lua", "lua/recover.lua");

type Bitmap<'a> = Option<&'a [u8]>;

/// A record is "<last exchange> <messages held> <manifest>". Returns the batches that it names, each with
/// its bitmap. What the last exchange claimed has none, as all of it is unsettled.
fn batches_of(record: &[u8]) -> Option<Vec<(u64, Bitmap<'_>)>> {
    let mut parts = record.splitn(3, |&byte| byte == b' ');
    let last = str::from_utf8(parts.next()?).ok()?.parse().ok()?;
    let listed = read_manifest(parts.nth(1)?)?.into_iter().map(|(batch, bitmap)| (batch, Some(bitmap)));
    Some(listed.chain([(last, None)]).collect())
}

pub async fn recover(session: &Session, spec: &Spec, token: String) -> Result<()> {
    let (router, keys) = (&session.deliveries, &spec.keys);
    // A record can come again with another batch behind it, but a lease's end cannot. So this is read first.
    let expiry = router.query(keys.name.slot, &Command::new("ZSCORE").arg(&keys.leases).arg(&token)).await?;
    let Some(expiry) = expiry.as_bytes() else { return Ok(()) };
    let stored = router.query(keys.name.slot, &Command::new("HGET").arg(&keys.claims).arg(&token)).await?;
    let record = stored.as_bytes().cloned().unwrap_or_default();
    let mut holdings = Holdings::new(token);
    if !record.is_empty() {
        let batches = stored.parse(|_| batches_of(&record))?;
        let fields = batches.iter().map(|&(batch, _)| holdings.field(batch));
        let read = fields.fold(Command::new("HMGET").arg(&keys.claims), Command::arg);
        router.query(keys.name.slot, &read).await?.parse(|reply| {
            batches.iter().zip(reply.as_array()?).try_for_each(|(&(batch, bitmap), packed)| {
                match (packed, bitmap) {
                    (Reply::Bulk(packed), Some(bitmap)) => holdings.restore(batch, packed.clone(), bitmap),
                    (Reply::Bulk(packed), None) => holdings.add(batch, packed.clone()).map(drop),
                    _ => Some(()),
                }
            })
        })?;
    }

    let (count, mut changes) = (holdings.count(), Changes::default());
    // A worker with several partitions may have held more in the others.
    for place in holdings.places().collect::<Vec<_>>() {
        changes.settle(spec, &mut holdings, place, &Outcome::Crashed { sole: count == 1 && spec.count == 1 });
    }
    let (own, encoded) = ([&keys.leases, &keys.claims, &keys.dead], changes.encode());
    let invoke = || {
        keys.invoke(&RECOVER, &own, changes.keys())
            .arg(&holdings.token)
            .arg(&encoded)
            .arg(&record)
            .arg(expiry)
    };
    if router.run_idempotent(keys.name.slot, Duration::MAX, invoke).await?.value == Reply::Int(1) {
        let queue = spec.name();
        let message =
            format!("a consumer of queue {queue:?} died or was cut off; {count} of its messages returned");
        session.monitor.report(Kind::LeaseLost, queue, message);
        changes.report(&session.monitor, queue);
    }
    Ok(())
}
