//! SHA-256 digests, and the two names built on them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use sha2::{Digest as _, Sha256};

use crate::{Error, Result, error};

/// A SHA-256 digest, spelt as 64 lowercase hex digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest(pub [u8; 32]);

impl Digest {
    /// The digest of `bytes`.
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// Reads exactly 64 lowercase hex digits.
    pub fn from_hex(hex: &[u8]) -> Option<Self> {
        let mut digest = [0; 32];
        let lowercase = hex.len() == 64 && !hex.iter().any(u8::is_ascii_uppercase);
        (lowercase && faster_hex::hex_decode(hex, &mut digest).is_ok()).then_some(Self(digest))
    }

    fn write_hex(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut hex = [0; 64];
        f.write_str(faster_hex::hex_encode(&self.0, &mut hex).map_err(|_| fmt::Error)?)
    }
}

/// Digests input that is too large to hold.
#[derive(Default)]
pub struct Hasher(Sha256);

impl Hasher {
    /// Adds the next bytes of the input.
    pub fn update(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    /// The digest of all that was added.
    pub fn finish(self) -> Digest {
        Digest(self.0.finalize().into())
    }
}

/// A turn's content address: `t1:` and the digest of its canonical core.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TurnId(pub Digest);

impl TurnId {
    /// How many bytes its text has.
    pub const LENGTH: usize = 67;

    /// Its text, written into `buffer`. Where an id is all the work, formatting is a tenth of it.
    pub fn spelt(self, buffer: &mut [u8; Self::LENGTH]) -> &str {
        let (prefix, digits) = buffer.split_at_mut(3);
        prefix.copy_from_slice(b"t1:");
        faster_hex::hex_encode(&self.0.0, digits).expect("there is room for 64 digits");
        simdutf8::basic::from_utf8(buffer).expect("an id is ASCII")
    }

    /// As `to_string`, in one allocation that has room for C's NUL.
    pub fn to_text(self) -> String {
        let mut text = String::with_capacity(Self::LENGTH + 1);
        text.push_str(self.spelt(&mut [0; Self::LENGTH]));
        text
    }
}

/// An object's content address: `sha256:` and the digest of its bytes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectRef(pub Digest);

impl ObjectRef {
    /// The address of the object that holds `bytes`.
    pub fn of(bytes: &[u8]) -> Self {
        Self(Digest::of(bytes))
    }

    /// Every reference in `text`, in whatever field: one in an unknown field keeps its object too.
    pub fn mentioned_in(text: &[u8]) -> impl Iterator<Item = Self> {
        memchr::memmem::find_iter(text, b"sha256:").filter_map(|at| {
            let digits = text.get(at + 7..at + 7 + 64)?;
            Digest::from_hex(digits).map(Self)
        })
    }
}

macro_rules! spelt_in_hex {
    ($type:ident, $prefix:literal, $what:literal, $wrap:expr, $digest:expr) => {
        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str($prefix)?;
                $digest(*self).write_hex(f)
            }
        }

        impl fmt::Debug for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }

        impl FromStr for $type {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                let digest =
                    text.strip_prefix($prefix).and_then(|hex| Digest::from_hex(hex.as_bytes()));
                digest.map($wrap).ok_or_else(|| {
                    error!(
                        InvalidArgument,
                        "invalid {}: expected {}<64 hex digits>", $what, $prefix
                    )
                })
            }
        }

        /// Text in JSON, and the bare bytes in binary formats.
        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                if to.is_human_readable() {
                    to.collect_str(self)
                } else {
                    $digest(*self).0.serialize(to)
                }
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                match from.is_human_readable() {
                    true => String::deserialize(from)?.parse().map_err(de::Error::custom),
                    false => Deserialize::deserialize(from).map(Digest).map($wrap),
                }
            }
        }
    };
}

spelt_in_hex!(Digest, "", "digest", |digest| digest, |digest: Digest| digest);
spelt_in_hex!(TurnId, "t1:", "turn id", TurnId, |id: TurnId| id.0);
spelt_in_hex!(ObjectRef, "sha256:", "object ref", ObjectRef, |name: ObjectRef| name.0);
