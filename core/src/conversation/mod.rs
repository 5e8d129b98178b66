//! What was said, whichever harness or messenger recorded it.
//!
//! A turn's text is a list of [`Part`]s, each with the [`Role`] of whoever produced it. A reply
//! that thinks, answers and calls a tool has three. A part is what a search matches and what a
//! reader is shown. Parts are derived whenever they are needed, and no journal holds them.
//!
//! Harnesses differ in their records but share the shapes inside them, such as an array of typed
//! parts or a tool's input. This module turns those shapes into text, and each
//! [`Harness`](crate::harness::Harness) says where in its records they lie. Images and documents
//! become a short description, and a part of unknown type is cut after 2,000 characters.
//!
//! [`Parts`] collects the result. It joins the parts of a line that has very many, so that their
//! cost follows the length of the line rather than their number.
//!
//! To get a turn's parts, use [`Content`](crate::harness::Content).

// Each module uses only those above it.
mod role;

mod tokens;

mod entry;

mod parts;
mod sameness;
pub(crate) mod shapes;

pub use entry::{ChangedFile, Conversation, Edit, Entry, EntryKind, ToolCall};
pub use parts::{MAX_SEPARATE_PARTS, Part, Parts};
pub use role::Role;
pub use sameness::{conversation_of, is_in_conversation, message_key, origin_id, recipients};
pub use tokens::Tokens;
