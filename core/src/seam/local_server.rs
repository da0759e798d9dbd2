//! A server for one test. Nothing else in the library starts one.

use std::ffi::{OsStr, OsString};
use std::fs::{DirBuilder, File};
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::fork::Origin;
use crate::{Error, ErrorKind, Result};

const PROGRAMS: [&str; 2] = ["redis-server", "valkey-server"];
const START_LIMIT: Duration = Duration::from_secs(20);
/// Another process can take the port between our look and the server's bind.
const PORT_TRIES: usize = 10;

/// A server on a free loopback port that saves nothing. Dropping it kills it, and deletes its folder.
pub struct LocalServer {
    origin: Origin,
    port: u16,
    folder: PathBuf,
    /// The server, and then its reaper.
    children: Vec<Child>,
}

fn failed(why: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Unavailable, format!("cannot start a local server: {why}"))
}

impl LocalServer {
    /// Runs `program`, or else the first server on the PATH. Among `args`, `{port}` stands for its port.
    pub fn start(program: Option<&Path>, args: &[String]) -> Result<Self> {
        // It runs in its own folder, from which a relative path would lead nowhere.
        let locate = |path: &Path| match path.components().count() {
            0 | 1 => Ok(path.into()),
            _ => std::path::absolute(path).map(OsString::from).map_err(failed),
        };
        let programs = match program {
            Some(program) => vec![locate(program)?],
            None => PROGRAMS.map(OsString::from).into(),
        };
        let mut tries = 0;
        loop {
            let mut server = Self::prepare().map_err(failed)?;
            server.launch(&programs, args)?;
            if server.has_started().map_err(failed)? {
                return Ok(server);
            }
            let log = std::fs::read(server.folder.join("log")).unwrap_or_default();
            let log = String::from_utf8_lossy(&log);
            tries += 1;
            if tries == PORT_TRIES || !log.contains("already in use") {
                let lines: Vec<_> = log.lines().filter(|line| !line.is_empty()).collect();
                return Err(failed(format_args!("it said {:?}", &lines[lines.len().saturating_sub(4)..])));
            }
        }
    }

    fn prepare() -> io::Result<Self> {
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
        let name =
            format!("redkit-{:08x}", getrandom::u32().map_err(|why| io::Error::other(why.to_string()))?);
        let (folder, builder) =
            (std::path::absolute(std::env::temp_dir())?.join(name), &mut DirBuilder::new());
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(builder, 0o700);
        builder.create(&folder)?;
        Ok(Self { origin: Origin::here(), port, folder, children: Vec::new() })
    }

    fn launch(&mut self, programs: &[OsString], args: &[String]) -> Result<()> {
        for program in programs {
            match self.spawn(program, args) {
                Ok(server) => {
                    self.children.push(server);
                    self.children.extend(self.reaper().map_err(failed)?);
                    return Ok(());
                }
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(failed(format_args!("{program:?}: {error}"))),
            }
        }
        Err(failed(format_args!("found none of {programs:?}; install Redis or Valkey, or name its program")))
    }

    fn spawn(&self, program: &OsStr, args: &[String]) -> io::Result<Child> {
        let (port, log) = (self.port.to_string(), File::create(self.folder.join("log"))?);
        let mut server = apart(program);
        server.args(["--bind", "127.0.0.1", "--port", &port, "--save", ""]);
        if let Some(socket) = self.socket() {
            server.arg("--unixsocket").arg(socket);
        }
        server.args(args.iter().map(|arg| if arg == "{port}" { &port } else { arg }));
        server.current_dir(&self.folder).stdin(Stdio::null()).stderr(log.try_clone()?).stdout(log).spawn()
    }

    /// Cleans up when its input closes, which is when we die with no chance to.
    fn reaper(&self) -> io::Result<Option<Child>> {
        let mut shell = apart("/bin/sh".as_ref());
        shell.args(["-c", r#"read _; kill -9 "$1"; rm -rf "$2""#, "sh", &self.pid().to_string()]);
        shell.arg(&self.folder).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        cfg!(unix).then(|| shell.spawn()).transpose()
    }

    fn has_started(&mut self) -> io::Result<bool> {
        let started = Instant::now();
        while self.children[0].try_wait()?.is_none() && started.elapsed() < START_LIMIT {
            // It opens its socket after its port, so the socket shows that the port is really its own.
            #[cfg(unix)]
            let listens = self.socket().is_some_and(|at| std::os::unix::net::UnixStream::connect(at).is_ok());
            #[cfg(not(unix))]
            let listens = std::net::TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).is_ok();
            if listens {
                return Ok(true);
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        Ok(false)
    }

    /// Its port on 127.0.0.1.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// What to give a client.
    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    /// Its Unix socket, where there are such.
    pub fn socket(&self) -> Option<PathBuf> {
        cfg!(unix).then(|| self.folder.join("socket"))
    }

    /// The server's process id.
    pub fn pid(&self) -> u32 {
        self.children[0].id()
    }
}

/// In a process group of its own, so that Ctrl-C reaches the server's users first.
fn apart(program: &OsStr) -> Command {
    #[cfg_attr(not(unix), expect(unused_mut))]
    let mut command = Command::new(program);
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    command
}

impl Drop for LocalServer {
    fn drop(&mut self) {
        if !self.origin.is_inherited() {
            for child in self.children.iter_mut().rev() {
                let _ = child.kill().and_then(|()| child.wait());
            }
            let _ = std::fs::remove_dir_all(&self.folder);
        }
    }
}
