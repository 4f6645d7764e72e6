//! NumPy's arrays as the library's columns, without a copy.

use std::sync::Arc;

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use steinfit_io::Numbers;

/// The memory of a contiguous NumPy array, which stays alive with it.
struct Borrowed {
    _owner: Py<PyAny>,
    address: usize,
    length: usize,
}

impl AsRef<[f64]> for Borrowed {
    #[expect(unsafe_code, reason = "the array is read while the GIL is released")]
    fn as_ref(&self) -> &[f64] {
        // SAFETY: this was a slice of the array, whose memory NumPy neither frees nor moves while it is referenced.
        // As with NumPy's own functions, other threads must not write to it during a call.
        unsafe { std::slice::from_raw_parts(self.address as *const f64, self.length) }
    }
}

pub fn numbers(array: &PyReadonlyArray1<f64>) -> Numbers {
    match array.as_slice() {
        Ok(slice) => Arc::new(Borrowed {
            _owner: array.as_any().clone().unbind(),
            address: slice.as_ptr() as usize,
            length: slice.len(),
        }),
        Err(_) => Arc::new(array.as_array().to_vec()),
    }
}
