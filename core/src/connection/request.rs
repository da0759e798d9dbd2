//! Commands, encoded as the server reads them (RESP).

use bytes::Bytes;

/// A command's name and arguments.
#[derive(Clone, Default)]
pub struct Command {
    count: usize,
    encoded: Vec<u8>,
}

fn put_header(out: &mut Vec<u8>, marker: u8, length: usize) {
    out.push(marker);
    out.extend_from_slice(itoa::Buffer::new().format(length).as_bytes());
    out.extend_from_slice(b"\r\n");
}

impl Command {
    /// Starts a command, such as `Command::new("GET").arg("user:001")`.
    pub fn new(name: impl AsRef<[u8]>) -> Self {
        Self::with_capacity(128).arg(name)
    }

    pub(crate) fn with_capacity(bytes: usize) -> Self {
        Self { count: 0, encoded: Vec::with_capacity(bytes) }
    }

    /// Adds text or bytes.
    pub fn arg(mut self, arg: impl AsRef<[u8]>) -> Self {
        self.push(arg);
        self
    }

    /// Adds an integer.
    pub fn int(self, number: impl itoa::Integer) -> Self {
        self.arg(itoa::Buffer::new().format(number))
    }

    /// Adds text or bytes, in place.
    pub fn push(&mut self, arg: impl AsRef<[u8]>) {
        self.push_joined(arg.as_ref(), &[]);
    }

    /// Adds one argument that comes in two parts.
    pub(crate) fn push_joined(&mut self, head: &[u8], tail: &[u8]) {
        self.count += 1;
        self.encoded.reserve(head.len() + tail.len() + 16);
        put_header(&mut self.encoded, b'$', head.len() + tail.len());
        self.encoded.extend_from_slice(head);
        self.encoded.extend_from_slice(tail);
        self.encoded.extend_from_slice(b"\r\n");
    }

    /// Empties it, and keeps its memory for the next command.
    pub fn clear(&mut self) {
        self.count = 0;
        self.encoded.clear();
    }

    pub(crate) fn encode(&self, out: &mut Vec<u8>) {
        put_header(out, b'*', self.count);
        out.extend_from_slice(&self.encoded);
    }

    /// Reads back what `encode` wrote.
    pub(crate) fn decode(bytes: &[u8]) -> Self {
        let args = memchr::memchr(b'$', bytes).map_or(&[][..], |start| &bytes[start..]);
        Self { count: 0, encoded: args.to_vec() }.args().collect()
    }

    pub(crate) fn len(&self) -> usize {
        self.count
    }

    /// The name, then the arguments.
    pub(crate) fn args(&self) -> impl Iterator<Item = &[u8]> {
        let mut rest = &self.encoded[..];
        std::iter::from_fn(move || {
            let digits = memchr::memchr(b'\r', rest)?;
            let length: usize = str::from_utf8(&rest[1..digits]).ok()?.parse().ok()?;
            let (arg, after) = rest[digits + 2..].split_at(length);
            rest = &after[2..];
            Some(arg)
        })
    }
}

impl<A: AsRef<[u8]>> FromIterator<A> for Command {
    fn from_iter<I: IntoIterator<Item = A>>(args: I) -> Self {
        args.into_iter().fold(Self::default(), Self::arg)
    }
}

/// Commands that leave together and get one reply each. Cheap to clone.
#[derive(Clone)]
pub struct Request {
    pub(super) bytes: Bytes,
    pub(super) replies: usize,
}

#[derive(Default)]
pub struct RequestBuilder {
    bytes: Vec<u8>,
    replies: usize,
}

impl RequestBuilder {
    /// Adds one command whose arguments are those of `parts`, then those of `raw`, which are copied once.
    pub fn push(&mut self, parts: &[&Command], raw: &[&[u8]]) {
        self.replies += 1;
        self.bytes.reserve(16 + parts.iter().map(|part| part.encoded.len()).sum::<usize>());
        put_header(&mut self.bytes, b'*', parts.iter().map(|part| part.count).sum::<usize>() + raw.len());
        for part in parts {
            self.bytes.extend_from_slice(&part.encoded);
        }
        let mut tail = Command { count: 0, encoded: std::mem::take(&mut self.bytes) };
        raw.iter().for_each(|arg| tail.push(arg));
        self.bytes = tail.encoded;
    }

    pub fn finish(self) -> Request {
        Request { bytes: self.bytes.into(), replies: self.replies }
    }
}

impl Request {
    pub fn builder(bytes: usize) -> RequestBuilder {
        RequestBuilder { bytes: Vec::with_capacity(bytes), replies: 0 }
    }

    pub fn encoded(bytes: Bytes, commands: usize) -> Self {
        Self { bytes, replies: commands }
    }

    pub fn joined(parts: &[Self]) -> Self {
        let bytes = parts.iter().map(|part| &part.bytes[..]).collect::<Vec<_>>().concat();
        Self::encoded(bytes.into(), parts.iter().map(|part| part.replies).sum())
    }

    /// Its size in bytes.
    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    pub fn of(commands: &[&Command]) -> Self {
        let mut request = RequestBuilder::default();
        commands.iter().for_each(|command| request.push(&[command], &[]));
        request.finish()
    }
}

impl From<&Command> for Request {
    fn from(command: &Command) -> Self {
        Self::of(&[command])
    }
}
