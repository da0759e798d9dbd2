//! What an operation yields.

#![expect(missing_docs, reason = "each variant is named for its value")]

use crate::cache::{Load, Step};
use crate::{Admission, Body, Guard, LockState, Message, MessageId, Reply, Snapshot, Stats, Subscription};

macro_rules! outputs {
    ($($variant:ident($value:ty)),*) => {
        pub enum Output {
            Nothing,
            Values(Vec<Option<Body>>),
            Load(Box<Load>),
            $($variant($value)),*
        }

        $(impl From<$value> for Output {
            fn from(value: $value) -> Self {
                Self::$variant(value)
            }
        }

        impl TryFrom<Output> for $value {
            type Error = ();

            fn try_from(output: Output) -> Result<Self, ()> {
                if let Output::$variant(value) = output { Ok(value) } else { Err(()) }
            }
        })*
    };
}
outputs!(
    Flag(bool),
    Count(u64),
    Reply(Reply),
    Guard(Guard),
    Id(MessageId),
    Ids(Vec<MessageId>),
    Message(Message),
    Snapshots(Vec<Snapshot>),
    Stats(Stats),
    Subscription(Subscription),
    LockState(LockState),
    Flags(Vec<bool>),
    Admission(Admission)
);

impl From<Step> for Output {
    fn from(step: Step) -> Self {
        match step {
            Step::Done(values) => Self::Values(values),
            Step::Load(load) => Self::Load(load),
        }
    }
}

impl From<()> for Output {
    fn from((): ()) -> Self {
        Self::Nothing
    }
}

impl<T: Into<Self>> From<Option<T>> for Output {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Nothing, Into::into)
    }
}
