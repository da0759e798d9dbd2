//! Stands between a client and a real server, and damages chosen values in the replies. So a fuzzer reaches
//! the reader of every reply, in the state in which that reply really comes.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::{LazyLock, Mutex};
use std::thread;

use crate::SOCKET;

pub static URL: LazyLock<String> = LazyLock::new(|| {
    let path = format!("{}.relay", *SOCKET);
    let listener = UnixListener::bind(&path).unwrap();
    thread::spawn(move || listener.incoming().try_for_each(|client| relay(client?)));
    format!("unix://{path}")
});
static PLAN: Mutex<Plan> = Mutex::new(Plan { edits: Vec::new(), replies_seen: 0 });

struct Plan {
    edits: Vec<Edit>,
    replies_seen: usize,
}

struct Edit {
    reply: usize,
    /// Which of the reply's values, counted in the order they are sent.
    value: usize,
    how: u8,
    bytes: Vec<u8>,
}

enum Value {
    Line(Vec<u8>),
    Bulk(Vec<u8>),
    Array(Vec<Value>),
}

/// Applies to the replies from now on. Each edit is a reply, a value, how, a length, and that many bytes.
pub fn plan(mut input: &[u8]) {
    let mut edits = Vec::new();
    while let [reply, value, how, length, rest @ ..] = input {
        let bytes;
        (bytes, input) = rest.split_at(rest.len().min((*length).into()));
        edits.push(Edit {
            reply: usize::from(reply % 32),
            value: (*value).into(),
            how: *how,
            bytes: bytes.into(),
        });
    }
    *PLAN.lock().unwrap() = Plan { edits, replies_seen: 0 };
}

fn relay(client: UnixStream) -> io::Result<()> {
    let server = UnixStream::connect(&*SOCKET)?;
    let (mut requests, mut forward) = (client.try_clone()?, server.try_clone()?);
    thread::spawn(move || {
        let _ = io::copy(&mut requests, &mut forward);
        forward.shutdown(Shutdown::Both)
    });
    thread::spawn(move || {
        let mut replies = BufReader::new(server);
        while let Some(reply) = Value::read(&mut replies) {
            let _ = (&client).write_all(&damaged(reply).encode());
        }
    });
    Ok(())
}

fn damaged(mut reply: Value) -> Value {
    let mut plan = PLAN.lock().unwrap();
    for edit in plan.edits.iter().filter(|edit| edit.reply == plan.replies_seen) {
        reply.nth(&mut (edit.value % reply.count())).expect("it has that many").apply(edit);
    }
    plan.replies_seen += 1;
    reply
}

impl Value {
    fn read(input: &mut impl BufRead) -> Option<Self> {
        let mut line = Vec::new();
        input.read_until(b'\n', &mut line).ok()?;
        line.truncate(line.len().checked_sub(2)?);
        Some(match (line[0], String::from_utf8_lossy(&line[1..]).parse::<usize>()) {
            (b'*', Ok(length)) => Self::Array((0..length).map(|_| Self::read(input)).collect::<Option<_>>()?),
            (b'$', Ok(length)) => {
                let mut bytes = Vec::new();
                input.take(length as u64 + 2).read_to_end(&mut bytes).ok()?;
                bytes.truncate(length);
                Self::Bulk(bytes)
            }
            _ => Self::Line(line),
        })
    }

    fn encode(&self) -> Vec<u8> {
        match self {
            Self::Line(line) => [line, &b"\r\n"[..]].concat(),
            Self::Bulk(bytes) => [format!("${}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat(),
            Self::Array(items) => {
                format!("*{}\r\n", items.len()).bytes().chain(items.iter().flat_map(Self::encode)).collect()
            }
        }
    }

    fn count(&self) -> usize {
        if let Self::Array(items) = self { 1 + items.iter().map(Self::count).sum::<usize>() } else { 1 }
    }

    fn nth(&mut self, skip: &mut usize) -> Option<&mut Self> {
        let Some(fewer) = skip.checked_sub(1) else { return Some(self) };
        *skip = fewer;
        let Self::Array(items) = self else { return None };
        items.iter_mut().find_map(|item| item.nth(skip))
    }

    fn apply(&mut self, Edit { how, bytes, .. }: &Edit) {
        const NUMBERS: [i64; 8] = [0, 1, 2, -1, 1 << 32, 1 << 53, i64::MAX, i64::MIN];
        let first = usize::from(bytes.first().copied().unwrap_or_default());
        let number = NUMBERS[first % NUMBERS.len()];
        match (how % 8, &mut *self) {
            (0, _) => *self = Self::Line(format!(":{number}").into()),
            (1, _) => *self = Self::Bulk(number.to_string().into()),
            (2, _) => *self = Self::Line(b"$-1".into()),
            (3, _) => *self = Self::Line([b"-", &bytes[..]].concat()),
            (4, _) => *self = Self::Bulk(bytes.clone()),
            (5, Self::Array(items)) => items.truncate(first % 8),
            (5, Self::Bulk(old)) => old.truncate(first),
            (6, Self::Array(items)) => items.push(Self::Bulk(bytes.clone())),
            (6, Self::Bulk(old)) => {
                old.iter_mut().skip(first).zip(bytes.iter().skip(1)).for_each(|(old, new)| *old = *new)
            }
            _ => *self = Self::Array(Vec::new()),
        }
    }
}
