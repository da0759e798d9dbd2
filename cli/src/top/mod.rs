//! `redkit top`.

mod rates;
mod view;

use std::io::{self, IsTerminal};
use std::pin::pin;
use std::time::{Duration, Instant};

use crossterm::event::{self, Event, KeyCode, KeyModifiers};
use futures_util::{Stream, StreamExt, stream};
use ratatui::DefaultTerminal;
use redkit::Client;
use serde_json::{Value, json};
use tokio::time::{MissedTickBehavior, interval};

use self::rates::Rates;
use self::view::View;
use crate::signals::{self, Signals};
use crate::survey::{Names, Survey, Watch};
use crate::{Failure, Format, Result, lock, output, queue, text, warnings};

#[derive(clap::Args)]
pub struct Top {
    /// How often to look, from 100ms to 5s
    #[arg(long, value_name = "DURATION", default_value = "1s", value_parser = period)]
    interval: Duration,
    #[command(flatten)]
    names: Names,
}

/// A queue forgets its count of acks after ten quiet seconds, so a longer one could miss some.
fn period(typed: &str) -> std::result::Result<Duration, String> {
    let allowed = Duration::from_millis(100)..=Duration::from_secs(5);
    Some(text::duration(typed)?)
        .filter(|period| allowed.contains(period))
        .ok_or("it must be from 100ms to 5s".into())
}

impl Top {
    pub async fn run(self, client: &Client, format: Format) -> Result {
        if format == Format::Text && !io::stdout().is_terminal() {
            return Err(Failure::new("top needs a terminal; without one use top --json, or queue list"));
        }
        client.connect().await?;
        if format == Format::Json {
            return self.print(client).await;
        }
        let ending = signals::listen(signals::ENDING)?;
        let result = self.draw(client, ratatui::try_init()?, ending).await;
        result.and(ratatui::try_restore().map_err(Failure::from))
    }

    fn surveys(&self, client: &Client) -> impl Stream<Item = redkit::Result<Survey>> {
        let mut ticks = interval(self.interval);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        stream::unfold((ticks, Watch::new(client, &self.names)), |(mut ticks, mut watch)| async move {
            ticks.tick().await;
            Some((watch.look().await, (ticks, watch)))
        })
    }

    async fn print(&self, client: &Client) -> Result {
        let (mut surveys, mut rates) = (pin!(self.surveys(client)), Rates::default());
        while let Some(survey) = surveys.next().await {
            let Ok(Survey { queues, locks }) = survey.inspect_err(|error| output::note(error)) else {
                continue;
            };
            rates.record(&queues, Instant::now());
            let queues = Value::from_iter(queues.iter().map(|(name, stats)| {
                let (mut queue, rate) = (queue::stats::to_json(name, stats), rates.of(name).next());
                queue["in_per_second"] = rate.map(|rate| rate.incoming).into();
                queue["out_per_second"] = rate.map(|rate| rate.outgoing).into();
                queue
            }));
            let locks = Value::from_iter(locks.iter().map(|(name, lock)| lock::state::to_json(name, lock)));
            output::json(json!({ "queues": queues, "locks": locks }))?;
        }
        Ok(())
    }

    async fn draw(&self, client: &Client, mut terminal: DefaultTerminal, mut ending: Signals) -> Result {
        let (sender, mut events) = tokio::sync::mpsc::unbounded_channel();
        std::thread::Builder::new().spawn(move || while sender.send(event::read()).is_ok() {})?;
        let (mut surveys, mut view, warnings) =
            (pin!(self.surveys(client)), View::default(), warnings::divert());
        loop {
            terminal.draw(|frame| view.draw(frame))?;
            tokio::select! {
                Some(signal) = ending.recv() => return Err(Failure::signal(signal)),
                Some(survey) = surveys.next() => view.update(survey, warnings.try_iter().last()),
                Some(event) = events.recv() => match event? {
                    Event::Key(key) if key.is_release() => {}
                    Event::Key(key) => match (key.code, key.modifiers) {
                        (KeyCode::Char('q') | KeyCode::Esc, _) => return Ok(()),
                        (KeyCode::Char('c'), KeyModifiers::CONTROL) => return Ok(()),
                        (code, _) => view.press(code),
                    },
                    _ => {}
                },
            }
        }
    }
}
