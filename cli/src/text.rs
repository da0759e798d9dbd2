//! Text for people: what they type, and what is safe to show them.

use std::time::{Duration, SystemTime};

/// Whether a terminal would act on this, or let it hide or reorder what is around it.
pub fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{feff}')
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}')
}

/// Spells out whatever [`is_unsafe`].
pub fn safe(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unsafe(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

/// Needs a unit, since a bare number is seconds in Python and milliseconds in Node.
pub fn duration(typed: &str) -> Result<Duration, String> {
    // In upper case, M would be months.
    humantime::parse_duration(&typed.trim().to_lowercase())
        .map_err(|_| "write a number and a unit, such as 500ms, 1.5s, 10m or 1h30m".into())
}

/// In its two largest units at most.
pub fn span(span: Option<Duration>) -> String {
    let Some(span) = span else { return "-".into() };
    match span.as_secs() {
        0 => format!("{}ms", span.as_millis()),
        s @ ..60 => format!("{s}s"),
        s @ ..3600 => format!("{}m{:02}s", s / 60, s % 60),
        s @ ..86400 => format!("{}h{:02}m", s / 3600, s / 60 % 60),
        s => format!("{}d{:02}h", s / 86400, s / 3600 % 24),
    }
}

/// In UTC, as RFC 3339 has it.
pub fn time(at: SystemTime) -> String {
    let last_with_four_digits = SystemTime::UNIX_EPOCH + Duration::from_secs(253_402_300_799);
    humantime::format_rfc3339_seconds(at.clamp(SystemTime::UNIX_EPOCH, last_with_four_digits)).to_string()
}

/// Such as "1 message" or "2 messages".
pub fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
