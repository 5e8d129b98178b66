//! Writing journals.

mod appender;
pub mod generations;

pub use appender::Appender;
