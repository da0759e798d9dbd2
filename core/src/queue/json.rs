//! Finds JSON numbers that a host's parser would round.

use crate::{Error, Result};

/// How a host holds JSON integers. Every other number is a double.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(
    not(any(test, feature = "seam")),
    expect(dead_code, reason = "Rust parses into the caller's types")
)]
pub enum Integers {
    /// At any size, as in Python.
    Exact,
    /// As doubles, as in JavaScript.
    Doubles,
}

/// Fails if parsing `text` would change one of its numbers.
pub fn check_numbers(text: &str, integers: Integers) -> Result<()> {
    let (bytes, mut at) = (text.as_bytes(), 0);
    while let Some(&byte) = bytes.get(at) {
        if byte == b'"' {
            at += 1;
            while let Some(found) = bytes.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
                at += found + 1;
                if bytes[at - 1] == b'"' {
                    break;
                }
                at += 1;
            }
        } else if byte.is_ascii_digit() {
            let length = bytes[at..].iter().take_while(|byte| b"0123456789.eE+-".contains(byte)).count();
            let number = &text[at..at + length];
            if !survives(number, integers) {
                let shown = &number[..length.min(40)];
                return Err(Error::invalid(format!(
                    "the JSON number {shown} cannot be held exactly in this language"
                )));
            }
            at += length;
        } else {
            at += 1;
        }
    }
    Ok(())
}

fn significant_digits(number: &str) -> String {
    let mantissa = number.split(['e', 'E']).next().unwrap_or_default();
    mantissa.replace('.', "").trim_matches('0').to_owned()
}

fn survives(number: &str, integers: Integers) -> bool {
    let is_integer = number.bytes().all(|byte| byte.is_ascii_digit());
    if (is_integer && integers == Integers::Exact) || (number.len() <= 15 && !number.contains(['e', 'E'])) {
        return true;
    }
    // What is no number at all is the parser's to report.
    let Ok(value) = number.parse::<f64>() else { return true };
    let digits = significant_digits(number);
    let printed = |text: String| value.is_finite() && significant_digits(&text) == digits;
    // A fraction may also be a double printed with more digits than it needs, as C does.
    printed(format!("{value:e}"))
        || (!is_integer && printed(format!("{value:.*e}", digits.len().clamp(1, 800) - 1)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn fits(json: &str, integers: Integers) -> bool {
        check_numbers(json, integers).is_ok()
    }

    #[test]
    fn only_numbers_that_would_change_are_refused() {
        for json in
            ["9007199254740992", "1e21", "0.10000000000000001", "0e999", r#"["\"9007199254740993", "\\"]"#]
        {
            assert!(fits(json, Integers::Doubles), "{json}");
        }
        for json in ["1e400", "1e-400", "[-0.1234567890123456789]"] {
            assert!(!fits(json, Integers::Exact), "{json}");
        }
        for json in [r#"{"\\": -9007199254740993}"#, "1152921504606846976"] {
            assert!(fits(json, Integers::Exact) && !fits(json, Integers::Doubles), "{json}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn whatever_a_double_prints_as_is_accepted(value in proptest::num::f64::NORMAL) {
            let printed = format!("[{value}, {value:e}, {value:.16e}, {}]", serde_json::json!(value));
            prop_assert!(fits(&printed, Integers::Doubles), "{}", printed);
        }
    }
}
