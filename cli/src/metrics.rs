//! `redkit metrics`: gauges in Prometheus's text format, and just enough HTTP to serve them.

use std::fmt::Write;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use redkit::{Activity, Client, LockState};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};

use crate::survey::{Names, Survey, Watch, longest};
use crate::{Failure, Format, Result, output, text};

const MAX_CONNECTIONS: usize = 64;
const MAX_REQUEST_BYTES: usize = 16 << 10;
/// For a scraper to send its request, and again to take the response.
const PATIENCE: Duration = Duration::from_secs(10);
/// Names such as `lock:order:42` have no bound, so an uncontended lock gets series only when held this long.
const LONG_HOLD: Duration = Duration::from_secs(60);

type Gauge<T> = (&'static str, &'static str, fn(&T) -> f64);

const QUEUE_GAUGES: [Gauge<Activity>; 7] = [
    ("ready_messages", "Messages waiting for a worker.", |queue| queue.stats.ready as f64),
    ("active_messages", "Messages that workers hold.", |queue| queue.stats.active as f64),
    ("delayed_messages", "Messages not yet due, retries included.", |queue| queue.stats.delayed as f64),
    ("dead_messages", "Dead letters.", |queue| queue.stats.dead as f64),
    ("oldest_message_seconds", "Age of the next message to be delivered.", |queue| seconds(queue.oldest)),
    ("workers", "Workers that hold messages.", |queue| queue.workers as f64),
    ("paused", "Whether deliveries are paused.", |queue| u8::from(queue.stats.paused).into()),
];
const LOCK_GAUGES: [Gauge<LockState>; 4] = [
    ("holders", "Holders of the lock.", |lock| lock.holders.len() as f64),
    ("waiters", "Waiters in its line.", |lock| lock.waiters.len() as f64),
    ("held_seconds", "The longest of the current holds.", |lock| seconds(longest(&lock.holders))),
    ("waited_seconds", "The longest of the current waits.", |lock| seconds(longest(&lock.waiters))),
];

fn seconds(span: Option<Duration>) -> f64 {
    span.unwrap_or_default().as_millis() as f64 / 1000.0
}

#[derive(clap::Args)]
pub struct Metrics {
    /// Where to serve /metrics; there is no authentication
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:9798")]
    listen: String,
    /// Print them once, and do not serve
    #[arg(long, conflicts_with = "listen")]
    once: bool,
    #[command(flatten)]
    names: Names,
}

impl Metrics {
    pub async fn run(self, client: &Client, format: Format) -> Result {
        if format == Format::Json {
            return Err(Failure::new("metrics are in Prometheus's format; top --json has the same figures"));
        }
        let watch = &Mutex::new(Watch::new(client, &self.names));
        if self.once {
            return self.page(watch).await?.lines().try_for_each(output::line);
        }
        let listener = TcpListener::bind(&self.listen).await.map_err(|cause| {
            Failure::new(format!(
                "cannot listen on {:?}, which must be a free HOST:PORT: {cause}",
                self.listen
            ))
        })?;
        output::note(format_args!("serving http://{}/metrics", listener.local_addr()?));
        let accepted = stream::repeat(()).then(|()| listener.accept());
        let serve = async |accepted: std::io::Result<_>| match accepted {
            Ok((socket, _)) => _ = self.answer(watch, socket).await,
            // Out of descriptors, most likely.
            Err(_) => sleep(PATIENCE).await,
        };
        accepted.for_each_concurrent(MAX_CONNECTIONS, serve).await;
        Ok(())
    }

    async fn answer(&self, watch: &Mutex<Watch>, mut socket: TcpStream) -> Option<()> {
        let request = timeout(PATIENCE, read_request(&mut socket)).await.ok()?;
        let (status, body) = match request.as_ref().map(|(method, path)| (method.as_str(), path.as_str())) {
            Some(("GET", "/metrics")) => ("200 OK", self.page_or_down(watch).await),
            Some(("GET", _)) => ("404 Not Found", "The metrics are at /metrics\n".into()),
            _ => ("400 Bad Request", "Only GET /metrics is served\n".into()),
        };
        let response = format!(
            "HTTP/1.1 {status}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\n\
             Content-Length: {}\r\nConnection: close\r\n\r\n{body}",
            body.len()
        );
        timeout(PATIENCE, socket.write_all(response.as_bytes())).await.ok()?.ok()
    }

    async fn page_or_down(&self, watch: &Mutex<Watch>) -> String {
        self.page(watch).await.inspect_err(|error| output::note(error)).unwrap_or_else(|_| up(false))
    }

    async fn page(&self, watch: &Mutex<Watch>) -> redkit::Result<String> {
        let Survey { queues, mut locks } = watch.lock().await.look().await?;
        let held = locks.iter().filter(|(_, lock)| !lock.holders.is_empty()).count();
        locks.retain(|(name, lock)| {
            self.names.locks.contains(name)
                || !lock.waiters.is_empty()
                || longest(&lock.holders) >= Some(LONG_HOLD)
        });
        let held = single("locks_held", "Locks that have a holder.", held);
        Ok([
            up(true),
            families("queue", &QUEUE_GAUGES, &queues),
            held,
            families("lock", &LOCK_GAUGES, &locks),
        ]
        .concat())
    }
}

/// The method, and the path without its query.
async fn read_request(socket: &mut TcpStream) -> Option<(String, String)> {
    let mut bytes = Vec::with_capacity(MAX_REQUEST_BYTES);
    while bytes.len() < MAX_REQUEST_BYTES && socket.read_buf(&mut bytes).await.ok()? > 0 {
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut request = httparse::Request::new(&mut headers);
        if request.parse(&bytes).ok()?.is_complete() {
            return Some((request.method?.into(), request.path?.split('?').next()?.into()));
        }
    }
    None
}

fn heading(name: &str, help: &str) -> String {
    format!("# HELP redkit_{name} {help}\n# TYPE redkit_{name} gauge\n")
}

fn single(name: &str, help: &str, value: usize) -> String {
    format!("{}redkit_{name} {value}\n", heading(name, help))
}

fn up(up: bool) -> String {
    single("up", "Whether the server answered.", up.into())
}

/// Backslashes are doubled before anything is spelled out with one, so two names never share a label.
fn label(name: &str) -> String {
    text::safe(&name.replace('\\', r"\\")).replace('\\', r"\\").replace('"', "\\\"")
}

fn families<T>(subject: &str, gauges: &[Gauge<T>], all: &[(String, T)]) -> String {
    let mut page = String::new();
    for (gauge, help, read) in gauges {
        page += &heading(&format!("{subject}_{gauge}"), help);
        for (name, state) in all {
            let _ =
                writeln!(page, "redkit_{subject}_{gauge}{{{subject}=\"{}\"}} {}", label(name), read(state));
        }
    }
    page
}
