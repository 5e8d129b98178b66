//! libturnrecord. The contract for callers is at the top of `include/turnrecord.h`.

#![allow(unsafe_code, reason = "this is the C boundary")]
#![allow(non_camel_case_types, reason = "the names are C's")]
#![allow(clippy::missing_safety_doc, reason = "one contract, in the header, covers every function")]
#![allow(unsafe_op_in_unsafe_fn, reason = "each call only hands on pointers under that contract")]

mod boundary;
mod keys;
mod messages;
#[cfg(feature = "store")]
mod record;
mod turns;
