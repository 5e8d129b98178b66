//! How much a model read and wrote.

use std::iter::Sum;
use std::ops::AddAssign;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Counts of tokens. No token is in two of them, whichever way a harness reports it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Tokens {
    /// Tokens that the model read, other than those of its cache.
    pub input: u64,
    /// Tokens that it wrote, its reasoning included.
    pub output: u64,
    /// Tokens that it read from its cache.
    pub cache_read: u64,
    /// Tokens that it read and put in its cache.
    pub cache_write: u64,
}

impl Tokens {
    /// All four added up.
    pub fn total(self) -> u64 {
        self.counts().into_iter().fold(0, u64::saturating_add)
    }

    /// The greater of each count. A reply that is reported several times grows with each report.
    #[must_use]
    pub fn greatest(self, other: Self) -> Self {
        self.combined(other, u64::max)
    }

    /// The counts, in the order of the fields.
    pub fn counts(self) -> [u64; 4] {
        [self.input, self.output, self.cache_read, self.cache_write]
    }

    fn combined(self, other: Self, combine: fn(u64, u64) -> u64) -> Self {
        Self {
            input: combine(self.input, other.input),
            output: combine(self.output, other.output),
            cache_read: combine(self.cache_read, other.cache_read),
            cache_write: combine(self.cache_write, other.cache_write),
        }
    }
}

impl AddAssign for Tokens {
    fn add_assign(&mut self, other: Self) {
        *self = self.combined(other, u64::saturating_add);
    }
}

impl Sum for Tokens {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, next| sum.combined(next, u64::saturating_add))
    }
}
