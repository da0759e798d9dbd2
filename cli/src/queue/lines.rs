//! Turning what people type and save into bodies.

use std::io::{self, BufRead, BufReader, Read};

use redkit::{Body, BodyKind};

use crate::{Failure, Result};

/// The core's limit for a body. Input with no line ends is refused here, before it fills the memory.
const MAX_BYTES: usize = 128 << 20;
const BUFFER_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Kind {
    Text,
    Json,
    Bytes,
}

/// A file as UTF-8, if its byte order mark says UTF-16, which Excel and PowerShell write.
pub fn saved<R: Read>(file: R) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).build(file)
}

fn decode(bytes: &[u8]) -> Result<&str> {
    match str::from_utf8(bytes) {
        // Editors start a file with this mark, so files that were joined have it on later lines too.
        Ok(text) if !text.contains('\0') => Ok(text.trim_start_matches('\u{feff}')),
        _ => Err(Failure::new(
            "it is not UTF-8 text: save it as UTF-8, or send a file as it is with --whole --as bytes",
        )),
    }
}

/// Without a `kind` it is text, unless a worker could as well be expecting JSON.
pub fn body(text: &str, kind: Option<Kind>) -> Result<Body> {
    match kind {
        Some(Kind::Json) => Body::new(BodyKind::Json, text.trim().to_owned()).map_err(not_json),
        Some(Kind::Bytes) => Ok(text.as_bytes().into()),
        None if text.trim_start().starts_with(['{', '[']) => {
            Err(Failure::new("it looks like JSON: say which it is with --as json or --as text"))
        }
        _ => Ok(text.into()),
    }
}

fn not_json(error: redkit::Error) -> Failure {
    let cause = error.message().rsplit(": ").next().unwrap_or_default().replace("line 1 column", "column");
    Failure::new(format!("it is not JSON ({cause}); use --as text, or --whole for a value on several lines"))
}

fn too_long() -> Failure {
    Failure::new(format!("it is over the limit of {} MiB for a message", MAX_BYTES >> 20))
}

/// All of the input, as one body.
pub fn whole(input: impl Read, kind: Option<Kind>) -> Result<Body> {
    let mut bytes = Vec::new();
    if input.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)? > MAX_BYTES {
        return Err(too_long());
    }
    if kind == Some(Kind::Bytes) { Ok(bytes.into()) } else { body(decode(&bytes)?, kind) }
}

/// Yields the lines that have come so far, with their numbers, so that a slow pipe's are not held back.
///
/// A line ends at LF, CRLF or CR, and blank ones are skipped. The lines before a bad one come before its error.
pub struct Lines<R> {
    input: BufReader<R>,
    kind: Option<Kind>,
    partial: Vec<u8>,
    finished_lines: u64,
    after_cr: bool,
    end: Option<Result>,
}

impl<R: Read> Lines<R> {
    pub fn new(input: R, kind: Option<Kind>) -> Self {
        let input = BufReader::with_capacity(BUFFER_BYTES, input);
        Self { input, kind, partial: Vec::new(), finished_lines: 0, after_cr: false, end: None }
    }

    /// Reads up to the next line's end, or the buffer's. Returns whether a line ended.
    fn advance(&mut self) -> io::Result<bool> {
        let buffer = self.input.fill_buf()?;
        if buffer.is_empty() {
            self.end = Some(Ok(()));
            return Ok(true);
        }
        let start = usize::from(self.after_cr && buffer[0] == b'\n');
        let end = (start..buffer.len()).find(|&at| matches!(buffer[at], b'\n' | b'\r'));
        self.partial.extend(&buffer[start..end.unwrap_or(buffer.len())]);
        self.after_cr = end.is_some_and(|end| buffer[end] == b'\r');
        let used = end.map_or(buffer.len(), |end| end + 1);
        self.input.consume(used);
        Ok(end.is_some())
    }

    fn step(&mut self, batch: &mut Vec<(u64, Body)>) -> Result {
        let ended = self.advance()?;
        if self.partial.len() > MAX_BYTES {
            return Err(too_long());
        }
        if ended {
            let text = decode(&self.partial)?;
            if !text.trim().is_empty() {
                // Nobody can see spaces at a line's end. A tab there marks an empty field.
                let text = if self.kind == Some(Kind::Bytes) { text } else { text.trim_end_matches(' ') };
                batch.push((self.finished_lines + 1, body(text, self.kind)?));
                // The first line settles it.
                self.kind.get_or_insert(Kind::Text);
            }
            self.partial.clear();
            self.finished_lines += 1;
        }
        Ok(())
    }
}

impl<R: Read> Iterator for Lines<R> {
    type Item = Result<Vec<(u64, Body)>>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut batch = Vec::new();
        while self.end.is_none() && (batch.is_empty() || !self.input.buffer().is_empty()) {
            if let Err(failure) = self.step(&mut batch) {
                self.end = Some(Err(failure.at(format_args!("line {}", self.finished_lines + 1))));
            }
        }
        if batch.is_empty() { self.end.replace(Ok(()))?.err().map(Err) } else { Some(Ok(batch)) }
    }
}
