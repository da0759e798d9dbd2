//! Walking the keyspace or a collection a page at a time, and deleting in slices.

use bytes::Bytes;

use super::{Arg, Value};
use crate::connection::Slot;
use crate::{Client, Command, Reply, Result};

/// Keys to a command, so that none holds the server up for long.
const SLICE: usize = 1000;

/// Settings for a scan.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ScanOptions {
    /// A glob, such as `user:*`.
    pub pattern: Option<Bytes>,
    /// How much the server looks at for each page. Default: 1000.
    pub count: Option<usize>,
    /// For keys: only those of this type, such as `hash`.
    pub key_type: Option<String>,
}

#[expect(missing_docs, reason = "each sets the field of its name")]
impl ScanOptions {
    pub fn pattern(self, pattern: impl AsRef<[u8]>) -> Self {
        Self { pattern: Some(Bytes::copy_from_slice(pattern.as_ref())), ..self }
    }

    pub fn count(self, count: usize) -> Self {
        Self { count: Some(count), ..self }
    }

    pub fn key_type(self, key_type: impl Into<String>) -> Self {
        Self { key_type: Some(key_type.into()), ..self }
    }
}

/// A scan under way. As with the server's own, an item may come more than once.
pub struct Scan {
    client: Client,
    /// The command up to its cursor.
    head: Command,
    options: ScanOptions,
    /// A slot of each node that is still to be walked, with its cursor. Found at the first page.
    nodes: Option<Vec<(Slot, Bytes)>>,
}

impl Scan {
    pub(crate) fn new(client: &Client, head: Command, options: ScanOptions) -> Self {
        Self { client: client.clone(), head, options, nodes: None }
    }

    /// The next page, which is never empty, or `None` at the end. A hash's fields alternate with their
    /// values, and a sorted set's members with their scores.
    pub async fn next_page(&mut self) -> Result<Option<Vec<Value>>> {
        let ScanOptions { pattern, count, key_type } = &self.options;
        let session = self.client.session()?;
        session.calls.discover().await?;
        let nodes = self.nodes.get_or_insert_with(|| {
            let slots =
                self.head.args().nth(1).map_or_else(|| session.endpoint.shards(), |key| vec![Slot::of(key)]);
            slots.into_iter().map(|slot| (slot, "0".into())).collect()
        });
        while let Some((slot, cursor)) = nodes.last().cloned() {
            let mut command = self.head.clone().arg(&cursor).arg("COUNT").int(count.unwrap_or(SLICE));
            for (word, value) in
                [("MATCH", pattern.as_deref()), ("TYPE", key_type.as_deref().map(str::as_bytes))]
            {
                command = command.pairs(value.map(|value| (word, value)));
            }
            let reply = session.calls.query(slot, &command).await;
            let (cursor, page) = reply.map_err(|error| error.context("scan"))?.parse(|reply| {
                let [cursor, page] = reply.as_array()? else { return None };
                Some((cursor.as_bytes()?.clone(), <Vec<Value> as super::FromReply>::read(page)?))
            })?;
            nodes.pop();
            nodes.extend((cursor != "0").then_some((slot, cursor)));
            if !page.is_empty() {
                return Ok(Some(page));
            }
        }
        Ok(None)
    }
}

impl Client {
    /// Walks the keys.
    pub fn scan(&self, options: ScanOptions) -> Scan {
        Scan::new(self, Command::new("SCAN"), options)
    }

    /// Walks a hash.
    pub fn hscan(&self, key: impl Arg, options: ScanOptions) -> Scan {
        Scan::new(self, Command::new("HSCAN").value(key), options)
    }

    /// Walks a set.
    pub fn sscan(&self, key: impl Arg, options: ScanOptions) -> Scan {
        Scan::new(self, Command::new("SSCAN").value(key), options)
    }

    /// Walks a sorted set.
    pub fn zscan(&self, key: impl Arg, options: ScanOptions) -> Scan {
        Scan::new(self, Command::new("ZSCAN").value(key), options)
    }

    /// Deletes any number of keys, in slices, and returns how many existed.
    pub async fn delete_many(&self, keys: impl IntoIterator<Item = impl Arg>) -> Result<u64> {
        let (mut keys, mut deleted) = (keys.into_iter().peekable(), 0);
        while keys.peek().is_some() {
            let reply = self.call(Command::new("UNLINK").values(keys.by_ref().take(SLICE))).await?;
            deleted += reply.parse(Reply::as_count)?;
        }
        Ok(deleted)
    }

    /// Deletes the keys that match a glob, without holding up the server, and returns how many.
    pub async fn delete_matching(&self, pattern: impl AsRef<[u8]>) -> Result<u64> {
        let (mut scan, mut deleted) = (self.scan(ScanOptions::default().pattern(pattern)), 0);
        while let Some(keys) = scan.next_page().await? {
            deleted += self.delete_many(keys).await?;
        }
        Ok(deleted)
    }
}
