//! Python values to JSON and back, and errors to exceptions.

use std::borrow::Cow;

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyByteArray, PyBytes, PyDict, PyString, PyType};
use pyo3::{IntoPyObjectExt as _, intern};
use serde::Serialize;
use turnrecord_core::json::to_text;
use turnrecord_core::messages::aweb;
use turnrecord_core::{Error, Json, Result, catch_panic, error};

pub use crate::lending::type_name;
use crate::lending::{lend, utf8};

pub type Object<'py> = Bound<'py, PyAny>;

/// An error of ours, or one that Python code raised.
pub enum Failure {
    Ours(Error),
    Python(PyErr),
}

pub type Outcome<T> = Result<T, Failure>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Ours(error)
    }
}

impl From<PyErr> for Failure {
    fn from(error: PyErr) -> Self {
        Self::Python(error)
    }
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        let error = match failure {
            Failure::Python(error) => return error,
            Failure::Ours(error) => error,
        };
        Python::attach(|py| {
            let details = (error.code().name(), error.to_string(), error.pointer());
            let exception = py
                .import("turnrecord._errors")
                .and_then(|module| module.call_method1("make", details));
            exception.map_or_else(|failure| failure, PyErr::from_value)
        })
    }
}

/// Runs the body of a function that Python calls.
pub fn guard<T>(call: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    catch_panic(call)
}

pub fn expected(what: &str, object: &Object<'_>) -> Error {
    error!(InvalidArgument, "expected {what}, not {}", type_name(object))
}

#[inline]
pub fn text<'a>(object: &'a Object<'_>) -> Result<&'a str> {
    if !object.is_exact_instance_of::<PyString>() && !object.is_instance_of::<PyString>() {
        return Err(expected("str", object));
    }
    utf8(object.as_borrowed())
}

pub fn optional_text<'a>(object: Option<&'a Object<'_>>) -> Result<Option<&'a str>> {
    object.map(text).transpose()
}

pub fn bytes<'a>(object: &'a Object<'_>) -> Result<Cow<'a, [u8]>> {
    match (object.cast::<PyBytes>(), object.cast::<PyByteArray>()) {
        (Ok(bytes), _) => Ok(bytes.as_bytes().into()),
        (_, Ok(array)) => Ok(array.to_vec().into()),
        _ => Err(expected("bytes", object)),
    }
}

pub fn text_or_bytes<'a>(object: &'a Object<'_>) -> Result<Cow<'a, [u8]>> {
    if object.is_instance_of::<PyString>() {
        text(object).map(|text| text.as_bytes().into())
    } else {
        bytes(object)
    }
}

/// Lends `object` to `work` as JSON, with no coercion. `work` cannot reach Python.
pub fn with_value<T>(
    object: &Object<'_>,
    work: impl FnOnce(Json<'_>) -> Result<T> + Send,
) -> Result<T> {
    lend(object, |value| work(Json::of(value)?))
}

/// As [`with_value`], where text and bytes are JSON to be parsed.
pub fn with_document<T>(
    object: &Object<'_>,
    work: impl FnOnce(Json<'_>) -> Result<T> + Send,
) -> Result<T> {
    if object.is_instance_of::<PyDict>() {
        return with_value(object, work);
    }
    work(Json::parse_bytes(&json_text(object)?)?)
}

/// The text of a document that is no dict.
pub fn json_text<'a>(object: &'a Object<'_>) -> Result<Cow<'a, [u8]>> {
    text_or_bytes(object).map_err(|error| {
        if object.is_instance_of::<PyString>() {
            error
        } else {
            expected("a dict or JSON text", object)
        }
    })
}

pub fn document(object: &Object<'_>) -> Result<Json<'static>> {
    with_document(object, |json| Ok(json.into_owned()))
}

/// The items of a mapping whose key passes `wanted`, each through `convert`. asyncpg's `Record`
/// is no `Mapping`, but has `items`.
pub fn pick(
    mapping: &Object<'_>,
    wanted: fn(&str) -> bool,
    convert: for<'py> fn(Object<'py>) -> PyResult<Object<'py>>,
) -> Outcome<Json<'static>> {
    let Ok(items) = mapping.call_method0(intern!(mapping.py(), "items")) else {
        return Ok(document(mapping)?);
    };
    let mut members = Vec::new();
    for item in items.try_iter()? {
        let (key, value): (Object<'_>, Object<'_>) = item?.extract()?;
        if let Some(key) = text(&key).ok().filter(|key| wanted(key)) {
            let value = with_value(&convert(value)?, |json| Ok(json.into_owned()))
                .map_err(|error| error.under(key))?;
            members.push((key.to_owned().into(), value));
        }
    }
    Ok(Json::Object(members))
}

/// A database row, with UUIDs and datetimes as their text.
pub fn row(row: &Object<'_>) -> Outcome<Json<'static>> {
    fn as_text(value: Object<'_>) -> PyResult<Object<'_>> {
        static UUID: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        static DATETIME: PyOnceLock<Py<PyType>> = PyOnceLock::new();
        let py = value.py();
        if value.is_none() || value.is_instance_of::<PyString>() {
            Ok(value)
        } else if value.is_instance(UUID.import(py, "uuid", "UUID")?)? {
            value.str().map(Bound::into_any)
        } else if value.is_instance(DATETIME.import(py, "datetime", "datetime")?)? {
            value.call_method0(intern!(py, "isoformat"))
        } else {
            Ok(value)
        }
    }
    pick(row, |key| aweb::COLUMNS.contains(&key), as_text)
}

pub fn to_python<'py>(py: Python<'py>, json: &Json<'_>) -> PyResult<Object<'py>> {
    match json {
        Json::Null => Ok(py.None().into_bound(py)),
        Json::Bool(value) => value.into_bound_py_any(py),
        Json::Int(number) => number.into_bound_py_any(py),
        Json::Float(number) => number.into_bound_py_any(py),
        Json::Str(text) => text.into_bound_py_any(py),
        Json::Array(items) => items
            .iter()
            .map(|item| to_python(py, item))
            .collect::<PyResult<Vec<_>>>()?
            .into_bound_py_any(py),
        Json::Object(members) => {
            let dict = PyDict::new(py);
            members
                .iter()
                .try_for_each(|(key, value)| dict.set_item(key, to_python(py, value)?))?;
            Ok(dict.into_any())
        }
    }
}

/// A report as JSON text, for `json.loads`.
pub fn report(outcome: Result<impl Serialize>) -> Result<String> {
    outcome.map(|report| to_text(&report))
}
