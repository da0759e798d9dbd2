//! Everything is printed through here, so that no text from a server reaches a terminal as an escape.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use unicode_width::UnicodeWidthStr;

use crate::{Failure, Result, text};

/// A longer cell pushes its own row aside, not every row.
const MAX_PADDING: usize = 60;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Text,
    Json,
}

impl Format {
    /// Prints a result in one form or the other.
    pub fn print(self, sentence: impl Display, object: impl Display) -> Result {
        match self {
            Self::Text => line(sentence),
            Self::Json => json(object),
        }
    }
}

pub fn line(line: impl Display) -> Result {
    Ok(writeln!(io::stdout(), "{}", text::safe(&line.to_string()))?)
}

/// Prints valid JSON on one line, with the same value and nothing unsafe.
pub fn json(json: impl Display) -> Result {
    let mut escaped = String::new();
    for c in json.to_string().chars() {
        match c {
            // Inside a string these are escaped already.
            '\n' | '\r' | '\t' => escaped.push(' '),
            c if text::is_unsafe(c) => escaped += &format!("\\u{:04x}", u32::from(c)),
            c => escaped.push(c),
        }
    }
    line(escaped)
}

/// To standard error, where a failure to write could not be reported.
pub fn aside(line: impl Display) {
    let _ = writeln!(io::stderr(), "{}", text::safe(&line.to_string()));
}

pub fn note(message: impl Display) {
    aside(format_args!("redkit: {message}"));
}

pub fn table<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [String; N]>) -> Result {
    let rows = rows.map(|row| row.map(|cell| text::safe(&cell)));
    let rows: Vec<_> = [header.map(String::from)].into_iter().chain(rows).collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].width()).max().unwrap_or(0).min(MAX_PADDING)
    });
    rows.iter().try_for_each(|row| {
        let padded = row.iter().zip(widths).map(|(cell, width)| {
            let padding = width.saturating_sub(cell.width());
            format!("{cell}{:padding$}  ", "")
        });
        line(padded.collect::<String>().trim_end())
    })
}

#[derive(clap::Args)]
pub struct Consent {
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

impl Consent {
    /// Fails unless the user agrees to `deed`.
    pub fn to(&self, deed: impl Display) -> Result {
        if self.yes {
            return Ok(());
        }
        if !io::stdin().is_terminal() {
            return Err(Failure::new(format!(
                "this would {deed}; pass --yes, as there is no terminal to ask"
            )));
        }
        write!(io::stderr(), "{}", text::safe(&format!("This will {deed}. Go on? [y/N] ")))?;
        let mut answer = String::new();
        io::stdin().read_line(&mut answer)?;
        match answer.trim().to_lowercase().as_str() {
            "y" | "yes" => Ok(()),
            _ => Err(Failure::new("nothing was changed")),
        }
    }
}
