//! The core's warnings go to standard error, unless a view has asked for them.

use std::fmt::Debug;
use std::sync::OnceLock;
use std::sync::mpsc::{self, Receiver, Sender};

use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level, Metadata, Subscriber};

use crate::output;

static DIVERTED: OnceLock<Sender<String>> = OnceLock::new();

pub fn listen() {
    let _ = tracing::subscriber::set_global_default(Warnings);
}

pub fn divert() -> Receiver<String> {
    let (sender, receiver) = mpsc::channel();
    let _ = DIVERTED.set(sender);
    receiver
}

struct Warnings;

impl Subscriber for Warnings {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_event() && *metadata.level() <= Level::WARN
    }

    fn event(&self, event: &Event<'_>) {
        event.record(&mut |field: &Field, value: &dyn Debug| match DIVERTED.get() {
            _ if field.name() != "message" => {}
            Some(view) => drop(view.send(format!("{value:?}"))),
            None => output::note(format_args!("{value:?}")),
        });
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}
