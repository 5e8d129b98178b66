//! What the index keeps of one journal line: its documents, and its share of the summary.

use tantivy::TantivyDocument;
use turnrecord_core::conversation::Part;
use turnrecord_core::harness::Content;
use turnrecord_core::turn::journal::{Entry, claimed_id, hashes_to};
use turnrecord_core::turn::line::SessionLine;
use turnrecord_core::{Json, Kind, Result, TurnId, time};

use super::manifest::Summary;
use super::schema::{ID, JOURNAL, OFFSET, PART, TAGS, TEXT, TIME, Tag, id_key};
use crate::storage::Line;

/// Adds `line`, of the journal numbered `journal`, to `summary`, and gives `add` its documents.
pub fn index_line(
    line: Line<'_>,
    journal: u64,
    summary: &mut Summary,
    add: impl FnMut(TantivyDocument) -> Result<()>,
) -> Result<()> {
    let json = Json::parse_bytes(line.bytes).unwrap_or_default();
    // Damage can change the very word that a search asks for, so it must be found here.
    // Signatures cost far more, and are checked when a turn is served.
    match claimed_id(&json) {
        Some(id) if json["v"] == Json::Int(1) && hashes_to(line.bytes, id) => {
            return index_turn((&json, id), (journal, line.offset), summary, add);
        }
        _ => drop(json),
    }
    match Entry::read(line.bytes) {
        Entry::Turn(turn) => {
            index_turn((turn.json(), turn.id()), (journal, line.offset), summary, add)?
        }
        Entry::Opaque => {}
        Entry::Rejected(_) | Entry::Garbage => {
            summary.damage = summary.damage.or(Some(line.offset))
        }
    }
    Ok(())
}

fn index_turn(
    (turn, id): (&Json<'_>, TurnId),
    (journal, offset): (u64, u64),
    summary: &mut Summary,
    mut add: impl FnMut(TantivyDocument) -> Result<()>,
) -> Result<()> {
    let content = Content::of(turn);
    let instant =
        turn["ts"].as_str().and_then(time::instant).map(|instant| instant.as_microsecond());
    summarize(turn, &content, (offset, instant), summary);

    let parts = content.parts();
    // A turn with no text still has a document, by which its id and thread find it.
    for number in 0..parts.len().max(1) {
        let mut document = document_of(turn, parts.get(number));
        if number == 0 {
            document.add_u64(ID, id_key(id));
        }
        document.add_u64(JOURNAL, journal);
        document.add_u64(OFFSET, offset);
        document.add_u64(PART, number as u64);
        document.add_i64(TIME, instant.unwrap_or_default());
        add(document)?;
        summary.docs += 1;
    }
    Ok(())
}

fn summarize(
    turn: &Json<'_>,
    content: &Content<'_>,
    (offset, instant): (u64, Option<i64>),
    summary: &mut Summary,
) {
    summary.turns += 1;
    summary.latest = summary.latest.max(instant);
    match Kind::of(turn) {
        Kind::Tombstone => summary.has_tombstones = true,
        Kind::Session => {
            if summary.session.is_none() {
                summary.session = turn["thread"].as_str().map(str::to_owned);
            }
            if summary.folder.is_none() {
                summary.folder = content.working_folder().map(str::to_owned);
            }
            if summary.prompt.is_none() && content.prompt().is_some() {
                summary.prompt = Some(offset);
            }
            if content.title().is_some() {
                summary.title = Some(offset);
            }
            if let Some(line) = SessionLine::of(turn) {
                summary.numbering.push(line.number);
            }
        }
        _ => {}
    }
}

fn document_of(turn: &Json<'_>, part: Option<&Part<'_>>) -> TantivyDocument {
    let mut document = TantivyDocument::with_capacity(part.map_or(0, |part| part.text.len()) + 256);
    let mut tag = |tag: Tag, value: Option<&str>| {
        if let Some(value) = value {
            document.add_text(TAGS, tag.with(value));
        }
    };
    tag(Tag::Thread, turn["thread"].as_str());
    if let Some(part) = part {
        tag(Tag::Kind, turn["kind"].as_str());
        tag(Tag::From, turn["from"].as_str());
        tag(Tag::Source, turn["provenance"]["source"].as_str());
        tag(Tag::Role, Some(part.role.name()));
        document.add_text(TEXT, &part.text);
    }
    document
}
