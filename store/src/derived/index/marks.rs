//! Reads back what the index keeps for counting prompts and tokens.

use std::collections::HashMap;

use tantivy::collector::DocSetCollector;
use tantivy::schema::Value as _;
use tantivy::{DocAddress, TantivyDocument};
use turnrecord_core::conversation::Marks;
use turnrecord_core::{Result, StreamId};

use super::engine::{failure, reading_segments};
use super::filter::tagged;
use super::reader::{IndexReader, Locator};
use super::schema::{MARKS, Tag};

/// Knows where each journal's marks lie.
pub struct MarkReader<'s> {
    index: &'s IndexReader,
    /// Each document with the offset of the last line that it covers, in order.
    documents: HashMap<&'s StreamId, Vec<(u64, DocAddress)>>,
}

impl IndexReader {
    pub fn mark_reader(&self) -> Result<MarkReader<'_>> {
        let mut documents = HashMap::<_, Vec<_>>::new();
        reading_segments(|| {
            let (mut locator, query) = (Locator::new(self), tagged(Tag::Marks, ""));
            for address in self.searcher.search(&query, &DocSetCollector).map_err(failure)? {
                if let Some(found) = locator.locate(address)? {
                    documents.entry(found.stream).or_default().push((found.offset, address));
                }
            }
            Ok(())
        })?;
        documents.values_mut().for_each(|in_journal| in_journal.sort_unstable());
        Ok(MarkReader { index: self, documents })
    }
}

impl MarkReader<'_> {
    /// The marks of all the lines of `stream`, hidden ones too.
    pub fn of(&self, stream: &StreamId) -> Result<Marks> {
        reading_segments(|| {
            let mut marks = Marks::default();
            for (_, address) in self.documents.get(stream).into_iter().flatten() {
                let document: TantivyDocument =
                    self.index.searcher.doc(*address).map_err(failure)?;
                let bytes = document.get_first(MARKS).and_then(|value| value.as_bytes());
                marks.extend(postcard::from_bytes(bytes.unwrap_or_default()).map_err(failure)?);
            }
            Ok(marks)
        })
    }
}
