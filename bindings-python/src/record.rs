//! Calls that take long or touch the disk. Each lets go of the GIL.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use turnrecord::calls;
use turnrecord_core::json::to_text;
use turnrecord_core::{Json, Result};
use turnrecord_store::Progress;

use crate::convert::{
    self, Failure, Object, Outcome, bytes, guard, optional_text, text, text_or_bytes,
};

/// Runs `work` while this thread heeds signals and calls `progress`, which may cancel by
/// returning False or raising.
fn watched<T: Send>(
    py: Python<'_>,
    progress: Option<Py<PyAny>>,
    work: impl FnOnce(&Progress) -> Result<T> + Send,
) -> Outcome<T> {
    let mut raised = None;
    let observe = |now: turnrecord_store::Stage| {
        let go_on = Python::attach(|py| {
            py.check_signals()?;
            let answer = progress
                .as_ref()
                .map(|progress| progress.call1(py, (now.stage, now.done, now.total)))
                .transpose()?;
            Ok(answer.is_none_or(|answer| answer.extract(py).unwrap_or(true)))
        });
        go_on.map_err(|error: PyErr| raised = Some(error)).unwrap_or(false)
    };
    let outcome = py.detach(|| Progress::default().watch(work, observe));
    raised.map_or_else(|| Ok(outcome?), |error| Err(Failure::Python(error)))
}

/// Converts each item, keeping what is wrong with one for its place in the report.
fn batch(
    items: &Object<'_>,
    convert: fn(&Object<'_>) -> Outcome<Json<'static>>,
) -> Outcome<Vec<Result<Json<'static>>>> {
    let mut converted = Vec::new();
    let iterator = items
        .try_iter()
        .map_err(|_| turnrecord_core::error!(InvalidArgument, "a batch must be iterable"))?;
    for item in iterator {
        converted.push(match convert(&item?) {
            Ok(json) => Ok(json),
            Err(Failure::Ours(error)) => Err(error),
            Err(raised) => return Err(raised),
        });
        if converted.len() % 4096 == 0 {
            items.py().detach(|| ());
            items.py().check_signals()?;
        }
    }
    Ok(converted)
}

fn turns(turns: &Object<'_>) -> Outcome<Vec<Result<Json<'static>>>> {
    batch(turns, |turn| Ok(convert::document(turn)?))
}

#[pyfunction]
pub fn verify_turns(items: &Object<'_>, progress: Option<Py<PyAny>>) -> Outcome<String> {
    guard(|| {
        let turns = turns(items)?;
        watched(items.py(), progress, move |progress| calls::verify_turns(&turns, progress))
    })
}

#[pyfunction]
pub fn verification_statuses(items: &Object<'_>, progress: Option<Py<PyAny>>) -> Outcome<String> {
    guard(|| {
        let rows = batch(items, convert::row)?;
        watched(items.py(), progress, move |progress| calls::verification_statuses(&rows, progress))
    })
}

fn options(options: &Object<'_>) -> Result<String> {
    convert::with_value(options, |json| Ok(json.to_string()))
}

#[pyclass(frozen, module = "turnrecord._native")]
pub struct Record(turnrecord_store::Record);

#[pymethods]
impl Record {
    #[new]
    fn new(root: Option<&Object<'_>>, owner: Option<&Object<'_>>) -> Outcome<Self> {
        guard(|| {
            let given = root.map(|root| {
                root.extract::<PathBuf>().map_err(|_| {
                    turnrecord_core::error!(InvalidArgument, "the root must be a path")
                })
            });
            Ok(Self(turnrecord::open(given.transpose()?.as_deref(), optional_text(owner)?)?))
        })
    }

    /// The reply's body, and its problems as JSON text.
    fn call<'py>(
        &self,
        name: &str,
        subject: &Object<'py>,
        input: &Object<'_>,
        progress: Option<Py<PyAny>>,
    ) -> Outcome<(Bound<'py, PyBytes>, String)> {
        guard(|| {
            let (py, subject, input) = (subject.py(), text(subject)?, options(input)?);
            let reply = watched(py, progress, |progress| {
                calls::call(&self.0, name, subject, &input, progress)
            })?;
            Ok((PyBytes::new(py, &reply.body), to_text(&reply.problems)))
        })
    }

    fn append(
        &self,
        stream: &Object<'_>,
        items: &Object<'_>,
        progress: Option<Py<PyAny>>,
    ) -> Outcome<String> {
        guard(|| {
            let (stream, turns) = (text(stream)?, turns(items)?);
            watched(items.py(), progress, move |progress| {
                convert::report(self.0.append(stream, &turns, progress))
            })
        })
    }

    fn import_rows<'py>(
        &self,
        file: &Object<'py>,
        input: &Object<'_>,
        progress: Option<Py<PyAny>>,
    ) -> Outcome<Bound<'py, PyBytes>> {
        guard(|| {
            let (py, file, input) = (file.py(), text_or_bytes(file)?, options(input)?);
            Ok(PyBytes::new(
                py,
                &watched(py, progress, |progress| calls::import(&self.0, &file, &input, progress))?
                    .body,
            ))
        })
    }

    fn iterate(&self, name: &str, subject: &Object<'_>) -> Outcome<Turns> {
        guard(|| {
            let (py, subject) = (subject.py(), text(subject)?);
            watched(py, None, |progress| calls::iterate(&self.0, name, subject, progress))
                .map(|turns| Turns(Mutex::new(turns)))
        })
    }

    fn put_object(&self, data: &Object<'_>) -> Outcome<String> {
        guard(|| {
            let (py, data) = (data.py(), bytes(data)?);
            Ok(py.detach(|| self.0.put_object(&data))?.to_string())
        })
    }

    fn get_object<'py>(&self, reference: &Object<'py>) -> Outcome<Bound<'py, PyBytes>> {
        guard(|| {
            let (py, object) = (reference.py(), text(reference)?.parse()?);
            Ok(PyBytes::new(py, &py.detach(|| self.0.get_object(object))?))
        })
    }
}

#[pyclass(frozen, module = "turnrecord._native")]
pub struct Turns(Mutex<calls::Turns>);

#[pymethods]
impl Turns {
    /// The next turn's JSON text, or None at the end.
    fn read(&self, py: Python<'_>) -> Outcome<Option<String>> {
        guard(|| {
            Ok(py
                .detach(|| self.0.lock().unwrap_or_else(PoisonError::into_inner).next())
                .transpose()?)
        })
    }
}
