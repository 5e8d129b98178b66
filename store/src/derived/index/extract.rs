//! What the index keeps of one journal line: its documents, and its share of the summary.

use std::collections::BTreeSet;

use tantivy::TantivyDocument;
use turnrecord_core::conversation::{
    Event, Marks, Part, PartKind, Role, conversation_of, recipients,
};
use turnrecord_core::harness::{Content, Session, is_files_stream, is_session_stream};
use turnrecord_core::turn::gist;
use turnrecord_core::turn::journal::{Entry, claimed_id, hashes_to};
use turnrecord_core::{Json, Result, StreamId, TurnId, search};

use super::engine::failure;
use super::schema::{
    ID, JOURNAL, MARKS, OFFSET, PART, TAGS, TEXT, THREAD, TIME, Tag, delivery_key, edited, id_key,
    message_lookup_key, pack_part, thread_key,
};
use super::summary::{Summary, instant_of};

/// A longer part becomes several documents. Tantivy keeps all of a document's postings in memory,
/// and those of distinct words take over ten times their text.
const LONGEST_DOCUMENT: usize = 256 << 10;

/// A line is filed under no more of the files that it changes.
const MOST_FILES: usize = 256;
/// What a document with no text has for its part. No ranking counts this kind.
const NO_PART: u64 = PartKind::Instructions as u64;

/// What a journal line is to the index.
pub enum Reading<'l> {
    Turn(Json<'l>, TurnId),
    /// A line that this release keeps and cannot read.
    Opaque,
    Damaged,
}

impl<'l> Reading<'l> {
    /// Damage can change the very word that a search asks for, so it must be found here.
    /// Signatures cost far more than ids, and are mostly left until a turn is served.
    pub fn of(line: &'l [u8]) -> Self {
        if let Some(json) = gist(line)
            && let Some(id) = claimed_id(&json)
            && json["v"] == Json::Int(1)
            && hashes_to(line, id)
        {
            return Self::Turn(json, id);
        }
        match Entry::read(line) {
            Entry::Turn(turn) => {
                let id = turn.id();
                Self::Turn(turn.into_json(), id)
            }
            Entry::Opaque => Self::Opaque,
            Entry::Rejected(_) | Entry::Garbage => Self::Damaged,
        }
    }
}

/// Makes the documents and the summary of a run of one journal's lines.
pub struct Extraction<'s> {
    /// The journal's number.
    journal: u64,
    stream: &'s StreamId,
    is_session_stream: bool,
    /// The last turn's thread, and whether that is [elsewhere](Tag::Elsewhere).
    last_thread: (String, bool),
    pub summary: Summary,
    marks: Marks,
    /// The offset and the instant of the last turn.
    last: (u64, i64),
}

impl<'s> Extraction<'s> {
    pub fn of_journal(journal: u64, stream: &'s StreamId) -> Self {
        Self {
            journal,
            stream,
            is_session_stream: is_session_stream(stream),
            last_thread: Default::default(),
            summary: Summary::default(),
            marks: Marks::default(),
            last: (0, 0),
        }
    }

    /// Takes in `turn`, at `offset`, with the tool `output` that it names, and gives `add` its documents.
    pub fn add_turn(
        &mut self,
        (turn, id): (&Json<'_>, TurnId),
        (offset, output): (u64, Option<&str>),
        mut add: impl FnMut(TantivyDocument) -> Result<()>,
    ) -> Result<()> {
        let content = Content::with_output(turn, output);
        // The files that are to be changed, each behind the number of calls up to its own.
        let (mut files, mut calls) = (BTreeSet::new(), 0);
        let note_file = |event: &Event<'_>| match event {
            Event::ToolCall { .. } => calls += 1,
            Event::FileEdit(path, _) if files.len() < MOST_FILES => {
                files.insert((calls, edited(path)));
            }
            _ => {}
        };
        let parts = self.summary.add((turn, &content), offset, note_file, &mut self.marks);
        let thread = (!self.is_session_stream)
            .then(|| turn["thread"].as_str().map_or(id_key(id), thread_key));
        self.last = (offset, instant_of(turn).unwrap_or_default());
        let is_elsewhere = self.is_elsewhere(turn["thread"].as_str().unwrap_or_default());
        let mut calls = 0;
        // A turn with no text still has a document, by which its id and thread find it.
        for number in 0..parts.len().max(1) {
            let part = parts.get(number);
            let pieces = search::pieces(part.map_or("", |part| &part.text), LONGEST_DOCUMENT);
            for (position, piece) in pieces.into_iter().enumerate() {
                let mut document = document_of(turn, part, piece);
                if (number, position) == (0, 0) {
                    let keys = [id_key(id)].into_iter().chain(message_lookup_key(turn));
                    keys.chain(delivery_keys(turn, &parts))
                        .for_each(|key| document.add_u64(ID, key));
                    if is_elsewhere {
                        document.add_text(TAGS, Tag::Elsewhere.with(""));
                    }
                }
                if position == 0 && part.is_some_and(|part| part.role == Role::ToolUse) {
                    calls += 1;
                    for (_, file) in files.iter().filter(|(call, _)| *call == calls) {
                        document.add_text(TAGS, Tag::Edited.with(file));
                    }
                }
                thread.into_iter().for_each(|key| document.add_u64(THREAD, key));
                add(self
                    .placed(document, part.map_or(NO_PART, |part| pack_part(number, part.kind))))?;
            }
        }
        Ok(())
    }

    fn is_elsewhere(&mut self, thread: &str) -> bool {
        if self.last_thread.0 != thread {
            let is_not_ours = |session: Session| session.revision_of(self.stream).is_none();
            let is_elsewhere = !is_files_stream(self.stream)
                && Session::from_thread(thread).is_some_and(is_not_ours);
            self.last_thread = (thread.to_owned(), is_elsewhere);
        }
        self.last_thread.1
    }

    /// Gives `add` the document with the marks of all the turns, if they left any.
    pub fn finish(mut self, add: impl FnOnce(TantivyDocument) -> Result<()>) -> Result<Summary> {
        if !self.marks.is_empty() {
            let mut document = TantivyDocument::new();
            document.add_text(TAGS, Tag::Marks.with(""));
            document.add_bytes(MARKS, &postcard::to_stdvec(&self.marks).map_err(failure)?);
            add(self.placed(document, NO_PART))?;
        }
        Ok(self.summary)
    }

    /// `document`, as one for a `part` of the last turn.
    fn placed(&mut self, mut document: TantivyDocument, part: u64) -> TantivyDocument {
        document.add_u64(JOURNAL, self.journal);
        document.add_u64(OFFSET, self.last.0);
        document.add_u64(PART, part);
        document.add_i64(TIME, self.last.1);
        self.summary.docs += 1;
        document
    }
}

fn delivery_keys(turn: &Json<'_>, parts: &[Part<'_>]) -> impl Iterator<Item = u64> {
    let delivered =
        parts.iter().filter(|part| part.role == Role::User && part.kind != PartKind::Queued);
    delivered.map(|part| delivery_key(turn["thread"].as_str().unwrap_or_default(), &part.text))
}

/// The document for `piece`, which is all or some of `part`.
fn document_of(turn: &Json<'_>, part: Option<&Part<'_>>, piece: &str) -> TantivyDocument {
    let mut document = TantivyDocument::with_capacity(piece.len() + 256);
    let mut tag = |tag: Tag, value: Option<&str>| {
        if let Some(value) = value {
            document.add_text(TAGS, tag.with(value));
        }
    };
    tag(Tag::Thread, turn["thread"].as_str().map(conversation_of).as_deref());
    tag(Tag::Kind, turn["kind"].as_str());
    tag(Tag::From, turn["from"].as_str());
    // A whole list of names, as aweb joins them, is found as well as each.
    tag(Tag::To, turn["to"].as_str().filter(|names| names.contains(',')));
    recipients(turn).for_each(|name| tag(Tag::To, Some(name)));
    if let Some(part) = part {
        tag(Tag::Source, turn["provenance"]["source"].as_str());
        tag(Tag::Role, Some(part.role.name()));
        tag(Tag::Piece, (piece.len() < part.text.len()).then_some(""));
        document.add_text(TEXT, piece);
    }
    document
}

/// All that the index would keep of a journal with these `lines`, as text.
#[cfg(test)]
pub fn describe_extraction(lines: impl Iterator<Item = String>) -> String {
    use tantivy::Document as _;

    let (schema, stream) = (super::schema::schema(), "desk~any".parse().unwrap());
    let mut extraction = Extraction::of_journal(0, &stream);
    let mut description = serde_json::to_string(&schema).unwrap();
    let mut describe = |document: TantivyDocument| {
        description += &document.to_json(&schema);
        Ok(())
    };
    for (line, offset) in lines.zip(0..) {
        let Reading::Turn(turn, id) = Reading::of(line.trim_end().as_bytes()) else {
            panic!("not a turn: {line}")
        };
        extraction.add_turn((&turn, id), (offset, None), &mut describe).unwrap();
    }
    let summary = extraction.finish(describe).unwrap();
    format!("{description}{summary:?}")
}
