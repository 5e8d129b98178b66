//! Turns a conversation into something to read or to load: plain text, a handoff, Markdown, a page
//! or rows.
//!
//! Nothing here reads the record or prints. Credentials are already masked in the conversation.
//! Its text is otherwise untrusted, so each form has its own way to keep that text in its place.

// Each module uses only those above it.
mod untrusted;

pub mod facts;

pub mod selection;

pub mod text;

mod estimate;

pub mod handoff;

pub mod markdown;

pub mod html;

pub mod rows;
