use std::mem::MaybeUninit;

use redkit::seam::op;
use redkit::{Event, Reply, Subscription};

use crate::client::redkit_client;
use crate::error::{free, guarded, redkit_code};
use crate::input::{given, optional_duration, output, redkit_args, redkit_options};
use crate::reply::{own, redkit_reply};
use crate::run::{Runner, redkit_cancel};

/// Messages from channels. It subscribes again after a reconnect.
pub struct redkit_subscription {
    subscription: Subscription,
    runner: Runner,
}

/// Subscribes, and returns once the server has confirmed it.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_subscription_new(
    client: Option<&redkit_client>,
    channels: redkit_args,
    patterns: redkit_args,
    options: redkit_options,
    out: Option<&mut MaybeUninit<Box<redkit_subscription>>>,
) -> redkit_code {
    guarded(|| {
        let redkit_client { client, runner } = given("client", client)?;
        let subscribe =
            op::subscribe(client, options.settings()?.subscribe(&channels.read()?, &patterns.read()?)?);
        output(out, || {
            Ok(Box::new(redkit_subscription {
                subscription: runner.value(subscribe, None)?,
                runner: runner.clone(),
            }))
        })
    })
}

/// Writes the next event, or null after `wait`. A message is an array of its channel, its data, and any
/// pattern that it matched. An empty array is a gap, where messages may have been missed.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_subscription_receive(
    subscription: Option<&redkit_subscription>,
    wait: Option<&f64>,
    cancel: Option<&redkit_cancel>,
    out: Option<&mut MaybeUninit<Option<Box<redkit_reply>>>>,
) -> redkit_code {
    guarded(|| {
        let (redkit_subscription { subscription, runner }, wait) =
            (given("subscription", subscription)?, optional_duration("wait", wait)?);
        output(out, || {
            let parts = loop {
                match subscription.try_next() {
                    Some(Event::Published(message)) => {
                        break [message.channel, message.data].into_iter().chain(message.pattern).collect();
                    }
                    Some(Event::Gap) => break Vec::new(),
                    None if runner.value(op::event_ready(subscription, wait), cancel)? => {}
                    None => return Ok(None),
                }
            };
            Ok(Some(own(Reply::Array(parts.into_iter().map(|part| Reply::Bulk(part.0)).collect()))))
        })
    })
}

/// Unsubscribes.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_subscription_free(subscription: Option<Box<redkit_subscription>>) {
    free(subscription);
}
