//! Lua scripts, run by hash and loaded whenever the server lacks them.

use super::{Command, Patience, Reply, Request, Router, Slot};
use crate::Result;

pub struct Script {
    source: &'static str,
    sha: String,
}

/// Declares a script made of the shared prelude and the named files, in order.
macro_rules! script {
    ($name:ident = $($file:literal),+) => {
        static $name: std::sync::LazyLock<$crate::connection::Script> = std::sync::LazyLock::new(|| {
            $crate::connection::Script::new(concat!(
                include_str!("../connection/prelude.lua"), $(include_str!($file)),+
            ))
        });
    };
}
pub(crate) use script;

impl Script {
    pub fn new(source: &'static str) -> Self {
        Self { source, sha: sha1_smol::Sha1::from(source).digest().to_string() }
    }

    pub fn keys<K: AsRef<[u8]>>(&'static self, keys: impl IntoIterator<Item = K>) -> Invocation<'static> {
        let keys = keys.into_iter().fold(Command::with_capacity(256), Command::arg);
        Invocation { script: self, keys, args: Command::with_capacity(192), more_args: None, before: None }
    }
}

pub struct Invocation<'a> {
    script: &'static Script,
    keys: Command,
    args: Command,
    more_args: Option<&'a Command>,
    before: Option<&'a Request>,
}

impl<'a> Invocation<'a> {
    pub fn arg(self, arg: impl AsRef<[u8]>) -> Self {
        Self { args: self.args.arg(arg), ..self }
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

    pub(super) async fn run(self, router: &Router, slot: Slot, patience: Patience) -> Result<Reply> {
        let before = self.before.map(|request| router.send(slot, request.clone(), patience)).transpose()?;
        let mut reply =
            router.send(slot, self.request("EVALSHA", &self.script.sha), patience)?.last().await?;
        if reply.has_code("NOSCRIPT") {
            // EVAL both loads and runs it, so no flush can come between the two.
            reply = router.send(slot, self.request("EVAL", self.script.source), patience)?.last().await?;
        }
        if let (Reply::Error(_), Some(before)) = (&reply, before) {
            before.all().await?.into_iter().try_for_each(|reply| reply.into_result().map(drop))?;
        }
        reply.into_result()
    }
}
