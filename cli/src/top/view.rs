//! The screen of `redkit top`: a table of queues over a table of locks.

use std::cmp::Reverse;
use std::time::Instant;

use crossterm::event::KeyCode;
use ratatui::Frame;
use ratatui::layout::Constraint::{self, Fill, Length};
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType, Row, Table};
use redkit::{Activity, LockState};
use unicode_width::UnicodeWidthStr;

use super::rates::{Rate, Rates};
use crate::survey::Survey;
use crate::{lock, queue, text};

const BARS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
/// A pane's border and header.
const FRAME_ROWS: u16 = 3;
const QUEUE_COLUMNS: [u16; 6] = [7, 6, 7, 5, 6, 7];
const LOCK_COLUMNS: [u16; 4] = [10, 8, 7, 6];
const RATE_COLUMN: u16 = 6;

#[derive(Default)]
pub struct View {
    queues: Vec<(String, Activity)>,
    locks: Vec<(String, LockState)>,
    rates: Rates,
    /// Why what is shown is out of date.
    error: Option<String>,
    warning: Option<String>,
    scrolling_locks: bool,
    /// The first row shown, of the queues and of the locks.
    offsets: [usize; 2],
}

impl View {
    pub fn update(&mut self, survey: redkit::Result<Survey>, warning: Option<String>) {
        (self.error, self.warning) = (survey.as_ref().err().map(ToString::to_string), warning);
        if let Ok(Survey { queues, locks }) = survey {
            self.rates.record(&queues, Instant::now());
            (self.queues, self.locks) = (queues, locks);
            // By order of magnitude, so that rows seldom change places.
            self.queues.sort_by_key(|(_, queue)| Reverse((queue.stats.ready / 100).checked_ilog10()));
        }
    }

    pub fn press(&mut self, key: KeyCode) {
        let offset = &mut self.offsets[usize::from(self.scrolling_locks)];
        match key {
            KeyCode::Tab | KeyCode::BackTab => self.scrolling_locks ^= true,
            KeyCode::Down | KeyCode::Char('j') => *offset += 1,
            KeyCode::Up | KeyCode::Char('k') => *offset = offset.saturating_sub(1),
            KeyCode::PageDown => *offset += 10,
            KeyCode::PageUp => *offset = offset.saturating_sub(10),
            _ => {}
        }
    }

    pub fn draw(&mut self, frame: &mut Frame) {
        let screen = frame.area();
        let room = screen.height.saturating_sub(1);
        let wanted = |rows: usize| rows.clamp(1, room.max(1).into()) as u16 + FRAME_ROWS;
        let for_queues = room - wanted(self.locks.len()).min(room / 2);
        let queues = Rect { height: wanted(self.queues.len()).min(for_queues), ..screen };
        let locks = Rect { y: queues.bottom(), height: room - queues.height, ..screen };
        let [first_queue, first_lock] = &mut self.offsets;
        for (offset, rows, area) in
            [(first_queue, self.queues.len(), queues), (first_lock, self.locks.len(), locks)]
        {
            *offset = (*offset).min(rows.saturating_sub(visible(area)));
        }
        frame.render_widget(self.queue_table(queues), queues);
        frame.render_widget(self.lock_table(locks), locks);
        frame.render_widget(self.footer(), Rect { y: room, height: 1, ..screen }.intersection(screen));
    }

    fn footer(&self) -> Line<'static> {
        match (&self.error, &self.warning) {
            (Some(error), _) => Line::from(format!(" Out of date: {}", text::safe(error))).red().bold(),
            (_, Some(warning)) => Line::from(format!(" {}", text::safe(warning))).yellow(),
            _ => Line::from(" q quit   ↑↓ scroll   tab other table").dim(),
        }
    }

    fn queue_table(&self, area: Rect) -> Table<'static> {
        let shown = self.queues.iter().skip(self.offsets[0]).take(visible(area));
        let cells: Vec<_> = shown.clone().map(|(name, queue)| queue_cells(name, queue)).collect();
        // Borders, the fixed columns, and the gaps between all eleven.
        let left = area.width.saturating_sub(2 + QUEUE_COLUMNS.iter().sum::<u16>() + 2 * RATE_COLUMN + 10);
        let name_width = widest(cells.iter().map(|cells| &cells[0]), left.min(20).max(left / 2));
        let spark_width = (left.saturating_sub(name_width) / 2).min(60);
        let rows = shown.zip(cells).map(|((name, _), cells)| {
            let rates: Vec<_> = self.rates.of(name).take(spark_width.into()).collect();
            let [incoming, outgoing] = [|rate: &Rate| rate.incoming, |rate: &Rate| rate.outgoing]
                .map(|read: fn(&Rate) -> f64| rates.iter().map(read).collect::<Vec<_>>());
            // One scale for both, so that they can be compared.
            let top = incoming.iter().chain(&outgoing).copied().fold(f64::MIN_POSITIVE, f64::max);
            let flows = [
                rate(&incoming),
                sparkline(&incoming, top).cyan(),
                rate(&outgoing),
                sparkline(&outgoing, top).green(),
            ];
            Row::new(cells.into_iter().chain(flows))
        });
        let header = queue::stats::HEADER.into_iter().take(7).chain(["IN/S", "", "OUT/S", ""]);
        let widths =
            [name_width].into_iter().chain(QUEUE_COLUMNS).chain([RATE_COLUMN, spark_width].repeat(2));
        let header = header.enumerate().map(|(column, title)| cell(title, column > 0));
        pane("Queues", self.queues.len(), !self.scrolling_locks, rows.collect(), header, widths.map(Length))
    }

    fn lock_table(&self, area: Rect) -> Table<'static> {
        let is_number = |column| (2..5).contains(&column);
        let shown = self.locks.iter().skip(self.offsets[1]).take(visible(area));
        let rows = shown.map(|(name, lock)| {
            let texts = lock::state::row(name, lock).into_iter().enumerate();
            let mut cells: Vec<_> = texts.map(|(column, text)| cell(&text, is_number(column))).collect();
            if !lock.waiters.is_empty() {
                cells[3] = cells[3].clone().yellow().bold();
            }
            cells
        });
        let rows: Vec<_> = rows.collect();
        let name_width = widest(rows.iter().map(|cells| &cells[0]), area.width / 3);
        let header =
            lock::state::HEADER.iter().enumerate().map(|(column, title)| cell(title, is_number(column)));
        let widths = [name_width].into_iter().chain(LOCK_COLUMNS).map(Length).chain([Fill(1)]);
        let rows = rows.into_iter().map(Row::new).collect();
        pane("Locks", self.locks.len(), self.scrolling_locks, rows, header, widths)
    }
}

fn visible(pane: Rect) -> usize {
    pane.height.saturating_sub(FRAME_ROWS).into()
}

fn widest<'a>(names: impl Iterator<Item = &'a Line<'static>>, most: u16) -> u16 {
    names.map(UnicodeWidthStr::width).fold(5, usize::max).min(most.into()) as u16
}

fn cell(text: &str, is_number: bool) -> Line<'static> {
    let line = Line::from(text::safe(text));
    if is_number { line.right_aligned() } else { line }
}

/// Shortens a number that does not fit, where the table would cut digits off.
fn fitted(number: String, width: u16) -> String {
    let Ok(value) = number.parse::<u64>() else { return number };
    let shorter =
        ["k", "M", "G"].iter().zip(1..).map(|(unit, power)| format!("{}{unit}", value / 1000_u64.pow(power)));
    [number].into_iter().chain(shorter).find(|text| text.len() <= width.into()).unwrap_or("many".into())
}

fn queue_cells(name: &str, queue: &Activity) -> Vec<Line<'static>> {
    let name = if queue.stats.paused {
        cell(&format!("{name} (paused)"), false).yellow()
    } else {
        cell(name, false)
    };
    let numbers = queue::stats::row("", queue).into_iter().skip(1).zip(QUEUE_COLUMNS);
    let mut cells: Vec<_> =
        [name].into_iter().chain(numbers.map(|(text, width)| cell(&fitted(text, width), true))).collect();
    if queue.stats.dead > 0 {
        cells[4] = cells[4].clone().red();
    }
    cells
}

fn rate(newest_first: &[f64]) -> Line<'static> {
    cell(&newest_first.first().map_or("-".into(), |rate| fitted(format!("{rate:.0}"), RATE_COLUMN)), true)
}

fn sparkline(newest_first: &[f64], top: f64) -> Line<'static> {
    Line::from(String::from_iter(
        newest_first.iter().rev().map(|rate| BARS[(rate / top * 8.0).ceil() as usize]),
    ))
}

fn pane(
    title: &str,
    total: usize,
    scrolls: bool,
    rows: Vec<Row<'static>>,
    header: impl Iterator<Item = Line<'static>>,
    widths: impl Iterator<Item = Constraint>,
) -> Table<'static> {
    let count = if rows.len() < total { format!("{} of {total}", rows.len()) } else { total.to_string() };
    let title = Line::from(format!(" {title} ({count}) ")).not_dim();
    let border =
        Block::bordered().border_type(BorderType::Rounded).border_style(ratatui::style::Style::new().dim());
    let block = border.title(if scrolls { title.bold() } else { title });
    Table::new(rows, widths).header(Row::new(header).bold()).block(block)
}
