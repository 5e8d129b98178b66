//! The index's fields. A document is one piece of a turn's text, or a turn that has none.

use tantivy::Index;
use tantivy::schema::{
    FAST, Field, INDEXED, IndexRecordOption, STORED, Schema, TextFieldIndexing, TextOptions,
};
use tantivy::tokenizer::{Token, TokenStream, Tokenizer};
use turnrecord_core::conversation::{Key, PartKind, conversation_of, message_key, origin_id};
use turnrecord_core::search::Words;
use turnrecord_core::{Json, TurnId};
use xxhash_rust::xxh3::xxh3_64;

use crate::derived::table::key_of;

pub const TEXT: Field = Field::from_field_id(0);
/// Exact values, each behind a [`Tag`]'s letter.
pub const TAGS: Field = Field::from_field_id(1);
/// On a turn's first document, the keys by which it is looked up: that of the id which it claims,
/// and its [`message_lookup_key`] or [`delivery_key`]s.
pub const ID: Field = Field::from_field_id(2);
pub const JOURNAL: Field = Field::from_field_id(3);
pub const OFFSET: Field = Field::from_field_id(4);
/// Which part of the turn's text, and its kind, as [`pack_part`] joins them.
pub const PART: Field = Field::from_field_id(5);
/// The turn's instant in microseconds.
pub const TIME: Field = Field::from_field_id(6);
/// What counting needs of a run of lines, on a document of its own.
pub const MARKS: Field = Field::from_field_id(7);
/// The [`thread_key`] of a turn, unless its stream is named for its session.
pub const THREAD: Field = Field::from_field_id(8);

/// Tantivy drops a longer term, so a longer value is cut. Hits are checked against the turn anyway.
const MAX_TAG: usize = 1024;

#[derive(Clone, Copy)]
pub enum Tag {
    Kind = b'k' as isize,
    From = b'f' as isize,
    To = b'o' as isize,
    Role = b'r' as isize,
    Source = b's' as isize,
    /// The conversation, which is one name for all spellings of a thread.
    Thread = b't' as isize,
    /// The turn's thread is a session's, and its stream is not one of those that capture gives that
    /// session. It has no value.
    Elsewhere = b'w' as isize,
    /// The document is one of several that a long part was cut into. It has no value.
    Piece = b'p' as isize,
    /// The document has [`MARKS`]. It has no value.
    Marks = b'm' as isize,
    /// A file that the turn asks to change, as [`edited`] spells it.
    Edited = b'e' as isize,
}

impl Tag {
    pub fn with(self, value: &str) -> String {
        let mut tag = String::from(char::from(self as u8));
        tag.push_str(&value[..value.floor_char_boundary(MAX_TAG)]);
        tag
    }
}

/// One column holds both, since each column slows indexing.
pub fn pack_part(number: usize, kind: PartKind) -> u64 {
    (number * PartKind::ALL.len() + kind as usize) as u64
}

pub fn unpack_part(packed: u64) -> (usize, PartKind) {
    (packed as usize / PartKind::ALL.len(), PartKind::ALL[packed as usize % PartKind::ALL.len()])
}

/// `path` behind its last name, by which it is looked up.
pub fn edited(path: &str) -> String {
    format!("{}\0{path}", path.rsplit(['/', '\\']).next().unwrap_or_default())
}

/// What stands for `thread`, however it is spelt.
pub fn thread_key(thread: &str) -> u64 {
    xxh3_64(conversation_of(thread).as_bytes())
}

pub fn id_key(id: TurnId) -> u64 {
    key_of(id.0)
}

pub fn origin_key(message_id: &str) -> u64 {
    xxh3_64(message_id.as_bytes())
}

/// What a message's projections are all filed under.
pub fn message_lookup_key(turn: &Json<'_>) -> Option<u64> {
    origin_id(turn).map(origin_key).or_else(|| message_key(turn).map(key_of))
}

/// What the line of `thread` is filed under that gave the model `text` in the user's name.
pub fn delivery_key(thread: &str, text: &str) -> u64 {
    Key::of(text).and(thread.as_bytes()).0
}

/// In the order of the constants above.
pub fn schema() -> Schema {
    let text = |tokenizer, option, has_lengths| {
        let indexing =
            TextFieldIndexing::default().set_tokenizer(tokenizer).set_index_option(option);
        TextOptions::default().set_indexing_options(indexing.set_fieldnorms(has_lengths))
    };
    let mut schema = Schema::builder();
    schema.add_text_field("text", text("words", IndexRecordOption::WithFreqsAndPositions, true));
    schema.add_text_field("tags", text("raw", IndexRecordOption::Basic, false));
    schema.add_u64_field("id", INDEXED);
    schema.add_u64_field("journal", FAST);
    schema.add_u64_field("offset", FAST);
    schema.add_u64_field("part", FAST);
    schema.add_i64_field("time", FAST);
    schema.add_bytes_field("marks", STORED);
    schema.add_u64_field("thread", FAST);
    schema.build()
}

/// Has `index` split text into words as core does.
pub fn register_tokenizer(index: &Index) {
    index.tokenizers().register("words", WordTokenizer::default());
}

#[derive(Clone, Default)]
struct WordTokenizer(Token);

struct WordStream<'t> {
    words: Words<'t>,
    token: &'t mut Token,
}

impl Tokenizer for WordTokenizer {
    type TokenStream<'t> = WordStream<'t>;

    fn token_stream<'t>(&'t mut self, text: &'t str) -> WordStream<'t> {
        self.0.reset();
        WordStream { words: Words::new(text), token: &mut self.0 }
    }
}

impl TokenStream for WordStream<'_> {
    fn advance(&mut self) -> bool {
        self.token.position = self.token.position.wrapping_add(1);
        self.words.next_into(&mut self.token.text).is_some()
    }

    fn token(&self) -> &Token {
        self.token
    }

    fn token_mut(&mut self) -> &mut Token {
        self.token
    }
}
