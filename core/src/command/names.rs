//! Finding which names are in use, for an operator.

use std::collections::BTreeSet;

use crate::{Client, Command, Reply, Result, ScanOptions};

impl Client {
    /// The names that have a companion key with one of `roles`.
    pub(crate) async fn names_with_companion(&self, roles: &[&str]) -> Result<BTreeSet<String>> {
        let (namespace, mut names) = (self.namespace(), BTreeSet::new());
        let mut companions = self.scan(ScanOptions::default().pattern(namespace.pattern("redkit:{")));
        while let Some(keys) = companions.next_page().await? {
            let keys = keys.iter().filter_map(|key| str::from_utf8(key).ok());
            names.extend(keys.filter_map(|key| namespace.owner_of(key, roles)));
        }
        Ok(names)
    }

    /// The names whose own key is of `key_type`, and gives a reply to `probe` that `is_ours`.
    pub(crate) async fn names_of_type(
        &self,
        key_type: &str,
        probe: impl Fn(&[u8]) -> Command,
        is_ours: impl Fn(&Reply) -> bool,
    ) -> Result<BTreeSet<String>> {
        let (namespace, mut names) = (self.namespace(), BTreeSet::new());
        let mut own = self.scan(ScanOptions::default().pattern(namespace.pattern("")).key_type(key_type));
        while let Some(keys) = own.next_page().await? {
            let candidates: Vec<_> = keys
                .iter()
                .filter_map(|key| Some((key, namespace.name_of(str::from_utf8(key).ok()?)?)))
                .collect();
            let mut probes = self.pipeline();
            candidates.iter().for_each(|(key, _)| _ = probes.call(&probe(key)));
            let replies = probes.execute_leniently().await?;
            let found = candidates.into_iter().zip(&replies).filter(|(_, reply)| is_ours(reply));
            names.extend(found.map(|((_, name), _)| name.to_owned()));
        }
        Ok(names)
    }
}
