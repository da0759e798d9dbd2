//! A server, and how to log in to it.

use std::fmt::Display;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::socket::Socket;
use super::survey::Survey;
use super::{Command, Server};
use crate::{ClientOptions, Error, ErrorKind, Result};

pub struct Endpoint {
    server: Server,
    pub timeout: Duration,
    pub(super) options: ClientOptions,
    pub(super) survey: Mutex<Option<Survey>>,
    reached: AtomicBool,
}

impl Endpoint {
    pub fn new(server: Server, options: ClientOptions) -> Self {
        Self {
            server,
            timeout: options.timeout,
            options,
            survey: Mutex::new(None),
            reached: AtomicBool::new(false),
        }
    }

    pub fn is_same_database(&self, other: &Self) -> bool {
        (&self.server.address, self.server.database) == (&other.server.address, other.server.database)
    }

    /// Whether the server has ever answered. Until it has, a refusal more likely means a wrong address
    /// than a restart, and is not worth waiting out.
    pub(super) fn was_reached(&self) -> bool {
        self.reached.load(Ordering::Relaxed)
    }

    pub(super) fn unavailable(&self, cause: impl Display) -> Error {
        Error::new(ErrorKind::Unavailable, format!("cannot reach {}: {cause}", self.server.address))
    }

    pub(super) fn unanswered(&self, cause: impl Display) -> Error {
        Error::new(ErrorKind::OutcomeUnknown, format!("no reply from {}: {cause}", self.server.address))
    }

    /// Opens a socket to a server that is answering, so that a frozen one is never sent real work.
    pub(super) async fn connect(&self) -> Result<Socket> {
        let Server { address, user, password, database } = &self.server;
        let mut socket = Socket::open(address).await.map_err(|cause| self.unavailable(cause))?;
        if user.is_some() || password.is_some() {
            let mut auth = Command::new("AUTH");
            user.iter().for_each(|user| auth.push(user));
            auth.push(password.as_deref().unwrap_or_default());
            self.ask(&mut socket, auth).await.map_err(|error| match error.kind() {
                ErrorKind::Unavailable => error,
                _ => error
                    .with_kind(ErrorKind::AuthError)
                    .context(format!("{address} refused the user or password")),
            })?;
        }
        match self.ask(&mut socket, Command::new("PING")).await {
            Err(error) if error.kind() == ErrorKind::AuthError => {
                return Err(error.context(format!("{address} needs a password")));
            }
            Err(error) if error.server_code() != Some("NOPERM") => return Err(error.context(address)),
            _ => {}
        }
        if *database != 0 {
            let selected = self.ask(&mut socket, Command::new("SELECT").int(*database)).await;
            selected.map_err(|error| error.context(format!("select database {database}")))?;
        }
        Ok(socket)
    }

    async fn ask(&self, socket: &mut Socket, command: Command) -> Result<()> {
        socket.write(&(&command).into()).await.map_err(|cause| self.unavailable(cause))?;
        let reply = socket.read().await.map_err(|cause| self.unavailable(cause))?;
        self.reached.store(true, Ordering::Relaxed);
        reply.into_result().map(drop).map_err(|error| {
            let full = error.to_string().contains("max number of clients");
            if full { error.with_kind(ErrorKind::Unavailable) } else { error }
        })
    }
}
