//! Commands, encoded as the server reads them (RESP).

use bytes::Bytes;

/// A command's name and arguments.
#[derive(Clone, Default)]
pub struct Command {
    count: usize,
    encoded: Vec<u8>,
}

fn put_header(out: &mut Vec<u8>, marker: u8, length: usize) {
    // Nearly all are short, and a copy of a fixed size needs no call.
    match length as u8 {
        digit if length < 10 => out.extend_from_slice(&[marker, b'0' + digit, b'\r', b'\n']),
        two if length < 100 => {
            out.extend_from_slice(&[marker, b'0' + two / 10, b'0' + two % 10, b'\r', b'\n'])
        }
        _ => {
            out.push(marker);
            out.extend_from_slice(itoa::Buffer::new().format(length).as_bytes());
            out.extend_from_slice(b"\r\n");
        }
    }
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
        self.push_parts([head, tail].into_iter());
    }

    pub(crate) fn push_parts<'a>(&mut self, parts: impl Iterator<Item = &'a [u8]> + Clone) {
        let length: usize = parts.clone().map(<[u8]>::len).sum();
        self.count += 1;
        self.encoded.reserve((length + 16).max(if self.encoded.is_empty() { 64 } else { 0 }));
        put_header(&mut self.encoded, b'$', length);
        parts.for_each(|part| self.encoded.extend_from_slice(part));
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

    pub(crate) fn len(&self) -> usize {
        self.count
    }

    #[cfg(feature = "seam")]
    pub(crate) fn bytes(&self) -> usize {
        self.encoded.len()
    }

    /// The name, then the arguments.
    pub(crate) fn args(&self) -> impl Iterator<Item = &[u8]> + Clone {
        args_of(&self.encoded)
    }
}

/// The name and arguments of an encoded command.
pub fn args_of(encoded: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    let mut rest = &encoded[memchr::memchr(b'$', encoded).unwrap_or(encoded.len())..];
    std::iter::from_fn(move || {
        let digits = memchr::memchr(b'\r', rest)?;
        let length: usize = str::from_utf8(&rest[1..digits]).ok()?.parse().ok()?;
        let (arg, after) = rest[digits + 2..].split_at(length);
        rest = &after[2..];
        Some(arg)
    })
}

impl<A: AsRef<[u8]>> FromIterator<A> for Command {
    fn from_iter<I: IntoIterator<Item = A>>(args: I) -> Self {
        args.into_iter().fold(Self::default(), Self::arg)
    }
}

/// Commands that leave together and get one reply each. Cheap to clone.
#[derive(Clone)]
pub struct Request {
    /// Large arguments are shared with the caller, not copied, so the bytes may come in several parts.
    first: Bytes,
    rest: Vec<Bytes>,
    pub(super) replies: usize,
}

#[derive(Default)]
pub struct RequestBuilder {
    parts: Vec<Bytes>,
    current: Vec<u8>,
    replies: usize,
}

impl RequestBuilder {
    /// Starts a command whose `count` arguments, its name among them, are added next.
    pub fn begin(&mut self, count: usize) -> &mut Self {
        self.replies += 1;
        put_header(&mut self.current, b'*', count);
        self
    }

    pub fn arg(&mut self, arg: &[u8]) -> &mut Self {
        put_header(&mut self.current, b'$', arg.len());
        self.current.extend_from_slice(arg);
        self.current.extend_from_slice(b"\r\n");
        self
    }

    pub fn shared_arg(&mut self, arg: &Bytes) {
        put_header(&mut self.current, b'$', arg.len());
        self.parts.extend([Bytes::copy_from_slice(&self.current), arg.clone()]);
        self.current.clear();
        self.current.extend_from_slice(b"\r\n");
    }

    /// Adds one command whose arguments are those of `parts`.
    pub fn push(&mut self, parts: &[&Command]) {
        self.current.reserve(16 + parts.iter().map(|part| part.encoded.len()).sum::<usize>());
        self.begin(parts.iter().map(|part| part.count).sum());
        parts.iter().for_each(|part| self.current.extend_from_slice(&part.encoded));
    }

    pub fn finish(self) -> Request {
        Request::from_parts(self.parts.into_iter().chain([self.current.into()]), self.replies)
    }
}

impl Request {
    pub fn builder() -> RequestBuilder {
        RequestBuilder::default()
    }

    pub fn from_parts(parts: impl IntoIterator<Item = Bytes>, commands: usize) -> Self {
        let mut parts = parts.into_iter();
        Self { first: parts.next().unwrap_or_default(), rest: parts.collect(), replies: commands }
    }

    pub fn joined(requests: &[Self]) -> Self {
        Self::from_parts(
            requests.iter().flat_map(Self::parts).cloned(),
            requests.iter().map(|one| one.replies).sum(),
        )
    }

    /// Between MULTI and EXEC.
    pub fn atomic(requests: &[Self]) -> Self {
        let [multi, exec] = ["MULTI", "EXEC"].map(|name| Self::from(&Command::new(name)));
        Self::joined(&[&[multi], requests, &[exec]].concat())
    }

    /// For a node that is taking over a slot. The first reply is then that of `ASKING`.
    pub fn asking(&self) -> Self {
        Self::joined(&[(&Command::new("ASKING")).into(), self.clone()])
    }

    pub fn of(commands: &[&Command]) -> Self {
        let mut request = RequestBuilder::default();
        commands.iter().for_each(|command| request.push(&[command]));
        request.finish()
    }

    pub(super) fn parts(&self) -> impl Iterator<Item = &Bytes> {
        std::iter::once(&self.first).chain(&self.rest)
    }

    /// Its size in bytes.
    pub fn len(&self) -> usize {
        self.parts().map(Bytes::len).sum()
    }
}

impl From<&Command> for Request {
    fn from(command: &Command) -> Self {
        Self::of(&[command])
    }
}
