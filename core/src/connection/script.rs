//! Lua scripts, run by hash and loaded whenever the server lacks them.

use super::{Command, Patience, Reply, Request, Router, Slot};
use crate::Result;

pub struct Script {
    source: &'static str,
    sha: String,
}

/// Declares a script made of the shared prelude and the named files, in order. `{ name: files }` makes
/// a function of those, which takes `KEYS` and `ARGV`.
macro_rules! script {
    ($visibility:vis $name:ident = $($part:tt),+) => {
        $visibility static $name: std::sync::LazyLock<$crate::connection::Script> = std::sync::LazyLock::new(|| {
            $crate::connection::Script::new(concat!(
                include_str!("../connection/prelude.lua"), $($crate::connection::script!($part)),+
            ))
        });
    };
    ({ $function:ident: $($file:literal),+ }) => {
        concat!("local function ", stringify!($function), "(KEYS, ARGV)\n", $(include_str!($file),)+ "end\n")
    };
    ($file:literal) => {
        include_str!($file)
    };
}
pub(crate) use script;

impl Script {
    pub fn new(source: &'static str) -> Self {
        Self { source, sha: sha1_smol::Sha1::from(source).digest().to_string() }
    }

    pub fn keys<K: AsRef<[u8]>>(&'static self, keys: impl IntoIterator<Item = K>) -> Invocation<'static> {
        self.encoded_keys(keys.into_iter().fold(Command::with_capacity(256), Command::arg))
    }

    pub fn encoded_keys(&'static self, keys: Command) -> Invocation<'static> {
        Invocation {
            script: self,
            keys,
            args: Command::with_capacity(192),
            more_args: None,
            before: None,
            durability: Durability::Primary,
        }
    }
}

pub struct Invocation<'a> {
    script: &'static Script,
    keys: Command,
    args: Command,
    more_args: Option<&'a Command>,
    before: Option<&'a Request>,
    durability: Durability,
}

/// Who must have a script's writes before it counts.
#[derive(Clone, Copy, PartialEq)]
pub enum Durability {
    Primary,
    /// Replicas too, where there are any. A repeat that finds its work done must still write something.
    Replicas,
    /// Replicas are waited for, but it counts without them.
    ReplicasIfAble,
}

impl<'a> Invocation<'a> {
    pub fn arg(self, arg: impl AsRef<[u8]>) -> Self {
        Self { args: self.args.arg(arg), ..self }
    }

    /// Adds one argument that comes in parts.
    pub fn joined(mut self, parts: &[&str]) -> Self {
        self.args.push_parts(parts.iter().map(|part| part.as_bytes()));
        self
    }

    pub fn int(self, number: impl itoa::Integer) -> Self {
        Self { args: self.args.int(number), ..self }
    }

    pub fn millis(self, duration: std::time::Duration) -> Self {
        self.int(duration.as_millis())
    }

    pub fn flag(self, set: bool) -> Self {
        self.arg(if set { "1" } else { "0" })
    }

    /// Ends the arguments with ones that are already encoded.
    pub fn then_args(self, args: &'a Command) -> Self {
        Self { more_args: Some(args), ..self }
    }

    pub fn kept_by(self, durability: Durability) -> Self {
        Self { durability, ..self }
    }

    /// Sends `request` just ahead of the script. An error in it is reported if the script fails too.
    pub fn after(self, request: Option<&'a Request>) -> Self {
        Self { before: request, ..self }
    }

    fn request(&self, verb: &str, script: &str) -> Request {
        let head = Command::new(verb).arg(script).int(self.keys.len());
        let mut request = Request::builder();
        request.push(&[&head, &self.keys, &self.args, self.more_args.unwrap_or(&Command::default())]);
        request.finish()
    }

    async fn send(
        &self,
        router: &Router,
        slot: Slot,
        patience: Patience,
        verb: &str,
        script: &str,
    ) -> Result<Vec<Reply>> {
        let footing = (self.durability != Durability::Primary).then(|| router.footing(slot));
        let replicas = footing.as_ref().map_or(0, |footing| footing.replicas);
        let request = match self.before {
            Some(before) => Request::joined(&[before.clone(), self.request(verb, script)]),
            None => self.request(verb, script),
        };
        let sent = router.send(slot, request, patience.replicated(replicas)).await;
        let give_up = (self.durability == Durability::Replicas).then_some(patience.connect_by);
        match router.see_confirmed(slot, sent, give_up).await {
            Err(broken) if broken.unconfirmed.is_some() && self.durability == Durability::ReplicasIfAble => {
                Ok(broken.replies)
            }
            Ok(replies)
                if self.durability == Durability::Replicas
                    && !matches!(replies.last(), Some(Reply::Error(_))) =>
            {
                router.vouch_for(slot, &footing.expect("it is durable")).await.map(|()| replies)
            }
            sent => Ok(sent?),
        }
    }

    pub(super) async fn run(self, router: &Router, slot: Slot, patience: Patience) -> Result<Reply> {
        let mut replies = self.send(router, slot, patience, "EVALSHA", &self.script.sha).await?;
        if replies.last().is_some_and(|reply| reply.has_code("NOSCRIPT")) {
            // EVAL both loads and runs it, so no flush can come between the two.
            replies = Box::pin(self.send(router, slot, patience, "EVAL", self.script.source)).await?;
        }
        let reply = replies.pop().unwrap_or(Reply::Nil).into_result();
        reply.map_err(|error| replies.iter().find_map(Reply::as_error).cloned().unwrap_or(error))
    }
}
