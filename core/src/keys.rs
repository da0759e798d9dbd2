//! How names become keys.

use percent_encoding::{AsciiSet, CONTROLS, percent_encode};

use crate::connection::{Slot, hash_tag};
use crate::{Command, Error, Result, limits};

/// Keeps a caller's text from spelling the name of another key, or a hash tag.
pub const SEPARATORS: &AsciiSet = &BRACES.add(b':');
const BRACES: &AsciiSet = &CONTROLS.add(b'%').add(b'{').add(b'}');

/// The prefix of all of redkit's own keys.
#[derive(Clone, Debug)]
pub struct Namespace(String);

/// The key that a name stands for, and what its companion keys have in common.
#[derive(Clone, Debug)]
pub struct Name {
    pub key: String,
    pub slot: Slot,
    companions: String,
    namespace_length: usize,
}

/// A name that has a key for each of many members, each in a slot of its own.
#[derive(Debug)]
pub struct Family {
    name: String,
    prefix: String,
}

impl Family {
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What is added to its end stays in its slot.
    pub fn member(&self, member: &[u8]) -> Result<String> {
        limits::key(member)?;
        let mut key = String::with_capacity(self.prefix.len() + member.len() + 1);
        key.extend([&*self.prefix].into_iter().chain(percent_encode(member, BRACES)).chain(["}"]));
        Ok(key)
    }
}

impl Namespace {
    pub fn new(prefix: String) -> Result<Self> {
        if prefix.contains('{') && hash_tag(prefix.as_bytes()).is_none() {
            return Err(Error::invalid(format!(
                "namespace {prefix:?} has a '{{' that starts no hash tag such as '{{shop}}', so related keys \
                 could not share a slot"
            )));
        }
        Ok(Self(prefix))
    }

    /// In parts.
    pub fn channel<'a>(&'a self, name: &'a str) -> [&'a str; 2] {
        [&self.0, name]
    }

    pub fn name(&self, what: &str, name: &str) -> Result<Name> {
        limits::name(what, name)?;
        let prefix = &self.0;
        let key = [prefix, name].concat();
        let slot = Slot::of(key.as_bytes());
        let companions = if !key.contains(['{', '}']) {
            [prefix, "redkit:{", &key, "}:"].concat()
        } else if let Some(tag) = hash_tag(key.as_bytes()) {
            format!("{prefix}redkit:{{{}}}{key}:", String::from_utf8_lossy(tag))
        } else {
            // The key cannot be its own hash tag, so a number of the same slot stands in.
            format!("{prefix}redkit:{{{}}}{key}:", slot.smallest_number())
        };
        Ok(Name { key, slot, companions, namespace_length: prefix.len() })
    }

    pub fn family(&self, role: &str, what: &str, name: &str) -> Result<Family> {
        limits::name(what, name)?;
        let prefix = format!("{}redkit:{role}:{{{}:", self.0, percent_encode(name.as_bytes(), SEPARATORS));
        Ok(Family { name: [&self.0, name].concat(), prefix })
    }

    /// A glob for the keys that go on with `start`.
    pub fn pattern(&self, start: &str) -> String {
        self.0.chars().chain(start.chars()).flat_map(|char| ['\\', char]).chain(['*']).collect()
    }

    /// The name whose own key this would be.
    pub fn name_of<'a>(&self, key: &'a str) -> Option<&'a str> {
        key.strip_prefix(&self.0).filter(|name| !name.is_empty() && !name.starts_with("redkit:"))
    }

    /// The name whose companion this is, in one of `roles`.
    pub fn owner_of(&self, key: &str, roles: &[&str]) -> Option<String> {
        let (rest, role) = key.strip_prefix(&self.0)?.strip_prefix("redkit:{")?.rsplit_once(':')?;
        let (tag, after) = rest.split_once('}').filter(|_| roles.contains(&role))?;
        let name = self.name_of(if after.is_empty() { tag } else { after })?;
        (self.name("", name).ok()?.companion(role) == key).then(|| name.to_owned())
    }
}

impl Name {
    /// Without the namespace.
    pub fn as_given(&self) -> &str {
        &self.key[self.namespace_length..]
    }

    /// A key in the same slot and namespace. `role` must hold no braces.
    pub fn companion(&self, role: &str) -> String {
        [&self.companions, role].concat()
    }

    /// Adds a companion to a command, with its role in parts.
    pub fn add_companion(&self, command: &mut Command, role: &[&str]) {
        command.push_parts([&*self.companions].iter().chain(role).map(|part| part.as_bytes()));
    }

    /// One of `count` names whose slots are evenly spaced, counting from this one's.
    pub fn partition(&self, index: usize, count: usize) -> Self {
        let (prefix, tag) =
            (&self.key[..self.namespace_length], self.slot.step(index, count).smallest_number());
        let key = format!("{prefix}redkit:{{{tag}}}{}:{index}/{count}", self.key);
        Self { slot: Slot::of(key.as_bytes()), companions: format!("{key}/"), key, ..*self }
    }

    /// One of many companions with the same role.
    pub fn record(&self, role: &str, id: &str) -> String {
        [&self.companions, role, ":", id].concat()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn companions_share_slot_and_namespace(prefix in "(shop:|\\{s\\}:|a\\}|)", name in "[{}a 锁:]{1,6}") {
            let name = Namespace::new(prefix.clone()).unwrap().name("name", &name).unwrap();
            let companion = name.companion("line");
            prop_assert_eq!(Slot::of(companion.as_bytes()), Slot::of(name.key.as_bytes()));
            prop_assert!(companion.starts_with(&prefix));
        }

        #[test]
        fn a_companion_leads_back_to_its_name(prefix in "(shop:|\\{s\\}:|a\\}|)", name in "[{}a 锁:]{1,6}") {
            let namespace = Namespace::new(prefix).unwrap();
            let key = namespace.name("name", &name).unwrap().companion("line");
            prop_assert_eq!(namespace.owner_of(&key, &["line"]), Some(name));
        }

        #[test]
        fn different_names_have_different_companions(a in "[{}a]{1,3}", b in "[{}a]{1,3}") {
            let companion = |name| Namespace(String::new()).name("name", name).unwrap().companion("line");
            prop_assert_eq!(a == b, companion(&a) == companion(&b));
        }
    }
}
