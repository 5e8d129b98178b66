//! A JSON value that lies in someone else's memory, such as a Python dict.

use super::{Json, descend};
use crate::Result;

/// What sort of value something is. A container's parts are asked for separately.
pub enum Shape<'a> {
    /// `null`.
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// As [`Json::Int`].
    Int(i64),
    /// As [`Json::Float`].
    Float(f64),
    /// A string.
    Str(&'a str),
    /// An array, with [`Value::items`].
    Array,
    /// An object, with [`Value::members`].
    Object,
}

/// A handle on a value that can be read as JSON for as long as `'a` lasts.
///
/// A binding implements this for its language's objects. They can then be written in canonical form,
/// or made into a [`Json`] tree, with no walk of the binding's own.
pub trait Value<'a>: Copy {
    /// What it is. It fails for anything that JSON cannot hold.
    fn shape(self) -> Result<Shape<'a>>;

    /// The items of an array.
    fn items(self) -> impl Iterator<Item = Self>;

    /// Gives `visit` each member of an object, in any order. It fails if a key is no string.
    fn members(self, visit: impl FnMut(&'a str, Self)) -> Result<()>;
}

impl<'a> Value<'a> for &'a Json<'_> {
    #[inline]
    fn shape(self) -> Result<Shape<'a>> {
        Ok(match self {
            Json::Null => Shape::Null,
            Json::Bool(value) => Shape::Bool(*value),
            Json::Int(number) => Shape::Int(*number),
            Json::Float(number) => Shape::Float(*number),
            Json::Str(text) => Shape::Str(text),
            Json::Array(_) => Shape::Array,
            Json::Object(_) => Shape::Object,
        })
    }

    fn items(self) -> impl Iterator<Item = Self> {
        Json::items(self).iter()
    }

    #[inline]
    fn members(self, mut visit: impl FnMut(&'a str, Self)) -> Result<()> {
        Json::members(self).iter().for_each(|(key, value)| visit(key, value));
        Ok(())
    }
}

impl<'a> Json<'a> {
    /// The tree of `value`, whose strings it borrows. An error points at the value at fault.
    pub fn of(value: impl Value<'a>) -> Result<Self> {
        Self::of_nested(value, 0)
    }

    fn of_nested(value: impl Value<'a>, depth: usize) -> Result<Self> {
        Ok(match value.shape()? {
            Shape::Null => Self::Null,
            Shape::Bool(value) => Self::Bool(value),
            Shape::Int(number) => Self::Int(number),
            Shape::Float(number) => Self::Float(number),
            Shape::Str(text) => text.into(),
            Shape::Array => {
                let (depth, mut items) = (descend(depth)?, Vec::new());
                for (position, item) in value.items().enumerate() {
                    items.push(Self::of_nested(item, depth).map_err(|it| it.under(position))?);
                }
                Self::Array(items)
            }
            Shape::Object => {
                let (depth, mut listed) = (descend(depth)?, Members::new());
                value.members(|key, member| listed.push((key, member)))?;
                let mut members = Vec::with_capacity(listed.len());
                for (key, member) in listed {
                    let member = Self::of_nested(member, depth).map_err(|it| it.under(key))?;
                    members.push((key.into(), member));
                }
                Self::Object(members)
            }
        })
    }
}

/// The members of one object. Those of a turn need no allocation.
pub(super) type Members<'a, V> = smallvec::SmallVec<[(&'a str, V); 16]>;
