//! What callers pass in.

use std::ffi::{CStr, c_char};
use std::mem::MaybeUninit;
use std::time::Duration;

use redkit::Command;
use redkit::seam::{Host, Setting, Settings};

use crate::error::{Result, invalid};

/// Bytes, not necessarily ending in a zero. `data` may be null if `size` is 0.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct redkit_str {
    data: *const c_char,
    size: usize,
}

/// A list of strings, such as a command's name and arguments.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct redkit_args {
    items: *const redkit_str,
    count: usize,
}

/// Which of a redkit_option's fields holds its value.
#[repr(C)]
pub enum redkit_option_type {
    /// `number`: a count, or milliseconds.
    RedkitNumber = 0,
    /// `number`: 0 or 1.
    RedkitFlag,
    /// `texts[0]`.
    RedkitText,
    /// `texts`: a name, its value, the next name, and so on.
    RedkitPairs,
}

/// An option by name, such as `{.name = "lease", .number = 5000}`. The docs list the names.
#[repr(C)]
pub struct redkit_option {
    name: *const c_char,
    /// A redkit_option_type.
    value_type: u32,
    number: f64,
    texts: *const redkit_str,
    text_count: usize,
}

/// The options of a call. All zero means the defaults.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct redkit_options {
    items: *const redkit_option,
    count: usize,
}

pub fn given<T>(what: &str, value: Option<T>) -> Result<T> {
    value.ok_or_else(|| invalid(format!("{what} must not be null")))
}

/// Checks an out parameter before any work is done, and fills it afterwards.
pub fn output<T>(out: Option<&mut MaybeUninit<T>>, make: impl FnOnce() -> Result<T>) -> Result<()> {
    given("out", out)?.write(make()?);
    Ok(())
}

/// # Safety
/// Unless it is null, `items` must point at `count` values that outlive `'a`.
pub unsafe fn array<'a, T>(what: &str, items: *const T, count: usize) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    given(what, (!items.is_null()).then_some(()))?;
    // SAFETY: it is not null, and the caller vouches for the rest.
    Ok(unsafe { std::slice::from_raw_parts(items, count) })
}

pub fn duration(what: &str, millis: f64) -> Result<Duration> {
    Ok(Setting::Number(millis).duration(what, Host::C)?)
}

/// For a parameter where null means the default.
pub fn optional_duration(what: &str, millis: Option<&f64>) -> Result<Option<Duration>> {
    millis.map(|&millis| duration(what, millis)).transpose()
}

impl redkit_str {
    /// Points at bytes that a handle owns.
    pub(crate) fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self { data: bytes.as_ref().as_ptr().cast(), size: bytes.as_ref().len() }
    }

    pub fn bytes(&self, what: &str) -> Result<&[u8]> {
        // SAFETY: only C fills one in for us to read, and it promises `size` bytes for the call's length.
        unsafe { array(what, self.data.cast(), self.size) }
    }

    pub fn text(&self, what: &str) -> Result<&str> {
        str::from_utf8(self.bytes(what)?).map_err(|_| invalid(format!("{what} must be UTF-8")))
    }

    /// `None` if it is empty.
    pub fn optional_text(&self, what: &str) -> Result<Option<&str>> {
        Ok(Some(self.text(what)?).filter(|text| !text.is_empty()))
    }

    pub fn is_null(&self) -> bool {
        self.data.is_null()
    }
}

impl redkit_args {
    fn items(&self) -> Result<&[redkit_str]> {
        // SAFETY: the fields are private, so C filled them in, with `count` strings.
        unsafe { array("the arguments", self.items, self.count) }
    }

    pub fn fill(self, command: &mut Command) -> Result<()> {
        self.items()?.iter().try_for_each(|arg| arg.bytes("an argument").map(|arg| command.push(arg)))
    }

    pub fn texts(&self, what: &str) -> Result<Vec<&str>> {
        self.items()?.iter().map(|item| item.text(what)).collect()
    }

    pub fn read(self) -> Result<Command> {
        let mut command = Command::default();
        self.fill(&mut command).map(|()| command)
    }
}

impl redkit_option {
    fn read(&self) -> Result<(String, Setting)> {
        given("an option's name", (!self.name.is_null()).then_some(()))?;
        // SAFETY: the fields are private, so C filled them in, with a C string and `text_count` texts.
        let (name, texts) =
            unsafe { (CStr::from_ptr(self.name), array("texts", self.texts, self.text_count)?) };
        let name = name.to_string_lossy().into_owned();
        let text = |text: &redkit_str| text.text(&name).map(String::from);
        let value = match (self.value_type, texts) {
            (0, _) => Setting::Number(self.number),
            (1, _) => Setting::Flag(self.number != 0.0),
            (2, [only]) => Setting::Text(text(only)?),
            (3, _) if texts.len() % 2 == 0 => Setting::Pairs(
                texts.chunks(2).map(|pair| Ok((text(&pair[0])?, text(&pair[1])?))).collect::<Result<_>>()?,
            ),
            _ => Setting::Other("this value_type with this text_count".into()),
        };
        Ok((name, value))
    }
}

impl redkit_options {
    pub fn settings(self) -> Result<Settings> {
        // SAFETY: the fields are private, so C filled them in, with `count` options.
        let items = unsafe { array("options", self.items, self.count)? };
        Ok(Settings::new(Host::C, items.iter().map(redkit_option::read).collect::<Result<_>>()?))
    }
}
