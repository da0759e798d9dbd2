//! Python values to the core's, and back.

use std::time::{Duration, SystemTime};

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{
    PyBool, PyByteArray, PyBytes, PyDateTime, PyDelta, PyDict, PyFloat, PyInt, PyList, PyMapping,
    PyMemoryView, PyString, PyTuple,
};
use redkit::seam::{self, Host, Output, Setting, Settings};
use redkit::{Body, BodyKind, Command, Error, ErrorKind, Event, MessageId, Reply, Snapshot, Value};

use crate::cache::Load;
use crate::commands::Subscription;
use crate::lock::{Guard, lock_state};
use crate::queue::Message;

pub type Any<'py> = Bound<'py, PyAny>;

/// A function or class from one of the package's Python modules, looked up once.
macro_rules! imported {
    ($py:expr, $module:literal, $name:literal) => {{
        static CELL: pyo3::sync::PyOnceLock<Py<PyAny>> = pyo3::sync::PyOnceLock::new();
        CELL.import($py, $module, $name)
    }};
}
pub(crate) use imported;

fn exception<'py>(py: Python<'py>, error: &Error, decode: bool) -> PyResult<Any<'py>> {
    let all = error.replies().map(|all| replies(py, all, decode)).transpose()?;
    let details = (format!("{:?}", error.kind()), error.message(), error.server_code(), error.sent(), all);
    imported!(py, "redkit._errors", "from_native")?.call1(details)
}

fn raise_decoding(error: &Error, decode: bool) -> PyErr {
    Python::attach(|py| exception(py, error, decode).map_or_else(|failure| failure, PyErr::from_value))
}

pub fn raise(error: Error) -> PyErr {
    raise_decoding(&error, false)
}

pub fn invalid(message: String) -> PyErr {
    raise(Error::new(ErrorKind::InvalidArgument, message))
}

fn type_of(value: &Any<'_>) -> String {
    value.get_type().name().map_or_else(|_| "an unknown type".into(), |name| name.to_string())
}

pub fn setting(value: &Any<'_>) -> Setting {
    let seconds = |method| value.call_method0(method).and_then(|seconds| seconds.extract()).ok();
    let known = if let Ok(flag) = value.cast::<PyBool>() {
        Some(Setting::Flag(flag.is_true()))
    } else if value.is_instance_of::<PyString>() {
        value.extract().ok().map(Setting::Text)
    } else if let Ok(number) = value.extract() {
        Some(Setting::Number(number))
    } else if value.is_instance_of::<PyDelta>() {
        seconds("total_seconds").map(Setting::Span)
    } else if value.is_instance_of::<PyDateTime>() {
        // One without a time zone could mean UTC or local time.
        let aware = value.call_method0("utcoffset").is_ok_and(|offset| !offset.is_none());
        seconds("timestamp").filter(|_| aware).map(Setting::Time)
    } else {
        value
            .cast::<PyMapping>()
            .ok()
            .and_then(|mapping| mapping.items().ok()?.extract().ok())
            .map(Setting::Pairs)
    };
    known.unwrap_or_else(|| Setting::Other(format!("this {}", type_of(value))))
}

pub fn settings(options: &Bound<'_, PyDict>) -> Settings {
    let given = options.iter().filter(|(_, value)| !value.is_none());
    Settings::new(Host::Python, given.map(|(name, value)| (name.to_string(), setting(&value))).collect())
}

pub fn text(name: &str, value: &Any<'_>) -> PyResult<String> {
    setting(value).text(name).map_err(raise)
}

pub fn duration(name: &str, value: Option<&Any<'_>>) -> PyResult<Option<Duration>> {
    value.map(|value| setting(value).duration(name, Host::Python)).transpose().map_err(raise)
}

pub fn count(name: &str, value: Option<&Any<'_>>) -> PyResult<Option<usize>> {
    value.map(|value| setting(value).count(name)).transpose().map_err(raise)
}

fn utf8<'a>(what: &str, text: &'a Bound<'_, PyString>) -> PyResult<&'a str> {
    text.to_str().map_err(|cause| invalid(format!("{what} cannot be encoded: {cause}")))
}

fn as_bytes<'py>(value: &Any<'py>) -> PyResult<Option<Bound<'py, PyBytes>>> {
    if let Ok(bytes) = value.cast::<PyBytes>() {
        Ok(Some(bytes.clone()))
    } else if value.is_instance_of::<PyByteArray>() || value.is_instance_of::<PyMemoryView>() {
        Ok(Some(value.py().get_type::<PyBytes>().call1((value,))?.cast_into()?))
    } else {
        Ok(None)
    }
}

pub fn body(data: &Any<'_>) -> PyResult<Body> {
    if let Ok(text) = data.cast::<PyString>() {
        Ok(utf8("the body", text)?.into())
    } else if let Some(bytes) = as_bytes(data)? {
        Ok(bytes.as_bytes().into())
    } else {
        let json = imported!(data.py(), "redkit._json", "encode")?.call1((data,))?;
        Ok(seam::body(BodyKind::Json, utf8("the body", json.cast()?)?.to_owned()))
    }
}

pub fn data<'py>(py: Python<'py>, body: &Body) -> PyResult<Any<'py>> {
    let text = || PyString::from_bytes(py, body.bytes());
    match body.kind() {
        BodyKind::Bytes => Ok(PyBytes::new(py, body.bytes()).into_any()),
        BodyKind::Text => Ok(text()?.into_any()),
        BodyKind::Json => imported!(py, "json", "loads")?.call1((text()?,)),
    }
}

pub fn headers<'py>(py: Python<'py>, headers: &[(String, String)]) -> PyResult<Bound<'py, PyDict>> {
    pyo3::types::IntoPyDict::into_py_dict(headers, py)
}

pub fn id(py: Python<'_>, id: MessageId) -> Bound<'_, PyString> {
    PyString::new(py, id.encode(&mut Default::default()))
}

pub fn command(args: &Bound<'_, PyTuple>) -> PyResult<Command> {
    let mut command = Command::default();
    fill(&mut command, args).map(|()| command)
}

/// A cache's or a limiter's keys, or a filter's items.
pub fn keys(keys: &Bound<'_, PyTuple>) -> PyResult<Command> {
    let mut list = Command::default();
    fill_with(&mut list, keys, |_| "a key".into()).map(|()| list)
}

pub fn fill(command: &mut Command, args: &Bound<'_, PyTuple>) -> PyResult<()> {
    fill_with(command, args, |position| format!("a command's argument {position}"))
}

fn fill_with(command: &mut Command, args: &Bound<'_, PyTuple>, what: fn(usize) -> String) -> PyResult<()> {
    for (position, arg) in args.iter().enumerate() {
        if let Ok(text) = arg.cast::<PyString>() {
            command.push(utf8("an argument", text)?);
        } else if arg.is_instance_of::<PyInt>() && !arg.is_instance_of::<PyBool>() {
            match arg.extract::<i64>() {
                Ok(number) => command.push(itoa::Buffer::new().format(number)),
                Err(_) => command.push(arg.str()?.to_str()?),
            }
        } else if let Ok(number) = arg.cast::<PyFloat>() {
            // A subclass, such as NumPy's, has a repr of its own.
            command.push(PyFloat::new(arg.py(), number.value()).repr()?.to_str()?);
        } else if let Some(bytes) = as_bytes(&arg)? {
            command.push(bytes.as_bytes());
        } else {
            let (what, kind) = (what(position), type_of(&arg));
            return Err(invalid(format!("{what} must be str, bytes, int or float, not {kind}")));
        }
    }
    Ok(())
}

fn reply<'py>(py: Python<'py>, value: &Reply, decode: bool) -> PyResult<Any<'py>> {
    match value {
        Reply::Nil => Ok(py.None().into_bound(py)),
        Reply::Int(number) => number.into_bound_py_any(py),
        Reply::Status(bytes) | Reply::Bulk(bytes) if decode => {
            Ok(PyString::from_bytes(py, bytes)?.into_any())
        }
        Reply::Status(bytes) | Reply::Bulk(bytes) => Ok(PyBytes::new(py, bytes).into_any()),
        Reply::Array(items) => replies(py, items, decode),
        Reply::Error(error) => exception(py, error, decode),
    }
}

fn replies<'py>(py: Python<'py>, items: &[Reply], decode: bool) -> PyResult<Any<'py>> {
    let mut all: Vec<Any<'py>> = Vec::with_capacity(items.len());
    for (index, item) in items.iter().enumerate() {
        // A broken pipeline can have the same error a million times.
        let repeated = all.last().filter(|_| item.as_error().is_some() && items[index - 1] == *item).cloned();
        all.push(repeated.map_or_else(|| reply(py, item, decode), Ok)?);
    }
    all.into_bound_py_any(py)
}

pub fn event(py: Python<'_>, event: Event, decode: bool) -> PyResult<Any<'_>> {
    let Event::Published(message) = event else { return imported!(py, "redkit._types", "Gap")?.call0() };
    let string = |value: Value| reply(py, &Reply::Bulk(value.0), decode);
    let fields = (string(message.channel)?, string(message.data)?, message.pattern.map(string).transpose()?);
    imported!(py, "redkit._types", "Published")?.call1(fields)
}

fn snapshot<'py>(py: Python<'py>, message: &Snapshot) -> PyResult<Any<'py>> {
    let time = |time: SystemTime| time.into_bound_py_any(py);
    let death = message.death.as_ref();
    imported!(py, "redkit._types", "Snapshot")?.call1((
        message.id.map(|known| id(py, known)),
        // JSON that is valid can still be nested too deep for Python.
        data(py, &message.body).unwrap_or_else(|_| PyBytes::new(py, message.body.bytes()).into_any()),
        message.attempts,
        message.priority,
        &message.group,
        headers(py, &message.headers)?,
        message.id.and_then(MessageId::sent_at).map(time).transpose()?,
        death.map(|death| &death.error),
        death.map(|death| time(death.at)).transpose()?,
        death.map(|death| &death.cursor),
    ))
}

pub fn output(py: Python<'_>, result: redkit::Result<Output>, decode: bool) -> PyResult<Any<'_>> {
    match result.map_err(|error| raise_decoding(&error, decode))? {
        Output::Nothing => Ok(py.None().into_bound(py)),
        Output::Flag(flag) => flag.into_bound_py_any(py),
        Output::Count(count) => count.into_bound_py_any(py),
        Output::Reply(value) => reply(py, &value, decode),
        Output::Guard(guard) => Guard(guard).into_bound_py_any(py),
        Output::Id(sent) => Ok(id(py, sent).into_any()),
        Output::Ids(sent) => Ok(PyList::new(py, sent.into_iter().map(|sent| id(py, sent)))?.into_any()),
        Output::Message(message) => Message(message).into_bound_py_any(py),
        Output::Snapshots(messages) => messages
            .iter()
            .map(|message| snapshot(py, message))
            .collect::<PyResult<Vec<_>>>()?
            .into_bound_py_any(py),
        Output::Subscription(subscription) => Subscription { subscription, decode }.into_bound_py_any(py),
        Output::LockState(state) => lock_state(py, &state),
        Output::Flags(flags) => flags.into_bound_py_any(py),
        Output::Admission(answer) => imported!(py, "redkit._types", "Admission")?.call1((
            answer.allowed,
            answer.retry_after.as_secs_f64(),
            answer.remaining,
        )),
        Output::Values(values) => {
            let read = values.iter().map(|value| value.as_ref().map(|value| data(py, value)).transpose());
            read.collect::<PyResult<Vec<_>>>()?.into_bound_py_any(py)
        }
        Output::Load(load) => Load::from(load).into_bound_py_any(py),
        Output::Stats(stats) => imported!(py, "redkit._types", "Stats")?.call1((
            stats.ready,
            stats.active,
            stats.delayed,
            stats.dead,
            stats.paused,
        )),
    }
}
