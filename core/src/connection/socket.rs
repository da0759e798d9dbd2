//! One open socket: bytes out, replies in.

use std::future::poll_fn;
use std::io;
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::BytesMut;
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use super::reply::{Decoder, Reply};
use super::request::Request;
use super::tls::{Unvectored, handshake};
use super::url::Address;

const READ_SIZE: usize = 16 * 1024;
/// A length in a reply is believed only this far when reserving memory.
const MAX_RESERVE: usize = 64 * 1024 * 1024;

trait Stream: AsyncRead + AsyncWrite + Unpin + Send {
    fn raw(&self) -> SockRef<'_>;
}

impl Stream for TcpStream {
    fn raw(&self) -> SockRef<'_> {
        self.into()
    }
}

impl Stream for tokio_rustls::client::TlsStream<Unvectored> {
    fn raw(&self) -> SockRef<'_> {
        self.get_ref().0.0.raw()
    }
}

#[cfg(unix)]
impl Stream for tokio::net::UnixStream {
    fn raw(&self) -> SockRef<'_> {
        self.into()
    }
}

pub struct Socket {
    stream: Box<dyn Stream>,
    input: BytesMut,
    decoder: Decoder,
}

impl Socket {
    pub async fn open(address: &Address, tls: Option<&TlsConnector>) -> io::Result<Self> {
        let stream: Box<dyn Stream> = match address {
            Address::Tcp { host, port } => {
                let stream = TcpStream::connect((host.as_str(), *port)).await?;
                stream.set_nodelay(true)?;
                // Only this notices a vanished server under a command that may block for ever.
                let probe = Duration::from_secs(10);
                stream.raw().set_tcp_keepalive(&TcpKeepalive::new().with_time(probe).with_interval(probe))?;
                match tls {
                    Some(tls) => Box::new(handshake(tls, host, stream).await?),
                    None => Box::new(stream),
                }
            }
            #[cfg(unix)]
            Address::Unix(path) => Box::new(tokio::net::UnixStream::connect(path).await?),
            #[cfg(not(unix))]
            Address::Unix(_) => return Err(io::ErrorKind::Unsupported.into()),
        };
        Ok(Self { stream, input: BytesMut::new(), decoder: Decoder::default() })
    }

    /// Whether a socket that awaits no reply is still open. It asks the system, because a runtime that
    /// nobody was driving has not heard of a close.
    pub fn is_quiet(&self) -> bool {
        let peeked = self.stream.raw().peek(&mut [MaybeUninit::uninit()]);
        peeked.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
    }

    pub fn poll_write(&mut self, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream).poll_write(cx, bytes)
    }

    /// TLS keeps back what the socket would not take.
    pub fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    /// Reads more bytes for [`Self::buffered_reply`].
    pub fn poll_fill(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let missing = self.decoder.missing.min(MAX_RESERVE);
        if self.input.capacity() - self.input.len() < missing.max(READ_SIZE / 4) {
            // A new buffer, not a larger one, so that one huge reply does not keep its memory.
            let mut larger = BytesMut::with_capacity(self.input.len() + missing + READ_SIZE);
            larger.extend_from_slice(&self.input);
            self.input = larger;
        }
        Poll::Ready(
            match ready!(tokio_util::io::poll_read_buf(Pin::new(&mut self.stream), cx, &mut self.input))? {
                0 => Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the server closed the connection")),
                _ => Ok(()),
            },
        )
    }

    pub fn buffered_reply(&mut self) -> io::Result<Option<Reply>> {
        self.decoder.decode(&mut self.input)
    }

    pub async fn write(&mut self, request: &Request) -> io::Result<()> {
        for part in request.parts() {
            self.stream.write_all(part).await?;
        }
        self.stream.flush().await
    }

    /// Safe to cancel.
    pub async fn read(&mut self) -> io::Result<Reply> {
        loop {
            if let Some(reply) = self.buffered_reply()? {
                return Ok(reply);
            }
            poll_fn(|cx| self.poll_fill(cx)).await?;
        }
    }
}
