use std::path::Path;

use napi::bindgen_prelude::*;
use napi_derive::napi;
use redkit::seam;

use crate::convert::throw;
use crate::inbox::Inbox;

#[napi(catch_unwind)]
pub fn after_waits(inbox: &mut Inbox) -> u32 {
    inbox.submit(seam::op::after_waits())
}

#[napi]
pub struct LocalServer {
    server: Option<seam::LocalServer>,
    #[napi(readonly)]
    pub url: String,
    #[napi(readonly)]
    pub port: u16,
    #[napi(readonly)]
    pub socket: Option<String>,
    #[napi(readonly)]
    pub pid: u32,
}

#[napi]
impl LocalServer {
    #[napi(constructor, catch_unwind)]
    pub fn new(program: Option<String>, args: Vec<String>) -> Result<Self, String> {
        let it = seam::LocalServer::start(program.as_deref().map(Path::new), &args).map_err(throw)?;
        let socket = it.socket().map(|path| path.to_string_lossy().into());
        Ok(Self { url: it.url(), port: it.port(), socket, pid: it.pid(), server: Some(it) })
    }

    #[napi(catch_unwind)]
    pub fn stop(&mut self) {
        self.server = None;
    }
}
