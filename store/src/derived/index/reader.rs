//! The index at one moment, and looking turns up in it by id, message or thread.

use std::collections::{BTreeSet, HashMap};
use std::ops::{Bound, RangeInclusive};

use tantivy::columnar::Column;
use tantivy::query::{BooleanQuery, EnableScoring, InvertedIndexRangeQuery, Query, TermQuery};
use tantivy::schema::{Field, IndexRecordOption};
use tantivy::{DocAddress, DocSet as _, ReloadPolicy, Searcher, TERMINATED, Term};
use turnrecord_core::conversation::conversation_of;
use turnrecord_core::{Result, StreamId, Turn, TurnId};

use super::engine::{self, failure, reading_segments};
use super::filter::tagged;
use super::manifest::Manifest;
use super::schema::{
    ID, TAGS, Tag, delivery_key, id_key, message_lookup_key, origin_key, unpack_part,
};
use super::segment_directory::SegmentDirectory;

/// Where a piece of text stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location<'s> {
    pub stream: &'s StreamId,
    pub offset: u64,
    pub part: usize,
}

/// The index at one moment. Its answers are candidates, which the caller checks against the turn.
pub struct IndexReader {
    pub manifest: Manifest,
    pub(super) searcher: Searcher,
    /// By the numbers that documents call them.
    pub(super) streams: HashMap<u64, StreamId>,
}

impl IndexReader {
    pub(crate) fn open(directory: SegmentDirectory, manifest: Manifest) -> Result<Self> {
        let reader = engine::open(&directory, &manifest.segments)?
            .reader_builder()
            .reload_policy(ReloadPolicy::Manual);
        let searcher = reading_segments(|| Ok(reader.try_into().map_err(failure)?.searcher()))?;
        let streams = manifest
            .journals
            .iter()
            .map(|(stream, indexed)| (indexed.number, stream.clone()))
            .collect();
        Ok(Self { manifest, searcher, streams })
    }

    /// The turns that claim to be in `thread`, by stream and offset.
    pub fn in_thread(&self, thread: &str) -> Result<Vec<Location<'_>>> {
        self.all(&*tagged(Tag::Thread, &conversation_of(thread)))
    }

    /// Those of them that stand [elsewhere](Tag::Elsewhere), where `thread` is a session's.
    pub fn elsewhere_in_session(&self, thread: &str) -> Result<Vec<Location<'_>>> {
        let tags = [(Tag::Elsewhere, ""), (Tag::Thread, &conversation_of(thread))];
        self.all(&BooleanQuery::intersection(tags.map(|(tag, value)| tagged(tag, value)).into()))
    }

    /// The streams that have a turn which claims to be in `thread`.
    pub fn streams_of_thread(&self, thread: &str) -> Result<BTreeSet<&StreamId>> {
        let mut streams = BTreeSet::new();
        self.each(&*tagged(Tag::Thread, &conversation_of(thread)), |location| {
            streams.insert(location.stream);
        })?;
        Ok(streams)
    }

    /// The turns that claim an id within `ids`, and perhaps others whose ids begin alike.
    pub fn with_ids(&self, ids: &RangeInclusive<TurnId>) -> Result<Vec<Location<'_>>> {
        let [first, last] = [ids.start(), ids.end()].map(|id| id_key(*id));
        if first == last {
            return self.with_key(first);
        }
        let [first, last] = [first, last].map(|key| Term::from_field_u64(ID, key));
        self.all(&InvertedIndexRangeQuery::new(Bound::Included(first), Bound::Included(last)))
    }

    /// The turns that may have `message_id` in the system that they came from.
    pub fn with_origin(&self, message_id: &str) -> Result<Vec<Location<'_>>> {
        self.with_key(origin_key(message_id))
    }

    /// The turns that may be `turn`, or another projection of its message. It is among them.
    pub fn copies_of(&self, turn: &Turn<'_>) -> Result<Vec<Location<'_>>> {
        self.with_key(message_lookup_key(turn.json()).unwrap_or(id_key(turn.id())))
    }

    /// The lines of `thread` that may have given the model `text` in the user's name.
    pub fn delivering(&self, thread: &str, text: &str) -> Result<Vec<Location<'_>>> {
        self.with_key(delivery_key(thread, text))
    }

    /// The turns that are filed under `key`, which is that of an id or of a message.
    pub fn with_key(&self, key: u64) -> Result<Vec<Location<'_>>> {
        self.all(&TermQuery::new(Term::from_field_u64(ID, key), IndexRecordOption::Basic))
    }

    fn all(&self, query: &dyn Query) -> Result<Vec<Location<'_>>> {
        let mut locations = Vec::new();
        self.each(query, |location| locations.extend((location.part == 0).then_some(location)))?;
        locations.sort_unstable();
        locations.dedup();
        Ok(locations)
    }

    /// Gives `visit` the place of each document that `query` matches.
    fn each<'s>(&'s self, query: &dyn Query, mut visit: impl FnMut(Location<'s>)) -> Result<()> {
        reading_segments(|| {
            let unscored = EnableScoring::disabled_from_searcher(&self.searcher);
            let (weight, mut locator) =
                (query.weight(unscored).map_err(failure)?, Locator::new(self));
            for (segment, number) in self.searcher.segment_readers().iter().zip(0..) {
                let mut matches = weight.scorer(segment, 1.0).map_err(failure)?;
                while matches.doc() != TERMINATED {
                    let address = DocAddress::new(number, matches.doc());
                    locator.locate(address)?.into_iter().for_each(&mut visit);
                    matches.advance();
                }
            }
            Ok(())
        })
    }

    /// Up to `limit` threads, and at least one more if there are more, that start with `prefix`.
    pub fn threads_starting_with(&self, prefix: &str, limit: usize) -> Result<Vec<String>> {
        self.values_starting_with(Tag::Thread, prefix, limit)
    }

    /// Likewise for the values of any `tag`, in order.
    pub fn values_starting_with(
        &self,
        tag: Tag,
        prefix: &str,
        limit: usize,
    ) -> Result<Vec<String>> {
        let tags = reading_segments(|| self.completions(TAGS, &tag.with(prefix), limit))?;
        Ok(tags.into_iter().map(|tag| tag[1..].to_owned()).collect())
    }

    #[cfg(test)]
    pub fn words_starting_with(&self, prefix: &str) -> Result<Vec<String>> {
        Ok(self.completions(super::schema::TEXT, prefix, usize::MAX)?.into_iter().collect())
    }

    pub(super) fn completions(
        &self,
        field: Field,
        prefix: &str,
        limit: usize,
    ) -> Result<BTreeSet<String>> {
        let mut terms = BTreeSet::new();
        for segment in self.searcher.segment_readers() {
            let index = segment.inverted_index(field).map_err(failure)?;
            let mut stream = index.terms().range().ge(prefix).into_stream().map_err(failure)?;
            while terms.len() <= limit
                && stream.advance()
                && stream.key().starts_with(prefix.as_bytes())
            {
                terms.insert(String::from_utf8_lossy(stream.key()).into_owned());
            }
        }
        Ok(terms)
    }
}

/// Reads documents' locations, opening each segment's columns once.
pub(super) struct Locator<'s> {
    index: &'s IndexReader,
    columns: Vec<Option<[Column<u64>; 3]>>,
}

impl<'s> Locator<'s> {
    pub fn new(index: &'s IndexReader) -> Self {
        Self { index, columns: vec![None; index.searcher.segment_readers().len()] }
    }

    /// `None` for a document of a journal that has gone.
    pub fn locate(&mut self, address: DocAddress) -> Result<Option<Location<'s>>> {
        let columns = match &mut self.columns[address.segment_ord as usize] {
            Some(columns) => columns,
            unopened => {
                let fields = self.index.searcher.segment_reader(address.segment_ord).fast_fields();
                let column = |name| fields.u64(name).map_err(failure);
                unopened.insert([column("journal")?, column("offset")?, column("part")?])
            }
        };
        let [journal, offset, part] =
            columns.each_ref().map(|column| column.first(address.doc_id).unwrap_or_default());
        Ok(self.index.streams.get(&journal).map(|stream| Location {
            stream,
            offset,
            part: unpack_part(part).0,
        }))
    }
}
