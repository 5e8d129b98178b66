//! Lends Python's values to core as JSON, with nothing copied and nothing coerced.

use std::ffi::c_char;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use turnrecord_core::canonical::invalid_number;
use turnrecord_core::json::{Shape, Value};
use turnrecord_core::{Result, error};

unsafe extern "C" {
    // Every CPython that we support exports this, though the limited API lists it only from 3.10.
    // The alternative copies each string twice, which doubles the cost of an id.
    fn PyUnicode_AsUTF8AndSize(
        text: *mut ffi::PyObject,
        length: *mut ffi::Py_ssize_t,
    ) -> *const c_char;
}

/// The text of `string`, which is a `str`.
#[inline]
pub fn utf8<'a>(string: Borrowed<'a, '_, PyAny>) -> Result<&'a str> {
    let mut length = 0;
    // SAFETY: `string` is a live object, and we are attached to its interpreter.
    let data = unsafe { PyUnicode_AsUTF8AndSize(string.as_ptr(), &raw mut length) };
    if data.is_null() {
        PyErr::take(string.py());
        return Err(error!(LoneSurrogate, "a string holds a lone surrogate"));
    }
    // SAFETY: CPython keeps these bytes, which are UTF-8, for as long as the str lives.
    Ok(unsafe {
        std::str::from_utf8_unchecked(std::slice::from_raw_parts(
            data.cast(),
            length.cast_unsigned(),
        ))
    })
}

pub fn type_name(object: &Bound<'_, PyAny>) -> String {
    object.get_type().name().map(|name| name.to_string()).unwrap_or_default()
}

/// A value that no Python code can change for `'a`, so that all that it holds lives that long.
#[derive(Clone, Copy)]
pub struct Lent<'a, 'py>(Borrowed<'a, 'py, PyAny>);

/// Runs `work` on `object`. It is `Send`, and so has no way to reach Python meanwhile.
pub fn lend<'py, T>(
    object: &Bound<'py, PyAny>,
    work: impl for<'a> FnOnce(Lent<'a, 'py>) -> T + Send,
) -> T {
    work(Lent(object.as_borrowed()))
}

impl Lent<'_, '_> {
    /// `part` must be an object that this container holds.
    unsafe fn holding(self, part: *mut ffi::PyObject) -> Self {
        // SAFETY: the container keeps it alive, and does not change while it is lent.
        Self(unsafe { Borrowed::from_ptr(self.0.py(), part) })
    }

    #[inline]
    fn is_string(self) -> bool {
        self.0.is_exact_instance_of::<PyString>() || self.0.is_instance_of::<PyString>()
    }
}

impl<'a> Value<'a> for Lent<'a, '_> {
    #[inline]
    fn shape(self) -> Result<Shape<'a>> {
        let object = self.0;
        // Asking for an exact type takes no call into Python, so the usual ones come first.
        if object.is_exact_instance_of::<PyString>() {
            utf8(object).map(Shape::Str)
        } else if object.is_exact_instance_of::<PyDict>() || object.is_instance_of::<PyDict>() {
            Ok(Shape::Object)
        } else if let Ok(flag) = object.cast::<PyBool>() {
            Ok(Shape::Bool(flag.is_true()))
        } else if object.is_instance_of::<PyInt>() {
            // One past 64 bits is as much out of range as any other.
            Ok(object.extract().map_or(Shape::Float(f64::MAX), Shape::Int))
        } else if object.is_none() {
            Ok(Shape::Null)
        } else if object.is_instance_of::<PyList>() || object.is_instance_of::<PyTuple>() {
            Ok(Shape::Array)
        } else if let Ok(number) = object.cast::<PyFloat>() {
            let number = number.value();
            if number.is_finite() { Ok(Shape::Float(number)) } else { Err(invalid_number()) }
        } else if self.is_string() {
            utf8(object).map(Shape::Str)
        } else {
            let name = type_name(&object);
            Err(error!(UnsupportedValue, "JSON cannot hold a value of type {name}"))
        }
    }

    fn items(self) -> impl Iterator<Item = Self> {
        let of_list = self.0.cast::<PyList>().into_iter().flat_map(|list| list.iter());
        let of_tuple = self.0.cast::<PyTuple>().into_iter().flat_map(|tuple| tuple.iter());
        // SAFETY: each is an item of this container.
        of_list.chain(of_tuple).map(move |item| unsafe { self.holding(item.as_ptr()) })
    }

    #[inline]
    fn members(self, mut visit: impl FnMut(&'a str, Self)) -> Result<()> {
        let (mut position, mut key, mut value) = (0, std::ptr::null_mut(), std::ptr::null_mut());
        // PyO3's iterator counts a reference to each key and value, in four more calls.
        // SAFETY: the object is alive and unchanged, and one that is no dict has no entries.
        while unsafe {
            ffi::PyDict_Next(self.0.as_ptr(), &raw mut position, &raw mut key, &raw mut value) != 0
        } {
            // SAFETY: the dict holds both.
            let (key, value) = unsafe { (self.holding(key), self.holding(value)) };
            if !key.is_string() {
                let name = type_name(&key.0);
                return Err(error!(UnsupportedValue, "a key must be a string, not {name}"));
            }
            visit(utf8(key.0)?, value);
        }
        Ok(())
    }
}
