//! Random mixes of every feature, compared step by step with a model that is too simple to be wrong.

use crate::support::*;

const MAX_LENGTH: usize = 12;
const MAX_ATTEMPTS: u32 = 3;
const MAX_ROLLBACKS: u32 = 2;
const NEVER: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    /// Behind others of its group.
    Blocked,
    /// With its place among those of its priority.
    Ready(i64),
    Delayed,
    Active,
}

#[derive(Clone, Debug)]
struct Entry {
    id: MessageId,
    body: String,
    options: SendOptions,
    attempts: u32,
    rollbacks: u32,
    state: State,
}

#[derive(Default)]
struct Model {
    /// In the order they were sent or redriven.
    live: Vec<Entry>,
    dead: Vec<Entry>,
    /// Dedupe keys whose windows outlast the test.
    windows: Vec<(String, MessageId)>,
    clock: i64,
    paused: bool,
}

impl Model {
    fn tick(&mut self) -> i64 {
        self.clock += 1;
        self.clock
    }

    fn count(&self, matching: impl Fn(State) -> bool) -> u64 {
        self.live.iter().filter(|entry| matching(entry.state)).count() as u64
    }

    fn unblock(&mut self) {
        for index in 0..self.live.len() {
            let (place, (earlier, rest)) = (self.tick(), self.live.split_at_mut(index));
            let entry = &mut rest[0];
            let behind = entry.options.group.is_some()
                && earlier.iter().any(|other| other.options.group == entry.options.group);
            if entry.state == State::Blocked && !behind {
                entry.state =
                    if entry.options.delay.is_some() { State::Delayed } else { State::Ready(place) };
            }
        }
    }

    fn admit(&mut self, entry: Entry) {
        self.live.push(entry);
        self.unblock();
    }

    fn remove(&mut self, id: MessageId) -> Entry {
        let entry = self.live.remove(self.live.iter().position(|entry| entry.id == id).unwrap());
        self.unblock();
        entry
    }

    fn duplicate_of(&self, key: &String) -> Option<MessageId> {
        let live = self
            .live
            .iter()
            .find(|entry| entry.options.dedupe_key.as_ref() == Some(key))
            .map(|entry| entry.id);
        live.or_else(|| self.windows.iter().find(|(held, _)| held == key).map(|&(_, id)| id))
    }

    fn next(&mut self) -> Option<&mut Entry> {
        let order = |entry: &Entry| {
            if let State::Ready(place) = entry.state {
                Some((9 - entry.options.priority, place))
            } else {
                None
            }
        };
        self.live.iter_mut().filter(|entry| order(entry).is_some()).min_by_key(|entry| order(entry))
    }
}

struct Run {
    random: fastrand::Rng,
    queue: Queue,
    model: Model,
    held: Vec<Message>,
}

impl Run {
    fn sometimes(&mut self, names: u32) -> Option<String> {
        (self.random.u32(..3) == 0).then(|| self.random.u32(..names).to_string())
    }

    async fn send(&mut self) {
        let mut options = SendOptions::default().priority([0, 0, 1, 9][self.random.usize(..4)]);
        (options.group, options.dedupe_key) =
            (self.sometimes(2).or_else(|| self.sometimes(2)), self.sometimes(30));
        options.delay = (self.random.u32(..8) == 0).then_some(NEVER);
        options.dedupe_window = (options.dedupe_key.is_some() && self.random.u32(..4) == 0).then_some(NEVER);
        options.headers = self.sometimes(100).map(|value| ("h".into(), value)).into_iter().collect();
        let body = self.random.alphanumeric().to_string().repeat(self.random.usize(..800));
        let sent = self.queue.send_with(&*body, options.clone()).await;

        if let Some(first) = options.dedupe_key.as_ref().and_then(|key| self.model.duplicate_of(key)) {
            assert_eq!(sent.unwrap(), first);
        } else if self.model.count(|state| state != State::Active) >= MAX_LENGTH as u64 {
            assert_fails(sent, ErrorKind::QueueFull, "max_length");
        } else {
            let id = sent.unwrap();
            self.model
                .windows
                .extend(options.dedupe_window.and(options.dedupe_key.clone()).map(|key| (key, id)));
            self.model.admit(Entry { id, body, options, attempts: 0, rollbacks: 0, state: State::Blocked });
        }
    }

    async fn receive(&mut self) {
        let (message, paused) = (self.queue.receive(Duration::ZERO).await.unwrap(), self.model.paused);
        let expected = self.model.next().filter(|_| !paused);
        assert_eq!(message.as_ref().map(Message::id), expected.as_ref().map(|entry| entry.id));
        if let (Some(message), Some(entry)) = (message, expected) {
            assert_eq!((text(&message), message.headers()), (entry.body.clone(), &entry.options.headers[..]));
            assert_eq!((message.attempt(), message.rollbacks()), (entry.attempts + 1, entry.rollbacks));
            entry.state = State::Active;
            self.held.push(message);
        }
    }

    async fn settle(&mut self) {
        let Some(index) = self.random.choice(0..self.held.len()) else { return };
        let (message, place) = (self.held.swap_remove(index), self.model.tick());
        let entry = self.model.live.iter_mut().find(|entry| entry.id == message.id()).unwrap();
        let dies = match self.random.u32(..10) {
            0..3 => {
                message.ack().await.unwrap();
                return drop(self.model.remove(message.id()));
            }
            3..6 => {
                message.rollback().await.unwrap();
                (entry.rollbacks, entry.state) = (entry.rollbacks + 1, State::Ready(-place));
                entry.rollbacks > MAX_ROLLBACKS
            }
            choice @ 6..9 => {
                let (delay, state) =
                    if choice == 6 { (NEVER, State::Delayed) } else { (Duration::ZERO, State::Ready(place)) };
                message.retry(Some(delay)).await.unwrap();
                (entry.attempts, entry.state) = (entry.attempts + 1, state);
                entry.attempts == MAX_ATTEMPTS
            }
            _ => message.dead_letter("why").await.map(|()| true).unwrap(),
        };
        if dies {
            let entry = self.model.remove(message.id());
            self.model.dead.push(entry);
        }
    }

    async fn cancel(&mut self) {
        let Some(entry) = self.random.choice(&self.model.live).cloned() else { return };
        let parked = matches!(entry.state, State::Blocked | State::Delayed);
        assert_eq!(self.queue.cancel(entry.id).await.unwrap(), parked);
        if parked {
            self.model.remove(entry.id);
        }
    }

    async fn redrive(&mut self) {
        let listed = self.queue.dead_letters(1000, None).await.unwrap();
        assert!(listed.iter().map(|letter| letter.id).eq(self.model.dead.iter().map(|entry| Some(entry.id))));
        assert_eq!(self.queue.redrive().await.unwrap(), self.model.dead.len() as u64);
        for mut entry in std::mem::take(&mut self.model.dead) {
            (entry.options.delay, entry.options.dedupe_key) = (None, None);
            self.model.admit(Entry { attempts: 0, rollbacks: 0, state: State::Blocked, ..entry });
        }
    }

    async fn purge(&mut self) {
        assert_eq!(self.queue.purge().await.unwrap(), self.model.count(|state| state != State::Active));
        self.model.live.retain(|entry| entry.state == State::Active);
    }

    async fn step(&mut self) {
        match self.random.u32(..100) {
            0..30 => self.send().await,
            30..58 => self.receive().await,
            58..84 => self.settle().await,
            84..94 => self.cancel().await,
            94..96 => self.redrive().await,
            96..99 => {
                self.model.paused = self.random.u32(..4) == 0;
                if self.model.paused { self.queue.pause().await } else { self.queue.resume().await }.unwrap();
            }
            _ => self.purge().await,
        }
        let Self { queue, model, .. } = self;
        let ready = model.count(|state| matches!(state, State::Ready(_) | State::Blocked));
        let [active, delayed] =
            [State::Active, State::Delayed].map(|wanted| model.count(|state| state == wanted));
        assert_eq!(counts(queue).await, [ready, active, delayed, model.dead.len() as u64]);
    }
}

#[tokio::test]
async fn random_mixes_of_every_feature_match_the_model() {
    let rig = Rig::new().await;
    let options = QueueOptions::default()
        .max_length(MAX_LENGTH)
        .max_attempts(MAX_ATTEMPTS)
        .max_rollbacks(MAX_ROLLBACKS);
    for seed in 0..20 {
        println!("seed {seed}");
        let queue = rig.client.queue_with("q", options.clone()).unwrap();
        let mut run =
            Run { random: fastrand::Rng::with_seed(seed), queue, model: Model::default(), held: Vec::new() };
        for _ in 0..500 {
            run.step().await;
        }
        while !run.held.is_empty() {
            run.settle().await;
        }
        run.purge().await;
        run.queue.purge_dead().await.unwrap();
        run.queue.resume().await.unwrap();
        for (key, _) in &run.model.windows {
            assert!(rig.int(&format!("PTTL redkit:{{q}}:dedupe:{key}")).await > 0);
            rig.call(&format!("DEL redkit:{{q}}:dedupe:{key}")).await;
        }
        rig.assert_only_expiring_keys().await;
    }
}
