//! A pair of sockets, one of which an event loop can watch.

pub use std::net::TcpStream as Socket;
use std::net::{Ipv4Addr, TcpListener};
use std::os::windows::io::AsRawSocket;
pub use std::os::windows::io::RawSocket as Number;

pub fn pair() -> std::io::Result<(Socket, Socket)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let writer = Socket::connect(listener.local_addr()?)?;
    writer.set_nodelay(true)?;
    // Another process may have connected first.
    loop {
        let (reader, peer) = listener.accept()?;
        if peer == writer.local_addr()? {
            return Ok((reader, writer));
        }
    }
}

pub fn number(socket: &Socket) -> Number {
    socket.as_raw_socket()
}
