//! One option's value, as a host language gives it.

use std::time::{Duration, SystemTime};

use crate::{Error, Result};

/// The language whose conventions apply.
#[derive(Clone, Copy)]
pub enum Host {
    /// Durations in seconds, names in `snake_case`.
    Python,
    /// Durations in milliseconds, names in `camelCase`.
    JavaScript,
    /// Durations in milliseconds, names in `snake_case`.
    C,
}

/// A host's value, as far as options need to know it.
pub enum Setting {
    /// A boolean.
    Flag(bool),
    /// An integer or a float.
    Number(f64),
    /// A host's own duration type, in seconds.
    Span(f64),
    /// A host's own time type, in seconds since 1970.
    Time(f64),
    /// A string.
    Text(String),
    /// A mapping of strings to strings.
    Pairs(Vec<(String, String)>),
    /// Anything else, described for an error message.
    Other(String),
}

impl Setting {
    pub(super) fn wrong<T>(&self, name: &str, expected: &str) -> Result<T> {
        let got = match self {
            Self::Flag(flag) => flag.to_string(),
            Self::Number(number) => number.to_string(),
            Self::Span(seconds) => format!("a duration of {seconds} s"),
            Self::Time(_) => "a point in time".into(),
            Self::Text(text) => format!("the string {:?}", text.chars().take(40).collect::<String>()),
            Self::Pairs(_) => "a mapping".into(),
            Self::Other(description) => description.clone(),
        };
        Err(Error::invalid(format!("{name} must be {expected}, not {got}")))
    }

    /// Infinity is the longest duration.
    pub fn duration(&self, name: &str, host: Host) -> Result<Duration> {
        match (self, host) {
            (&Self::Span(seconds), _) | (&Self::Number(seconds), Host::Python) if seconds >= 0.0 => {
                Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
            }
            (&Self::Number(millis), _) if millis >= 0.0 => Self::Span(millis / 1000.0).duration(name, host),
            (_, Host::Python) => self.wrong(name, "a number of seconds or a timedelta, zero or more"),
            _ => self.wrong(name, "a number of milliseconds, zero or more"),
        }
    }

    /// A whole number that fits in `T`.
    pub fn count<T: TryFrom<u64>>(&self, name: &str) -> Result<T> {
        match *self {
            Self::Number(number) if number >= 0.0 && number.fract() == 0.0 => {
                T::try_from(number as u64).or_else(|_| self.wrong(name, "smaller"))
            }
            _ => self.wrong(name, "a whole number, zero or more"),
        }
    }

    /// A string.
    pub fn text(self, name: &str) -> Result<String> {
        if let Self::Text(text) = self { Ok(text) } else { self.wrong(name, "a string") }
    }

    pub(super) fn flag(&self, name: &str) -> Result<bool> {
        if let Self::Flag(flag) = *self { Ok(flag) } else { self.wrong(name, "true or false") }
    }

    pub(super) fn pairs(self, name: &str) -> Result<Vec<(String, String)>> {
        if let Self::Pairs(pairs) = self {
            Ok(pairs)
        } else {
            self.wrong(name, "a mapping of strings to strings")
        }
    }

    pub(super) fn time(&self, name: &str, host: Host) -> Result<SystemTime> {
        let since_epoch = match *self {
            Self::Time(seconds) if seconds.is_finite() => Some(Duration::from_secs_f64(seconds.max(0.0))),
            Self::Number(_) => self.duration(name, host).ok(),
            _ => None,
        };
        // An earlier one is far more likely a delay, or in the wrong unit, than a date.
        let plausible =
            since_epoch.filter(|since| since.as_secs() >= 1_000_000_000 || matches!(self, Self::Time(_)));
        match (plausible.and_then(|since| SystemTime::UNIX_EPOCH.checked_add(since)), host) {
            (Some(time), _) => Ok(time),
            (None, Host::Python) => self.wrong(name, "a datetime with a time zone, or seconds since 1970"),
            (None, Host::C) => self.wrong(name, "milliseconds since 1970"),
            (None, Host::JavaScript) => self.wrong(name, "a Date, or milliseconds since 1970"),
        }
    }
}
