//! The conductor's side of a driver process; drivers/README.md has the protocol.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

/// How to start a driver.
#[derive(Clone)]
pub struct Program {
    pub name: String,
    pub command: Vec<String>,
}

/// Where each conversation's lines go, or `None` once the driver's output has ended.
type Inboxes = Mutex<Option<HashMap<String, UnboundedSender<String>>>>;

/// Its pipes have threads of their own, so a driver that is stopped holds up nobody.
pub struct Driver {
    process: Mutex<Child>,
    input: mpsc::Sender<String>,
    inboxes: Arc<Inboxes>,
}

impl Driver {
    pub fn start(program: &Program, arguments: &[String], log: &File) -> Arc<Self> {
        let mut process = Command::new(&program.command[0])
            .args(&program.command[1..])
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(log.try_clone().unwrap())
            .spawn()
            .unwrap_or_else(|error| panic!("cannot start {:?}: {error}", program.command));
        let (mut stdin, stdout) = (process.stdin.take().unwrap(), process.stdout.take().unwrap());
        let (input, orders) = mpsc::channel::<String>();
        thread::spawn(move || orders.iter().try_for_each(|line| stdin.write_all(line.as_bytes())));
        let inboxes = Arc::new(Mutex::new(Some(HashMap::new())));
        let driver = Arc::new(Self { process: Mutex::new(process), input, inboxes: inboxes.clone() });
        thread::spawn(move || {
            let (mut stdout, mut line) = (BufReader::new(stdout), String::new());
            // A driver that is killed can leave half a line.
            while stdout.read_line(&mut line).is_ok() && line.ends_with('\n') {
                let (id, said) = line.trim_end().split_once(' ').unwrap_or_default();
                if let Some(inbox) = inboxes.lock().unwrap().as_ref().and_then(|inboxes| inboxes.get(id)) {
                    let _ = inbox.send(said.into());
                }
                line.clear();
            }
            inboxes.lock().unwrap().take();
        });
        driver
    }

    pub fn write(&self, verb: &str, id: &str, words: &str) {
        let _ = self.input.send(format!("{verb} {id} {words}\n"));
    }

    pub fn listen(&self, id: &str) -> UnboundedReceiver<String> {
        let (inbox, lines) = unbounded_channel();
        self.inboxes.lock().unwrap().as_mut().map(|inboxes| inboxes.insert(id.into(), inbox));
        lines
    }

    pub fn forget(&self, id: &str) {
        self.inboxes.lock().unwrap().as_mut().map(|inboxes| inboxes.remove(id));
    }

    pub fn signal(&self, name: &str) {
        redkit_tests::signal(&self.process.lock().unwrap(), name);
    }

    /// Returns false if it had already exited.
    pub fn kill(&self) -> bool {
        let mut process = self.process.lock().unwrap();
        let was_running = process.try_wait().unwrap().is_none();
        let _ = (process.kill(), process.wait());
        was_running
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        self.kill();
    }
}
