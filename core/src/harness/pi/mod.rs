//! pi.

mod decode;
mod locate;
mod resume;

use super::Harness;

pub struct Pi;

impl Harness for Pi {
    fn source(&self) -> &'static str {
        "pi"
    }

    fn program(&self) -> &'static str {
        "pi"
    }
}
