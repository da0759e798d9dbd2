use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::Proxy;

/// A server on a free loopback port and a unix socket. It is killed on drop.
///
/// The program is `$REDKIT_SERVER`, or else `redis-server` from the PATH.
pub struct Server {
    pub port: u16,
    /// What its clients and its peers reach it through, if it is [proxied](Server::proxied).
    pub front: Option<Arc<Proxy>>,
    /// The same for a Cluster's bus.
    pub bus: Option<Arc<Proxy>>,
    config: String,
    dir: TempDir,
    process: Option<Child>,
}

/// Waits for a condition, and fails the test if it never comes true.
#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "the condition never came true");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// Sends a signal, such as `STOP` or `CONT`.
pub fn signal(process: &Child, name: &str) {
    let kill = format!("kill -{name} {}", process.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

impl Server {
    /// `config` is lines of a configuration file, in which `PORT` stands for its port.
    pub fn start(config: &str) -> Self {
        Self::start_with(config, |_| {})
    }

    /// A server that gives out its proxies' ports as its own, so that all traffic to it can be disturbed.
    pub fn proxied(config: &str) -> Self {
        Self::start_with(config, |server| {
            server.front = Some(Proxy::start(server.port).into());
            server.bus =
                config.contains("cluster-enabled").then(|| Proxy::start(server.port + 10_000).into());
        })
    }

    fn start_with(config: &str, prepare: impl Fn(&mut Self)) -> Self {
        let dir = TempDir::new().unwrap();
        let mut server = Self { port: 0, front: None, bus: None, config: config.into(), dir, process: None };
        // Below the ports that the system hands out, and with room for a Cluster's bus 10,000 above.
        let started = (0..20).any(|_| {
            server.port = fastrand::u16(10_000..20_000);
            prepare(&mut server);
            server.write_config();
            server.launch()
        });
        assert!(started, "the server did not start");
        server
    }

    fn is_sentinel(&self) -> bool {
        self.config.contains("sentinel monitor")
    }

    fn write_config(&self) {
        let basics = format!("bind 127.0.0.1\nport {}\nunixsocket {}\n", self.port, self.socket());
        let (port, bus) = (self.public_port(), self.public_bus_port());
        let announced = match (&self.front, &self.bus) {
            (None, _) => String::new(),
            _ if self.is_sentinel() => format!("sentinel announce-port {port}\n"),
            (_, None) => format!("replica-announce-port {port}\n"),
            _ => format!("cluster-announce-port {port}\ncluster-announce-bus-port {bus}\n"),
        };
        let data = if self.is_sentinel() { "" } else { "save \"\"\nrepl-diskless-sync-delay 0\n" };
        let config = basics + data + &announced + &self.config.replace(" PORT", &format!(" {}", self.port));
        std::fs::write(self.dir.path().join("server.conf"), config).unwrap();
    }

    fn launch(&mut self) -> bool {
        let process = Command::new(std::env::var("REDKIT_SERVER").unwrap_or("redis-server".into()))
            .arg("server.conf")
            .args(self.is_sentinel().then_some("--sentinel"))
            .current_dir(self.dir.path())
            .stdout(Stdio::null())
            .spawn()
            .expect("redis-server must be on the PATH; `make test` puts it there");
        self.process = Some(process);
        // It answers only once it has opened every port, so an answer shows that they are its own.
        let mut answered = false;
        wait_until(|| {
            answered = !self.ask("PING").is_empty();
            answered || self.process.as_mut().is_some_and(|process| process.try_wait().unwrap().is_some())
        });
        answered
    }

    pub fn public_port(&self) -> u16 {
        self.front.as_ref().map_or(self.port, |front| front.port)
    }

    pub fn public_bus_port(&self) -> u16 {
        self.bus.as_ref().map_or(self.port + 10_000, |bus| bus.port)
    }

    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.public_port())
    }

    pub fn socket(&self) -> String {
        self.dir.path().join("redis.sock").display().to_string()
    }

    /// Sends lines of commands to this very server, past redkit. Returns the raw replies, or nothing if it is down.
    pub fn ask(&self, commands: &str) -> String {
        let mut replies = Vec::new();
        if let Ok(mut socket) = UnixStream::connect(self.socket()) {
            let _ = socket.set_read_timeout(Some(Duration::from_secs(60)));
            let _ = socket.write_all(format!("{commands}\r\n").as_bytes());
            // A server drops a command that is still blocked when its client hangs up.
            let _ = Read::by_ref(&mut socket).take(1).read_to_end(&mut replies);
            let _ = socket.shutdown(std::net::Shutdown::Write);
            let _ = socket.read_to_end(&mut replies);
        }
        String::from_utf8_lossy(&replies).into()
    }

    /// Its name in a Cluster.
    pub fn id(&self) -> String {
        self.ask("CLUSTER MYID").lines().nth(1).unwrap().into()
    }

    /// What a proxied Sentinel or node of a Cluster calls itself when it connects to a peer.
    pub fn name(&self) -> Option<String> {
        if self.is_sentinel() {
            return self
                .ask("AUTH watch\r\nSENTINEL MYID")
                .lines()
                .last()
                .map(|id| format!("sentinel-{id:.8}"));
        }
        self.bus.as_ref().map(|_| self.id())
    }

    /// What it says of itself when it connects to its primary.
    pub fn name_as_replica(&self) -> String {
        let port = if self.bus.is_some() { self.port } else { self.public_port() };
        format!("listening-port\r\n$5\r\n{port}")
    }

    /// A field of `INFO replication`.
    pub fn replication(&self, name: &str) -> Option<String> {
        let all = self.ask("INFO replication");
        all.lines().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.into()))
    }

    pub fn is_primary(&self) -> bool {
        self.replication("role").is_some_and(|role| role == "master")
    }

    /// How often it has run a command.
    pub fn calls_of(&self, command: &str) -> u64 {
        let stats = self.ask("INFO commandstats");
        let calls = stats.split(&format!("cmdstat_{command}:calls=")).nth(1);
        calls.map_or(0, |rest| rest.split(',').next().unwrap().parse().unwrap())
    }

    pub fn signal(&self, name: &str) {
        signal(self.process.as_ref().unwrap(), name);
    }

    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = process.kill();
            process.wait().unwrap();
        }
    }

    /// Starts it again on the same port, with whatever data and configuration it last saved.
    pub fn restart(&mut self) {
        self.kill();
        assert!((0..10).any(|_| self.launch()), "the server did not restart");
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}
