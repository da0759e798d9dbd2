//! It runs on plain threads, so a test that blocks its runtime does not stop the network too.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;

use crate::trap::{Fault, Stage, Trap};

/// How much of a connection's first requests is kept to tell whose it is. A password fits, and so does the
/// name that a server gives its peers.
const OPENING: usize = 128;

type Picker = Arc<dyn Fn(&[u8]) -> bool + Send + Sync>;

#[derive(Default)]
struct Shared {
    traps: Vec<Arc<Trap>>,
    cut: bool,
    stalls: Vec<Picker>,
    healed: Arc<Condvar>,
    rewrite: Option<(String, String)>,
    rewritten: usize,
    pose: Option<(String, String)>,
    /// Drops what the server pushes to subscribers.
    deaf: bool,
    stopped: bool,
}

/// A partition, which heals when this is dropped.
pub struct Stall {
    picker: Picker,
    shared: Arc<Mutex<Shared>>,
}

impl Drop for Stall {
    fn drop(&mut self) {
        let mut shared = self.shared.lock().unwrap();
        shared.stalls.retain(|picker| !Arc::ptr_eq(picker, &self.picker));
        shared.healed.notify_all();
    }
}

pub struct Proxy {
    pub port: u16,
    server_port: u16,
    shared: Arc<Mutex<Shared>>,
}

impl Proxy {
    pub fn start(server_port: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self { port: listener.local_addr().unwrap().port(), server_port, shared: Arc::default() };
        let shared = proxy.shared.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten().take_while(|_| !shared.lock().unwrap().stopped) {
                let Ok(server) = TcpStream::connect(("127.0.0.1", server_port)) else { continue };
                let _ = (client.set_nodelay(true), server.set_nodelay(true));
                let (caught, opening) = Default::default();
                let pipe = Arc::new(Pipe { client, server, shared: shared.clone(), caught, opening });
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
        self.set(Trap::new(needle, fault, true))
    }

    /// Like [`Proxy::trap`], amid busy traffic where any such request will do.
    pub fn ambush(&self, needle: &str, fault: Fault) -> Arc<Trap> {
        self.set(Trap::new(needle, fault, false))
    }

    fn set(&self, trap: Trap) -> Arc<Trap> {
        let trap = Arc::new(trap);
        self.shared.lock().unwrap().traps.push(trap.clone());
        trap
    }

    /// Holds up the connections that `picks` chooses by their first bytes. As with TCP, all that was sent
    /// meanwhile arrives afterwards, even if its sender has given up.
    pub fn stall(&self, picks: impl Fn(&[u8]) -> bool + Send + Sync + 'static) -> Stall {
        let picker: Picker = Arc::new(picks);
        self.shared.lock().unwrap().stalls.push(picker.clone());
        Stall { picker, shared: self.shared.clone() }
    }

    /// Replaces text in every request, padded with spaces to the same length.
    pub fn rewrite(&self, from: &str, to: &str) {
        assert!(to.len() <= from.len());
        self.shared.lock().unwrap().rewrite = Some((from.into(), format!("{to:0$}", from.len())));
    }

    /// Puts its own port for the server's in every reply, so that `CLUSTER SLOTS` leads a client back here.
    pub fn pose_as_its_server(&self) {
        let [from, to] = [self.server_port, self.port].map(|port| format!(":{port}\r\n"));
        assert_eq!(from.len(), to.len());
        self.shared.lock().unwrap().pose = Some((from, to));
    }

    /// How often [`Proxy::rewrite`] has found its text.
    pub fn rewritten(&self) -> usize {
        self.shared.lock().unwrap().rewritten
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
    opening: Mutex<Vec<u8>>,
}

enum Next {
    Carry,
    Swallow,
    Close,
}

fn find(bytes: &[u8], needle: &[u8]) -> Option<usize> {
    bytes.windows(needle.len()).position(|window| window == needle)
}

pub fn contains(bytes: &[u8], needle: &[u8]) -> bool {
    find(bytes, needle).is_some()
}

/// Returns how often it found the text.
fn replace(mut bytes: &mut [u8], change: &Option<(String, String)>) -> usize {
    let mut count = 0;
    while let Some((from, to)) = change
        && let Some(at) = find(bytes, from.as_bytes())
    {
        bytes[at..at + to.len()].copy_from_slice(to.as_bytes());
        (bytes, count) = (&mut bytes[at + to.len()..], count + 1);
    }
    count
}

fn forward(mut to: &TcpStream, bytes: &[u8]) -> Next {
    if to.write_all(bytes).is_ok() { Next::Carry } else { Next::Close }
}

impl Pipe {
    fn carry(&self, mut from: &TcpStream, pass: impl Fn(&mut [u8]) -> Next) {
        let (mut buffer, mut next) = (vec![0; 1 << 20], Next::Carry);
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            if std::ptr::eq(from, &self.client) {
                let mut opening = self.opening.lock().unwrap();
                let room = OPENING - opening.len();
                opening.extend_from_slice(&buffer[..count.min(room)]);
            }
            self.sit_out_stalls();
            if self.shared.lock().unwrap().cut {
                next = Next::Swallow;
            } else if matches!(next, Next::Carry) {
                next = pass(&mut buffer[..count]);
            }
            if matches!(next, Next::Close) {
                break;
            }
        }
        self.sit_out_stalls();
        let _ = (self.client.shutdown(Shutdown::Both), self.server.shutdown(Shutdown::Both));
    }

    fn sit_out_stalls(&self) {
        let opening = self.opening.lock().unwrap().clone();
        let mut shared = self.shared.lock().unwrap();
        while !opening.is_empty() && shared.stalls.iter().any(|picks| picks(&opening)) {
            shared = shared.healed.clone().wait(shared).unwrap();
        }
    }

    fn request(&self, bytes: &mut [u8]) -> Next {
        let trap = {
            let Shared { traps, rewrite, rewritten, .. } = &mut *self.shared.lock().unwrap();
            *rewritten += replace(bytes, rewrite);
            traps.retain(|trap| !trap.has_reached(Stage::Released));
            traps.extract_if(.., |trap| contains(bytes, &trap.needle)).next()
        };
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

    fn reply(&self, bytes: &mut [u8]) -> Next {
        replace(bytes, &self.shared.lock().unwrap().pose);
        // Replies to earlier requests must not end the connection that a late one has yet to use.
        let is_late =
            |trap: &Arc<Trap>| trap.fault == Fault::DelayRequest && !trap.has_reached(Stage::Released);
        if self.caught.lock().unwrap().as_ref().is_some_and(is_late) {
            return Next::Carry;
        }
        let Some(trap) = self.caught.lock().unwrap().take() else {
            let unheard = self.shared.lock().unwrap().deaf && contains(bytes, b"\r\nmessage\r\n");
            return if unheard { Next::Carry } else { forward(&self.client, bytes) };
        };
        let did_not_run = bytes.starts_with(b"-NOSCRIPT");
        assert!(!(trap.exact && did_not_run), "the trapped request did not run; load its script first");
        if did_not_run && trap.fault != Fault::DelayRequest {
            // It comes again with its script.
            *self.caught.lock().unwrap() = Some(trap);
            return forward(&self.client, bytes);
        }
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
