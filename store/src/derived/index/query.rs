//! Asks the index where to look for words. Its answers are candidates: core decides what matches.

use std::ops::Bound;

use tantivy::collector::TopDocs;
use tantivy::query::{
    BooleanQuery, ConstScoreQuery, EmptyQuery, InvertedIndexRangeQuery, Occur, PhraseQuery,
    TermQuery,
};
use tantivy::schema::IndexRecordOption;
use tantivy::{Order, Term};
use turnrecord_core::Result;
use turnrecord_core::search::{Phrase, Query};

use super::engine::{failure, reading_segments};
use super::filter::{Filter, Plan, tagged};
use super::reader::{IndexReader, Location, Locator};
use super::schema::{TAGS, TEXT, Tag};
use crate::choices::{Choices, INSTRUCTIONS};

/// A prefix of more words than this still finds them all, but does not rank among them.
const MAX_RANKED_COMPLETIONS: usize = 128;

/// The index is asked for only this many words of a phrase, since it reads positions for each.
pub const MAX_PHRASE_WORDS: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rank {
    Relevance,
    NewestFirst,
}

impl IndexReader {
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
        if let Some(condition) = filter.condition(&self.manifest) {
            let unscored = Box::new(ConstScoreQuery::new(condition, 0.0));
            plan = Box::new(BooleanQuery::intersection(vec![plan, unscored]));
        }
        let instructions = Term::from_field_text(TAGS, &Tag::Role.with(INSTRUCTIONS));
        if !Choices::admit_role(filter.roles, INSTRUCTIONS)
            && self.searcher.doc_freq(&instructions).map_err(failure)? > 0
        {
            let unwanted = (Occur::MustNot, tagged(Tag::Role, INSTRUCTIONS));
            plan = Box::new(BooleanQuery::new(vec![(Occur::Must, plan), unwanted]));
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

    /// The index cannot tell distance, so a plan finds either a `superset` of the matches or,
    /// for use behind a NOT, a subset.
    pub(super) fn plan(&self, query: &Query, superset: bool) -> Result<Plan> {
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
