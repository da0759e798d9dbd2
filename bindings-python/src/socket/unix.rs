//! A pair of sockets, one of which an event loop can watch.

use std::os::fd::AsRawFd;
pub use std::os::fd::RawFd as Number;
pub use std::os::unix::net::UnixStream as Socket;

pub fn pair() -> std::io::Result<(Socket, Socket)> {
    Socket::pair()
}

pub fn number(socket: &Socket) -> Number {
    socket.as_raw_fd()
}
