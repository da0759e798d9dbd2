//! Commands that concern more than one node of a Cluster.

use std::collections::BTreeMap;

use futures_util::future::try_join_all;

use super::Word;
use crate::connection::{Patience, Slot};
use crate::pipeline::{CommandList, by_node};
use crate::session::Session;
use crate::{Command, Error, Reply, Result};

/// Runs a command in parts if it needs that, and joins their replies.
pub async fn run(session: &Session, name: &Word, command: &Command) -> Result<Option<Reply>> {
    let flushes_scripts = || command.args().nth(1).is_some_and(|sub| sub.eq_ignore_ascii_case(b"FLUSH"));
    match name.shown() {
        "MGET" | "DEL" | "UNLINK" | "EXISTS" | "TOUCH" => by_slot(session, name, command, 1).await,
        "MSET" if command.len() % 2 == 1 => by_slot(session, name, command, 2).await,
        "DBSIZE" | "KEYS" | "FLUSHALL" | "FLUSHDB" => everywhere(session, command).await.map(Some),
        "SCRIPT" if flushes_scripts() => everywhere(session, command).await.map(Some),
        "SCAN" => {
            Err(Error::invalid("on a Cluster one cursor cannot cover every node; use the scan iterator"))
        }
        _ => Ok(None),
    }
}

/// Adds counts, chains lists, and lets a status stand.
fn join(replies: Vec<Reply>) -> Result<Reply> {
    replies.into_iter().try_fold(Reply::Nil, |all, reply| {
        Ok(match (all, reply.into_result()?) {
            (Reply::Int(sum), Reply::Int(count)) => Reply::Int(sum + count),
            (Reply::Array(mut all), Reply::Array(more)) => {
                all.extend(more);
                Reply::Array(all)
            }
            (_, reply) => reply,
        })
    })
}

async fn everywhere(session: &Session, command: &Command) -> Result<Reply> {
    let patience = Patience::once(session.endpoint.timeout);
    let sent =
        session.endpoint.shards().into_iter().map(|slot| session.calls.send_one(slot, command, patience));
    join(try_join_all(sent).await?)
}

/// `width` is how many arguments each key comes with, itself included.
async fn by_slot(session: &Session, name: &Word, command: &Command, width: usize) -> Result<Option<Reply>> {
    let (args, mut parts): (Vec<_>, BTreeMap<Slot, (Command, Vec<usize>)>) =
        (command.args().skip(1).collect(), BTreeMap::new());
    for (position, entry) in args.chunks(width).enumerate() {
        let (part, positions) =
            parts.entry(Slot::of(entry[0])).or_insert_with(|| (Command::new(name.shown()), Vec::new()));
        entry.iter().for_each(|arg| part.push(arg));
        positions.push(position);
    }
    if parts.len() < 2 {
        return Ok(None);
    }
    let mut list = CommandList::default();
    parts.values().for_each(|(part, _)| list.push(part, |_| None));
    let list = list.finish()?;
    Ok(Some(match join(list.verdict(by_node::run(session, &list).await?, true)?)? {
        Reply::Array(values) => {
            let mut placed: Vec<_> =
                parts.values().flat_map(|(_, positions)| positions).zip(values).collect();
            placed.sort_by_key(|&(position, _)| position);
            Reply::Array(placed.into_iter().map(|(_, value)| value).collect())
        }
        other => other,
    }))
}
