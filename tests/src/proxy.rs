//! It runs on plain threads, so a test that blocks its runtime does not stop the network too.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::Duration;

/// What to do to the first request that a trap catches.
#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    /// The server runs it, and the connection closes instead of carrying the reply.
    LoseReply,
    /// The server runs it, and its reply waits for [`Trap::release`].
    DelayReply,
    /// The connection closes, and the request reaches the server only on [`Trap::release`].
    DelayRequest,
    /// It is swallowed, and the connection stays open and says nothing more.
    Silence,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Stage {
    Armed,
    Sprung,
    Released,
    Done,
}

pub struct Trap {
    needle: Vec<u8>,
    fault: Fault,
    stage: Mutex<Stage>,
    moved: Condvar,
}

impl Trap {
    fn advance(&self, to: Stage) {
        *self.stage.lock().unwrap() = to;
        self.moved.notify_all();
    }

    fn reaches(&self, stage: Stage) -> bool {
        let current = self.stage.lock().unwrap();
        !self
            .moved
            .wait_timeout_while(current, Duration::from_secs(60), |at| *at < stage)
            .unwrap()
            .1
            .timed_out()
    }

    pub fn has_sprung(&self) -> bool {
        *self.stage.lock().unwrap() >= Stage::Sprung
    }

    /// Lets through what was delayed, and waits until it has arrived.
    pub fn release(&self) {
        assert!(self.has_sprung(), "the trap caught nothing");
        self.advance(Stage::Released);
        assert!(self.reaches(Stage::Done));
    }
}

#[derive(Default)]
struct Shared {
    traps: Vec<Arc<Trap>>,
    cut: bool,
    /// Drops what the server pushes to subscribers.
    deaf: bool,
    stopped: bool,
}

pub struct Proxy {
    port: u16,
    shared: Arc<Mutex<Shared>>,
}

impl Proxy {
    pub fn start(server_port: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self { port: listener.local_addr().unwrap().port(), shared: Arc::default() };
        let shared = proxy.shared.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten().take_while(|_| !shared.lock().unwrap().stopped) {
                let Ok(server) = TcpStream::connect(("127.0.0.1", server_port)) else { continue };
                let _ = (client.set_nodelay(true), server.set_nodelay(true));
                let pipe =
                    Arc::new(Pipe { client, server, shared: shared.clone(), caught: Mutex::default() });
                let replies = pipe.clone();
                thread::spawn(move || replies.carry(&replies.server, |bytes| replies.reply(bytes)));
                thread::spawn(move || pipe.carry(&pipe.client, |bytes| pipe.request(bytes)));
            }
        });
        proxy
    }

    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    /// Catches the next request that contains `needle`.
    pub fn trap(&self, needle: &str, fault: Fault) -> Arc<Trap> {
        let trap = Arc::new(Trap {
            needle: needle.into(),
            fault,
            stage: Mutex::new(Stage::Armed),
            moved: Condvar::new(),
        });
        self.shared.lock().unwrap().traps.push(trap.clone());
        trap
    }

    /// While cut, nothing passes either way. A connection that has lost bytes stays silent for good.
    pub fn cut(&self, cut: bool) {
        self.shared.lock().unwrap().cut = cut;
    }

    pub fn drop_published_messages(&self) {
        self.shared.lock().unwrap().deaf = true;
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.shared.lock().unwrap().stopped = true;
        let _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}

struct Pipe {
    client: TcpStream,
    server: TcpStream,
    shared: Arc<Mutex<Shared>>,
    /// The trap that waits for the next reply.
    caught: Mutex<Option<Arc<Trap>>>,
}

enum Next {
    Carry,
    Swallow,
    Close,
}

fn contains(bytes: &[u8], needle: &[u8]) -> bool {
    bytes.windows(needle.len()).any(|window| window == needle)
}

fn forward(mut to: &TcpStream, bytes: &[u8]) -> Next {
    if to.write_all(bytes).is_ok() { Next::Carry } else { Next::Close }
}

impl Pipe {
    fn carry(&self, mut from: &TcpStream, pass: impl Fn(&[u8]) -> Next) {
        let (mut buffer, mut next) = (vec![0; 1 << 20], Next::Carry);
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            if self.shared.lock().unwrap().cut {
                next = Next::Swallow;
            } else if matches!(next, Next::Carry) {
                next = pass(&buffer[..count]);
            }
            if matches!(next, Next::Close) {
                break;
            }
        }
        let _ = (self.client.shutdown(Shutdown::Both), self.server.shutdown(Shutdown::Both));
    }

    fn request(&self, bytes: &[u8]) -> Next {
        let trap =
            self.shared.lock().unwrap().traps.extract_if(.., |trap| contains(bytes, &trap.needle)).next();
        let Some(trap) = trap else { return forward(&self.server, bytes) };
        *self.caught.lock().unwrap() = Some(trap.clone());
        match trap.fault {
            Fault::LoseReply | Fault::DelayReply => forward(&self.server, bytes),
            Fault::Silence => {
                trap.advance(Stage::Sprung);
                Next::Swallow
            }
            Fault::DelayRequest => {
                trap.advance(Stage::Sprung);
                let _ = self.client.shutdown(Shutdown::Both);
                if trap.reaches(Stage::Released) {
                    forward(&self.server, bytes);
                    trap.reaches(Stage::Done);
                }
                Next::Close
            }
        }
    }

    fn reply(&self, bytes: &[u8]) -> Next {
        let Some(trap) = self.caught.lock().unwrap().take() else {
            let unheard = self.shared.lock().unwrap().deaf && contains(bytes, b"\r\nmessage\r\n");
            return if unheard { Next::Carry } else { forward(&self.client, bytes) };
        };
        assert!(!bytes.starts_with(b"-NOSCRIPT"), "the trapped request did not run; load its script first");
        if trap.fault != Fault::DelayRequest {
            trap.advance(Stage::Sprung);
        }
        let delayed = trap.fault == Fault::DelayReply && trap.reaches(Stage::Released);
        let next = if delayed { forward(&self.client, bytes) } else { Next::Close };
        if trap.fault != Fault::LoseReply {
            trap.advance(Stage::Done);
        }
        next
    }
}
