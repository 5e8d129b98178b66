//! Asks the index where to look. Its answers are candidates: core decides what matches.

use std::collections::{BTreeSet, HashMap};
use std::ops::{Bound, RangeInclusive};

use tantivy::collector::{DocSetCollector, TopDocs};
use tantivy::columnar::Column;
use tantivy::query::{
    BooleanQuery, ConstScoreQuery, EmptyQuery, FuzzyTermQuery, InvertedIndexRangeQuery, Occur,
    PhraseQuery, RangeQuery, TermQuery, TermSetQuery,
};
use tantivy::schema::{Field, IndexRecordOption};
use tantivy::{DocAddress, Order, ReloadPolicy, Searcher, Term};
use turnrecord_core::search::{Phrase, Query};
use turnrecord_core::{Result, StreamId, TurnId};

use super::engine::{self, failure, reading_segments};
use super::manifest::Manifest;
use super::schema::{ID, TAGS, TEXT, TIME, Tag, id_key};
use super::segment_directory::SegmentDirectory;

/// A prefix of more words than this still finds them all, but does not rank among them.
const MAX_RANKED_COMPLETIONS: usize = 128;

/// The index is asked for only this many words of a phrase, since it reads positions for each.
const MAX_PHRASE_WORDS: usize = 16;

type Plan = Box<dyn tantivy::query::Query>;

/// Where a piece of text stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location<'s> {
    pub stream: &'s StreamId,
    pub offset: u64,
    pub part: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rank {
    Relevance,
    NewestFirst,
}

#[derive(Default)]
pub struct Filter<'f> {
    pub kind: Option<&'f str>,
    pub from: Option<&'f str>,
    pub role: Option<&'f str>,
    pub source: Option<&'f str>,
    pub threads: Option<Vec<&'f str>>,
    /// Microseconds, inclusive and exclusive.
    pub since: Option<i64>,
    pub before: Option<i64>,
}

/// The index at one moment.
pub struct IndexReader {
    pub manifest: Manifest,
    searcher: Searcher,
    streams: HashMap<u64, StreamId>,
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

    /// The best `count` documents for `query`, and whether there may be more.
    pub fn best(
        &self,
        query: &Query,
        filter: &Filter<'_>,
        rank: Rank,
        count: usize,
    ) -> Result<(Vec<Location<'_>>, bool)> {
        reading_segments(|| self.rank(query, filter, rank, count))
    }

    fn rank(
        &self,
        query: &Query,
        filter: &Filter<'_>,
        rank: Rank,
        count: usize,
    ) -> Result<(Vec<Location<'_>>, bool)> {
        let mut plan = self.plan(query, true)?;
        let piece = Term::from_field_text(TAGS, &Tag::Piece.with(""));
        if self.searcher.doc_freq(&piece).map_err(failure)? > 0 {
            // A match may be spread over a long part's pieces. Such candidates rank last.
            let pieces =
                BooleanQuery::intersection(vec![tagged(Tag::Piece, ""), self.clue(query)?]);
            let unscored = Box::new(ConstScoreQuery::new(Box::new(pieces), 0.0));
            plan = Box::new(BooleanQuery::union(vec![plan, unscored]));
        }
        if let conditions @ [_, ..] = &filter.conditions()[..] {
            let unscored = conditions.iter().map(|condition| {
                Box::new(ConstScoreQuery::new(condition.box_clone(), 0.0)) as Plan
            });
            plan =
                Box::new(BooleanQuery::intersection([plan].into_iter().chain(unscored).collect()));
        }
        let count = count.min(self.searcher.num_docs() as usize + 1);
        let top = TopDocs::with_limit(count);
        let ranked: Vec<(i64, _)> = match rank {
            Rank::Relevance => {
                let found = self.searcher.search(&plan, &top.order_by_score()).map_err(failure)?;
                // The bits of a score, which is never negative, order as the score does.
                found
                    .into_iter()
                    .map(|(score, address)| (score.to_bits().into(), address))
                    .collect()
            }
            Rank::NewestFirst => {
                let found = self
                    .searcher
                    .search(&plan, &top.order_by_fast_field::<i64>("time", Order::Desc))
                    .map_err(failure)?;
                found
                    .into_iter()
                    .map(|(time, address)| (time.unwrap_or_default(), address))
                    .collect()
            }
        };
        let may_have_more = ranked.len() == count;
        let mut locator = Locator::new(self);
        let mut located = Vec::new();
        for (key, address) in ranked {
            located.extend(
                locator.locate(address)?.map(|location| (std::cmp::Reverse(key), location)),
            );
        }
        located.sort();
        Ok((located.into_iter().map(|(_, location)| location).collect(), may_have_more))
    }

    /// The turns that claim to be in `thread`, by stream and offset.
    pub fn in_thread(&self, thread: &str) -> Result<Vec<Location<'_>>> {
        self.all(&*tagged(Tag::Thread, thread))
    }

    /// The turns that claim an id within `ids`, and perhaps others whose ids begin alike.
    pub fn with_ids(&self, ids: &RangeInclusive<TurnId>) -> Result<Vec<Location<'_>>> {
        let [first, last] =
            [ids.start(), ids.end()].map(|id| Term::from_field_u64(ID, id_key(*id)));
        if first == last {
            return self.all(&TermQuery::new(first, IndexRecordOption::Basic));
        }
        self.all(&InvertedIndexRangeQuery::new(Bound::Included(first), Bound::Included(last)))
    }

    fn all(&self, query: &dyn tantivy::query::Query) -> Result<Vec<Location<'_>>> {
        reading_segments(|| {
            let mut locator = Locator::new(self);
            let mut locations = Vec::new();
            for address in self.searcher.search(query, &DocSetCollector).map_err(failure)? {
                locations.extend(locator.locate(address)?.filter(|location| location.part == 0));
            }
            locations.sort_unstable();
            locations.dedup();
            Ok(locations)
        })
    }

    /// Up to `limit` threads, and at least one more if there are more, that start with `prefix`.
    pub fn threads_starting_with(&self, prefix: &str, limit: usize) -> Result<Vec<String>> {
        let tags = reading_segments(|| self.completions(TAGS, &Tag::Thread.with(prefix), limit))?;
        Ok(tags.into_iter().map(|tag| tag[1..].to_owned()).collect())
    }

    #[cfg(test)]
    pub fn words_starting_with(&self, prefix: &str) -> Result<Vec<String>> {
        Ok(self.completions(TEXT, prefix, usize::MAX)?.into_iter().collect())
    }

    fn completions(&self, field: Field, prefix: &str, limit: usize) -> Result<BTreeSet<String>> {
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

    /// The index cannot tell distance, so a plan finds either a `superset` of the matches or,
    /// for use behind a NOT, a subset.
    fn plan(&self, query: &Query, superset: bool) -> Result<Plan> {
        let plans = |queries: &[Query]| {
            queries.iter().map(|query| self.plan(query, superset)).collect::<Result<Vec<_>>>()
        };
        Ok(match query {
            Query::Phrase(phrase) if !superset && phrase.words.len() > MAX_PHRASE_WORDS => {
                Box::new(EmptyQuery)
            }
            Query::Phrase(phrase) if superset || !phrase.is_prefix || phrase.words.len() == 1 => {
                self.phrase(phrase)?
            }
            Query::Near(phrases, _) if superset => Box::new(BooleanQuery::intersection(
                phrases.iter().map(|phrase| self.phrase(phrase)).collect::<Result<_>>()?,
            )),
            Query::Phrase(_) | Query::Near(..) => Box::new(EmptyQuery),
            Query::Like(text, mistakes) => {
                let fuzzy = FuzzyTermQuery::new(Term::from_field_text(TEXT, text), *mistakes, true);
                Box::new(BooleanQuery::union(vec![word(text), Box::new(fuzzy)]))
            }
            Query::All(queries) => Box::new(BooleanQuery::intersection(plans(queries)?)),
            Query::Any(queries) => Box::new(BooleanQuery::union(plans(queries)?)),
            Query::Except(wanted, unwanted) => Box::new(BooleanQuery::new(vec![
                (Occur::Must, self.plan(wanted, superset)?),
                (Occur::MustNot, self.plan(unwanted, !superset)?),
            ])),
        })
    }

    /// Single words, of which every text that matches `query` has at least one.
    fn clue(&self, query: &Query) -> Result<Plan> {
        let of_phrase = |phrase: &Phrase| match &phrase.words[..] {
            [first, _, ..] => Ok(word(first)),
            _ => self.phrase(phrase),
        };
        match query {
            Query::Phrase(phrase) => of_phrase(phrase),
            Query::Near(phrases, _) => of_phrase(&phrases[0]),
            Query::Like(..) => self.plan(query, true),
            Query::All(queries) => self.clue(&queries[0]),
            Query::Any(queries) => {
                let clues: Result<_> = queries.iter().map(|query| self.clue(query)).collect();
                Ok(Box::new(BooleanQuery::union(clues?)))
            }
            Query::Except(wanted, _) => self.clue(wanted),
        }
    }

    fn phrase(&self, phrase: &Phrase) -> Result<Plan> {
        let in_order = |words: &[String]| match words {
            [only] => word(only),
            _ => Box::new(PhraseQuery::new(
                words
                    .iter()
                    .take(MAX_PHRASE_WORDS)
                    .map(|text| Term::from_field_text(TEXT, text))
                    .collect(),
            )),
        };
        Ok(match phrase.words.split_last() {
            Some((last, [])) if phrase.is_prefix => self.prefix(last)?,
            Some((last, first)) if phrase.is_prefix => {
                Box::new(BooleanQuery::intersection(vec![in_order(first), self.prefix(last)?]))
            }
            _ => in_order(&phrase.words),
        })
    }

    fn prefix(&self, prefix: &str) -> Result<Plan> {
        let completions = self.completions(TEXT, prefix, MAX_RANKED_COMPLETIONS)?;
        if completions.len() <= MAX_RANKED_COMPLETIONS {
            return Ok(Box::new(BooleanQuery::union(
                completions.iter().map(|text| word(text)).collect(),
            )));
        }
        let [first, last] = [prefix, &format!("{prefix}{}", char::MAX)]
            .map(|text| Bound::Included(Term::from_field_text(TEXT, text)));
        Ok(Box::new(BooleanQuery::union(vec![
            word(prefix),
            Box::new(InvertedIndexRangeQuery::new(first, last)),
        ])))
    }
}

fn word(text: &str) -> Plan {
    Box::new(TermQuery::new(Term::from_field_text(TEXT, text), IndexRecordOption::WithFreqs))
}

fn tagged(tag: Tag, value: &str) -> Plan {
    Box::new(TermQuery::new(
        Term::from_field_text(TAGS, &tag.with(value)),
        IndexRecordOption::Basic,
    ))
}

impl Filter<'_> {
    fn conditions(&self) -> Vec<Plan> {
        let tags = [
            (Tag::Kind, self.kind),
            (Tag::From, self.from),
            (Tag::Role, self.role),
            (Tag::Source, self.source),
        ];
        let mut conditions: Vec<_> =
            tags.into_iter().filter_map(|(tag, value)| Some(tagged(tag, value?))).collect();
        if let Some(threads) = &self.threads {
            let terms =
                threads.iter().map(|thread| Term::from_field_text(TAGS, &Tag::Thread.with(thread)));
            conditions.push(Box::new(TermSetQuery::new(terms)));
        }
        if self.since.or(self.before).is_some() {
            let at = |time| Term::from_field_i64(TIME, time);
            let since = self.since.map(at).map_or(Bound::Unbounded, Bound::Included);
            conditions.push(Box::new(RangeQuery::new(
                since,
                self.before.map(at).map_or(Bound::Unbounded, Bound::Excluded),
            )));
        }
        conditions
    }
}

/// Reads documents' locations, opening each segment's columns once.
struct Locator<'s> {
    snapshot: &'s IndexReader,
    columns: Vec<Option<[Column<u64>; 3]>>,
}

impl<'s> Locator<'s> {
    fn new(snapshot: &'s IndexReader) -> Self {
        Self { snapshot, columns: vec![None; snapshot.searcher.segment_readers().len()] }
    }

    /// `None` for a document of a journal that has gone.
    fn locate(&mut self, address: DocAddress) -> Result<Option<Location<'s>>> {
        let columns = match &mut self.columns[address.segment_ord as usize] {
            Some(columns) => columns,
            unopened => {
                let fields =
                    self.snapshot.searcher.segment_reader(address.segment_ord).fast_fields();
                let column = |name| fields.u64(name).map_err(failure);
                unopened.insert([column("journal")?, column("offset")?, column("part")?])
            }
        };
        let [journal, offset, part] =
            columns.each_ref().map(|column| column.first(address.doc_id).unwrap_or_default());
        Ok(self.snapshot.streams.get(&journal).map(|stream| Location {
            stream,
            offset,
            part: part as usize,
        }))
    }
}
