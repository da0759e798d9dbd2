use std::net::TcpListener;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

/// A `redis-server` from the PATH, on a free loopback port and a unix socket. It is killed on drop.
pub struct Server {
    pub port: u16,
    args: Vec<String>,
    dir: TempDir,
    process: Option<Child>,
}

impl Server {
    pub fn start(args: &[&str]) -> Self {
        let args = args.iter().map(|&arg| arg.into()).collect();
        let mut server = Self { port: 0, args, dir: TempDir::new().unwrap(), process: None };
        // Another process can take the port between our look and the server's bind.
        let started = (0..10).any(|_| {
            server.port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
            server.launch()
        });
        assert!(started, "redis-server did not start");
        server
    }

    /// The server opens its socket after its port, so the socket shows that the port is really its own.
    fn launch(&mut self) -> bool {
        let mut process = Command::new("redis-server")
            .args(["--bind", "127.0.0.1", "--save", "", "--port", &self.port.to_string()])
            .args(["--unixsocket", &self.socket()])
            .args(&self.args)
            .current_dir(self.dir.path())
            .stdout(Stdio::null())
            .spawn()
            .expect("redis-server must be on the PATH; `make test` puts it there");
        let deadline = Instant::now() + Duration::from_secs(20);
        while process.try_wait().unwrap().is_none() && Instant::now() < deadline {
            if UnixStream::connect(self.socket()).is_ok() {
                self.process = Some(process);
                return true;
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        self.process = Some(process);
        self.kill();
        false
    }

    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    pub fn socket(&self) -> String {
        self.dir.path().join("redis.sock").display().to_string()
    }

    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = process.kill();
            process.wait().unwrap();
        }
    }

    /// Starts it again on the same port, with whatever it last saved.
    pub fn restart(&mut self) {
        self.kill();
        assert!((0..10).any(|_| self.launch()), "redis-server did not restart");
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}
