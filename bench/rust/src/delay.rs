//! A proxy that makes each round trip a millisecond longer, without limiting how much is on its way.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

const DELAY: Duration = Duration::from_millis(1);

fn relay(client: TcpStream, port: u16) -> io::Result<()> {
    let server = TcpStream::connect(("127.0.0.1", port))?;
    let (mut from, mut to) = (&client, &server);
    [from, to].iter().try_for_each(|socket| socket.set_nodelay(true))?;
    let (post, posted) = mpsc::channel::<(Instant, Vec<u8>)>();
    let mut buffer = vec![0; 1 << 18];
    thread::scope(|scope| {
        scope.spawn(|| {
            let replies = &mut io::BufReader::with_capacity(1 << 18, &server);
            let _ = (io::copy(replies, &mut &client), client.shutdown(Shutdown::Both));
        });
        scope.spawn(move || {
            let _ = posted.into_iter().try_for_each(|(due, bytes)| {
                thread::sleep(due.saturating_duration_since(Instant::now()));
                to.write_all(&bytes)
            });
            let _ = to.shutdown(Shutdown::Both);
        });
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            let _ = post.send((Instant::now() + DELAY, buffer[..count].to_vec()));
        }
        drop(post);
    });
    Ok(())
}

/// Prints its own port, and serves until its input ends.
pub fn serve(port: u16) -> io::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    println!("{}", listener.local_addr()?.port());
    thread::spawn(move || {
        listener.incoming().flatten().for_each(|client| drop(thread::spawn(move || relay(client, port))))
    });
    io::copy(&mut io::stdin(), &mut io::sink()).map(drop)
}
