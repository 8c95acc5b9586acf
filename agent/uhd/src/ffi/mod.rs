//! Safe wrappers of the C API. All of the crate's `unsafe` is in this module.

mod api;
mod device;
mod stream;

use std::{
    ffi::{CStr, CString, c_char},
    ptr,
};

use api::{Api, Free, Handle, LastError, Status};
pub use api::{Direction, LIBRARY_VARIABLE};
pub use device::{Channel, Device, find_radios};
pub use stream::{Fault, Stream, TransmitEvent};

use crate::UhdError;

const TEXT_BYTES: usize = 2048;

/// Calls a function of the API, and gives its status.
macro_rules! call {
    ($table:expr, $function:ident($($argument:expr),*)) => {
        // SAFETY: every caller passes live handles of the kinds that the header names, and pointers that are valid
        // for the call and for the lengths passed with them. UHD keeps none of them, and catches every exception.
        unsafe { ($table.$function)($($argument),*) }
    };
}
use call;

/// A time on the radio's clock. Whole seconds are kept apart, so that samples stay distinct after any uptime.
#[derive(Clone, Copy, Debug, Default)]
pub struct RadioTime {
    seconds: i64,
    fraction: f64,
}

impl RadioTime {
    pub fn plus(self, seconds: f64) -> Self {
        let fraction = self.fraction + seconds;
        Self { seconds: self.seconds + fraction.floor() as i64, fraction: fraction - fraction.floor() }
    }

    pub fn seconds_since(self, earlier: Self) -> f64 {
        (self.seconds - earlier.seconds) as f64 + self.fraction - earlier.fraction
    }
}

/// An object of the C API, which is freed on drop.
struct Owned {
    handle: Handle,
    free: Free,
}

// SAFETY: UHD's objects are tied to no thread.
unsafe impl Send for Owned {}

impl Owned {
    fn make(
        api: &Api,
        action: &'static str,
        free: Free,
        make: impl FnOnce(*mut Handle) -> Status,
    ) -> Result<Self, UhdError> {
        let mut handle = ptr::null_mut();
        check_global(api, action, make(&mut handle))?;
        Ok(Self { handle, free })
    }

    /// Turns the status of a call on this object into the error that the object recorded.
    fn check(&self, last_error: LastError, action: &'static str, status: Status) -> Result<(), UhdError> {
        // SAFETY: the caller pairs the object with its own kind of `last_error`, and `read_text` gives the buffer.
        check(action, status, |buffer, length| unsafe { last_error(self.handle, buffer, length) })
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: `free` belongs to the function that made the handle, which is not used again.
        unsafe { (self.free)(&mut self.handle) };
    }
}

fn check(
    action: &'static str,
    status: Status,
    message: impl FnOnce(*mut c_char, usize) -> Status,
) -> Result<(), UhdError> {
    if status == 0 { Ok(()) } else { Err(UhdError::Call { action, message: read_text(message) }) }
}

/// For calls that have no object to record their error in.
fn check_global(api: &Api, action: &'static str, status: Status) -> Result<(), UhdError> {
    check(action, status, |buffer, length| call!(api.common, get_last_error(buffer, length)))
}

/// Empty if `fill` fails.
fn read_text(fill: impl FnOnce(*mut c_char, usize) -> Status) -> String {
    let mut buffer = [0_u8; TEXT_BYTES];
    // UHD leaves long text unterminated, so the last byte is kept from it.
    fill(buffer.as_mut_ptr().cast(), TEXT_BYTES - 1);
    CStr::from_bytes_until_nul(&buffer).unwrap_or_default().to_string_lossy().trim().to_owned()
}

fn c_text(key: &'static str, text: &str) -> Result<CString, UhdError> {
    CString::new(text).map_err(|_| UhdError::Setting { key, reason: "it holds a zero byte".into() })
}

/// The strings that `fill` puts in a new vector.
fn read_strings(api: &Api, fill: impl FnOnce(*mut Handle) -> Result<(), UhdError>) -> Result<Vec<String>, UhdError> {
    let c = &api.common;
    let mut vector = Owned::make(api, "make a list", c.string_vector_free, |out| call!(c, string_vector_make(out)))?;
    fill(&mut vector.handle)?;
    let mut count = 0;
    check_global(api, "read a list", call!(c, string_vector_size(vector.handle, &mut count)))?;
    let item = |index| read_text(|buffer, length| call!(c, string_vector_at(vector.handle, index, buffer, length)));
    Ok((0..count).map(item).collect())
}

#[derive(Clone, Debug, PartialEq)]
pub struct LibraryInfo {
    /// The name or path that it was loaded by.
    pub name: String,
    pub version: String,
}

/// Loads UHD, and touches no radio and no network.
pub fn library_info() -> Result<LibraryInfo, UhdError> {
    let api = Api::get()?;
    let version = read_text(|buffer, length| call!(api.common, get_version_string(buffer, length)));
    Ok(LibraryInfo { name: api.name.clone(), version })
}
