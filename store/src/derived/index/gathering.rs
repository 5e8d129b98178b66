//! Gathers from one segment the pieces of text that hold a question's terms.

use foldhash::{HashMap, HashSet};
use tantivy::columnar::Column;
use tantivy::fieldnorm::FieldNormReader;
use tantivy::postings::{Postings as _, SegmentPostings};
use tantivy::query::EnableScoring;
use tantivy::schema::IndexRecordOption;
use tantivy::{BitSet, DocId, DocSet as _, SegmentReader, TERMINATED};
use turnrecord_core::Result;
use turnrecord_core::conversation::{Outcomes, PartKind};
use turnrecord_core::search::{Evidence, Phrase, Piece, Query, Term};

use super::engine::{failure, reading_segments};
use super::filter::{Filter, Plan, messages_from};
use super::reader::{IndexReader, Location};
use super::schema::{TEXT, unpack_part};
use crate::choices::INSTRUCTIONS;

const UNSEEN: u32 = u32::MAX;
const LEFT_OUT: u32 = u32::MAX - 1;

/// What the text of a transcript, or of a thread of messages, counts towards.
#[derive(Clone, Copy)]
pub struct Holder<'h> {
    /// The key of its session.
    pub session: u64,
    pub is_subagent: bool,
    /// What came of its calls, if it is a journal of its own.
    pub outcomes: Option<&'h Outcomes>,
}

/// The text that may be ranked.
#[derive(Default)]
pub struct Reach<'h> {
    /// The streams that are named for their session, by their numbers.
    pub journals: HashMap<u64, Holder<'h>>,
    /// For turns in other streams, by the key of their thread. `None` leaves a thread out.
    pub threads: HashMap<u64, Option<Holder<'h>>>,
    /// Whether the threads that are not listed there count, each for itself.
    pub has_other_threads: bool,
    /// Whether to leave out all that may speak of sessions beyond these.
    pub is_closed: bool,
    /// The sessions whose saved outputs may do so.
    pub with_saved_quotes: HashSet<u64>,
}

/// The pieces of one segment that have been met so far.
pub struct Gathering<'g> {
    index: &'g IndexReader,
    segment: &'g SegmentReader,
    reach: &'g Reach<'g>,
    /// The documents that pass the filter, if there is one.
    admitted: Option<BitSet>,
    counts_instructions: bool,
    is_for_edits: bool,
    columns: [Column<u64>; 4],
    lengths: FieldNormReader,
    /// The journal of the last document, which is most often that of the next.
    last_journal: (u64, Option<Holder<'g>>),
    /// For each document its number among the pieces, and the other way round.
    slots: Vec<u32>,
    documents: Vec<DocId>,
    pub evidence: Evidence,
    /// The forms of terms that were found here.
    pub forms_found: Vec<Query>,
}

impl IndexReader {
    /// One for each segment.
    pub fn gatherings<'g>(
        &'g self,
        filter: &Filter<'_>,
        reach: &'g Reach<'g>,
    ) -> Result<Vec<Gathering<'g>>> {
        let condition = filter.condition(&self.manifest);
        let begin = |segment: &'g SegmentReader| {
            let column = |name| segment.fast_fields().u64(name).map_err(failure);
            let mut gathering = Gathering {
                index: self,
                segment,
                reach,
                admitted: None,
                counts_instructions: filter.roles.is_some_and(|roles| roles.contains(INSTRUCTIONS)),
                is_for_edits: filter.edited.is_some(),
                columns: [
                    column("journal")?,
                    column("offset")?,
                    column("part")?,
                    column("thread")?,
                ],
                lengths: segment.get_fieldnorms_reader(TEXT).map_err(failure)?,
                last_journal: (0, None),
                slots: vec![UNSEEN; segment.max_doc() as usize],
                documents: Vec::new(),
                evidence: Evidence::default(),
                forms_found: Vec::new(),
            };
            if let Some(condition) = &condition {
                let mut admitted = BitSet::with_max_value(segment.max_doc());
                for document in gathering.matching(condition)? {
                    admitted.insert(document);
                }
                gathering.admitted = Some(admitted);
            }
            Ok(gathering)
        };
        reading_segments(|| self.searcher.segment_readers().iter().map(begin).collect())
    }

    /// How many pieces there are, and their mean number of words.
    pub fn pieces_and_mean_length(&self) -> Result<(u64, f32)> {
        let segments = self.searcher.segment_readers().iter();
        let words =
            segments.map(|it| Ok(it.inverted_index(TEXT).map_err(failure)?.total_num_tokens()));
        let (words, pieces) =
            (reading_segments(|| words.sum::<Result<u64>>())?, self.searcher.num_docs());
        Ok((pieces, words.max(1) as f32 / pieces.max(1) as f32))
    }
}

impl<'g> Gathering<'g> {
    fn matching(&self, plan: &Plan) -> Result<Vec<DocId>> {
        let weight = plan.weight(EnableScoring::disabled_from_searcher(&self.index.searcher));
        let mut documents = Vec::new();
        let outcome = weight
            .map_err(failure)?
            .for_each_no_score(self.segment, &mut |block| documents.extend(block));
        outcome.map(|()| documents).map_err(failure)
    }

    /// Finds the pieces that hold `term`, the question's `number`th, in place of any found before.
    /// A message holds it too if it is from one of `senders`.
    pub fn add_term(&mut self, number: usize, term: &Term, senders: &[&str]) -> Result<()> {
        reading_segments(|| {
            let mut counts = Vec::new();
            if !senders.is_empty() {
                counts
                    .extend(self.matching(&messages_from(senders))?.into_iter().map(|it| (it, 1)));
            }
            let mut as_typed = Vec::new();
            for (position, form) in term.forms.iter().enumerate() {
                if position == term.typed_forms {
                    as_typed = Vec::from_iter(counts.iter().map(|(document, _)| *document));
                    as_typed.sort_unstable();
                }
                let known = counts.len();
                self.count_form(form, &mut counts)?;
                self.forms_found.extend((counts.len() > known).then(|| form.clone()));
            }
            counts.sort_by_key(|(document, _)| *document);
            let is_loosened = term.forms.len() > term.typed_forms;
            let mut postings = Vec::with_capacity(counts.len());
            for same in counts.chunk_by(|a, b| a.0 == b.0) {
                if let Some(slot) = self.slot_of(same[0].0) {
                    let is_stand_in = is_loosened && as_typed.binary_search(&same[0].0).is_err();
                    let piece = &mut self.evidence.pieces[slot as usize];
                    piece.terms |= 1 << number;
                    piece.stand_ins |= u64::from(is_stand_in) << number;
                    postings.push((slot, same.iter().map(|(_, count)| count).sum()));
                }
            }
            self.evidence
                .postings
                .resize_with(self.evidence.postings.len().max(number + 1), Vec::new);
            self.evidence.postings[number] = postings;
            Ok(())
        })
    }

    /// Takes every piece that passes the filter, for a question that has no terms.
    pub fn add_all(&mut self) -> Result<()> {
        reading_segments(|| {
            for document in 0..self.segment.max_doc() {
                self.slot_of(document);
            }
            Ok(())
        })
    }

    fn postings(&self, word: &str, option: IndexRecordOption) -> Result<Option<SegmentPostings>> {
        let words = self.segment.inverted_index(TEXT).map_err(failure)?;
        words.read_postings(&tantivy::Term::from_field_text(TEXT, word), option).map_err(failure)
    }

    /// Adds each document that has `form`, with how often. All but a single word count as once.
    fn count_form(&self, form: &Query, counts: &mut Vec<(DocId, u32)>) -> Result<()> {
        let Some(word) = single_word(form) else {
            counts.extend(
                self.matching(&self.index.plan(form, true)?)?.into_iter().map(|it| (it, 1)),
            );
            return Ok(());
        };
        let Some(mut postings) = self.postings(word, IndexRecordOption::WithFreqs)? else {
            return Ok(());
        };
        while postings.doc() != TERMINATED {
            counts.push((postings.doc(), postings.term_freq()));
            postings.advance();
        }
        Ok(())
    }

    fn slot_of(&mut self, document: DocId) -> Option<u32> {
        if self.slots[document as usize] == UNSEEN {
            let piece = self.describe(document);
            self.slots[document as usize] = piece.map_or(LEFT_OUT, |_| self.documents.len() as u32);
            self.documents.extend(piece.map(|_| document));
            self.evidence.pieces.extend(piece);
        }
        Some(self.slots[document as usize]).filter(|slot| *slot != LEFT_OUT)
    }

    fn describe(&mut self, document: DocId) -> Option<Piece> {
        let [journals, offsets, parts, threads] = &self.columns;
        if self.admitted.as_ref().is_some_and(|admitted| !admitted.contains(document)) {
            return None;
        }
        let journal = journals.first(document)?;
        if journal != self.last_journal.0 {
            self.last_journal = (journal, self.reach.journals.get(&journal).copied());
        }
        let holder = self.last_journal.1.or_else(|| {
            let session =
                threads.first(document).filter(|_| self.index.streams.contains_key(&journal))?;
            let alone = self.reach.has_other_threads.then_some(Holder {
                session,
                is_subagent: false,
                outcomes: None,
            });
            self.reach.threads.get(&session).copied().unwrap_or(alone)
        })?;
        let (part, kind) = unpack_part(parts.first(document)?);
        let offset = || offsets.first(document).unwrap_or_default();
        let is_closed = self.reach.is_closed;
        let is_quote = || match holder.outcomes {
            Some(outcomes) => outcomes.quote_at(offset).is_some_and(|only| only || is_closed),
            None => is_closed && self.reach.with_saved_quotes.contains(&holder.session),
        };
        let has_failed = || holder.outcomes.is_some_and(|it| it.is_failed_edit(offset(), part));
        let kind = match kind {
            PartKind::Call if self.is_for_edits && has_failed() => return None,
            PartKind::Instructions if self.counts_instructions => PartKind::Injected,
            PartKind::Instructions => return None,
            PartKind::Output if is_quote() => return None,
            PartKind::Injected if is_closed => return None,
            kind => kind,
        };
        let (weight, length) = (kind.weight(holder.is_subagent), self.lengths.fieldnorm(document));
        Some(Piece { session: holder.session, kind, weight, length, terms: 0, stand_ins: 0 })
    }

    /// Where the piece `slot` stands.
    pub fn location(&self, slot: usize) -> Location<'g> {
        let [journal, offset, part, _] =
            self.columns.each_ref().map(|it| it.first(self.documents[slot]).unwrap_or_default());
        Location { stream: &self.index.streams[&journal], offset, part: unpack_part(part).0 }
    }

    /// The time of each piece, in microseconds.
    pub fn times(&self) -> Result<Vec<i64>> {
        let times = self.segment.fast_fields().i64("time").map_err(failure)?;
        Ok(self
            .documents
            .iter()
            .map(|document| times.first(*document).unwrap_or_default())
            .collect())
    }

    /// For each of the pieces `slots`, where each of the typed `terms` begins in it.
    pub fn positions(&self, terms: &[Term], slots: &[usize]) -> Result<Vec<Vec<Vec<u32>>>> {
        let mut found = vec![vec![Vec::new(); terms.len()]; slots.len()];
        let mut in_order = Vec::from_iter(0..slots.len());
        in_order.sort_by_key(|at| self.documents[slots[*at]]);
        reading_segments(|| {
            for (number, term) in
                terms.iter().enumerate().filter(|(_, term)| term.is_typed() && !slots.is_empty())
            {
                for form in term.forms.iter().filter(|form| self.forms_found.contains(form)) {
                    let Query::Phrase(Phrase { words, .. }) = form else { continue };
                    let Some(mut postings) =
                        self.postings(&words[0], IndexRecordOption::WithFreqsAndPositions)?
                    else {
                        continue;
                    };
                    for at in in_order
                        .iter()
                        .filter(|at| self.evidence.pieces[slots[**at]].terms >> number & 1 == 1)
                    {
                        let document = self.documents[slots[*at]];
                        if postings.doc() <= document && postings.seek(document) == document {
                            postings.append_positions_with_offset(0, &mut found[*at][number]);
                        }
                    }
                }
            }
            Ok(())
        })?;
        found.iter_mut().flatten().for_each(|positions| positions.sort_unstable());
        Ok(found)
    }
}

fn single_word(form: &Query) -> Option<&str> {
    match form {
        Query::Phrase(Phrase { words, is_prefix: false }) if words.len() == 1 => Some(&words[0]),
        _ => None,
    }
}

/// Whether the index may offer a piece for `form` that does not match it.
pub fn is_approximate(form: &Query) -> bool {
    match form {
        Query::Phrase(Phrase { words, is_prefix }) => {
            words.len() > if *is_prefix { 1 } else { super::query::MAX_PHRASE_WORDS }
        }
        _ => true,
    }
}
