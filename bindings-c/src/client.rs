use std::mem::MaybeUninit;

use redkit::Client;
use redkit::seam::{self, Journal, op};

use crate::error::{free, guarded, redkit_code};
use crate::input::{given, optional_duration, output, redkit_args, redkit_options, redkit_str};
use crate::monitor::standard_error;
use crate::reply::{own, redkit_reply};
use crate::run::{Runner, redkit_cancel};
use crate::worker::in_handler;

/// A handle on one server.
pub struct redkit_client {
    pub(crate) client: Client,
    pub(crate) runner: Runner,
}

/// Makes a client that connects on first use. A `url` whose data is null means `$REDIS_URL`.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_client_new(
    url: redkit_str,
    options: redkit_options,
    out: Option<&mut MaybeUninit<Box<redkit_client>>>,
) -> redkit_code {
    guarded(|| {
        output(out, || {
            let url = (!url.is_null()).then(|| url.text("the URL")).transpose()?;
            let journal = Journal::default();
            journal.listen(standard_error());
            Ok(Box::new(redkit_client {
                client: seam::client(url, options.settings()?.client()?, journal.into(), 0)?,
                runner: Runner::default(),
            }))
        })
    })
}

/// Connects now, to find a wrong address or password early.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_client_connect(client: Option<&redkit_client>) -> redkit_code {
    guarded(|| {
        let redkit_client { client, runner } = given("client", client)?;
        runner.finish(op::connect(client))
    })
}

/// Replaces the URL's credentials. An empty `user` means none. Held locks and running workers carry on.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_client_set_credentials(
    client: Option<&redkit_client>,
    user: redkit_str,
    password: redkit_str,
) -> redkit_code {
    guarded(|| {
        given("client", client)?
            .client
            .set_credentials(user.optional_text("user")?, password.text("password")?);
        Ok(())
    })
}

/// Runs any command, once.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_client_call(
    client: Option<&redkit_client>,
    command: redkit_args,
    cancel: Option<&redkit_cancel>,
    out: Option<&mut MaybeUninit<Box<redkit_reply>>>,
) -> redkit_code {
    guarded(|| {
        let redkit_client { client, runner } = given("client", client)?;
        output(out, || Ok(own(runner.value(op::call(client, command.read()?), cancel)?)))
    })
}

/// Stops workers as redkit_worker_stop does, releases guards, and disconnects. Called from a handler, it
/// returns at once.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_client_close(client: Option<&redkit_client>, timeout: Option<&f64>) -> redkit_code {
    guarded(|| {
        let redkit_client { client, runner } = given("client", client)?;
        let (closing, runner) = (op::close(client, optional_duration("timeout", timeout)?), runner.clone());
        if in_handler() {
            std::thread::spawn(move || runner.finish(closing).is_ok());
            return Ok(());
        }
        runner.finish(closing)
    })
}

/// Locks and queues that came from it go on working, and their events go to standard error.
#[unsafe(no_mangle)]
pub extern "C" fn redkit_client_free(client: Option<Box<redkit_client>>) {
    guarded(|| {
        if let Some(journal) = client.as_ref().map(|client| seam::journal(&client.client)) {
            journal.flush_blocking();
            journal.listen(standard_error());
        }
        Ok(())
    });
    free(client);
}
