//! The indexed words that are like one which is not indexed.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use levenshtein_automata::{DFA, Distance, LevenshteinAutomatonBuilder, SINK_STATE};
use memchr::memmem;
use tantivy::termdict::TermDictionary;
use tantivy_fst::Automaton;
use turnrecord_core::Result;
use turnrecord_core::search::Vocabulary;

use super::engine::{failure, reading_segments};
use super::reader::IndexReader;
use super::schema::TEXT;
use crate::parallel::parallel_map;

/// Accepts the words within some mistakes of one.
struct Near<'d>(&'d DFA);

impl Automaton for Near<'_> {
    type State = u32;

    fn start(&self) -> u32 {
        self.0.initial_state()
    }

    fn is_match(&self, state: &u32) -> bool {
        matches!(self.0.distance(*state), Distance::Exact(_))
    }

    fn can_match(&self, state: &u32) -> bool {
        *state != SINK_STATE
    }

    fn accept(&self, state: &u32, byte: u8) -> u32 {
        self.0.transition(*state, byte)
    }
}

/// Accepts the words that have no digit, or all of them.
///
/// Hashes and ids are most of a record's words. Passing them over makes a look at all the rest quick.
struct Lettered {
    takes_digits: bool,
}

impl Automaton for Lettered {
    type State = bool;

    fn start(&self) -> bool {
        true
    }

    fn is_match(&self, state: &bool) -> bool {
        *state
    }

    fn can_match(&self, state: &bool) -> bool {
        *state
    }

    fn accept(&self, state: &bool, byte: u8) -> bool {
        *state && (self.takes_digits || !byte.is_ascii_digit())
    }
}

impl IndexReader {
    /// What `find` gives for the dictionary of each segment, each word once.
    fn words(
        &self,
        find: impl Fn(&TermDictionary) -> std::io::Result<Vec<Vec<u8>>> + Sync,
    ) -> Result<Vec<String>> {
        let found = parallel_map(self.searcher.segment_readers(), |segment| {
            reading_segments(|| {
                find(segment.inverted_index(TEXT).map_err(failure)?.terms()).map_err(failure)
            })
        });
        let words: BTreeSet<_> =
            found.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        Ok(words.iter().map(|word| String::from_utf8_lossy(word).into_owned()).collect())
    }
}

impl Vocabulary for IndexReader {
    fn near(&self, word: &str, mistakes: u8) -> Result<Vec<String>> {
        static ONE: LazyLock<LevenshteinAutomatonBuilder> =
            LazyLock::new(|| LevenshteinAutomatonBuilder::new(1, true));
        static TWO: LazyLock<LevenshteinAutomatonBuilder> =
            LazyLock::new(|| LevenshteinAutomatonBuilder::new(2, true));
        let automaton = if mistakes < 2 { &ONE } else { &TWO }.build_dfa(word);
        self.words(|dictionary| {
            let (mut stream, mut words) =
                (dictionary.search(Near(&automaton)).into_stream()?, Vec::new());
            while stream.advance() {
                words.push(stream.key().to_vec());
            }
            Ok(words)
        })
    }

    fn starting_with(&self, word: &str, limit: usize) -> Result<Vec<String>> {
        Ok(reading_segments(|| self.completions(TEXT, word, limit))?.into_iter().collect())
    }

    fn containing(&self, word: &str) -> Result<Vec<String>> {
        let finder = memmem::Finder::new(word);
        let takes_digits = word.contains(|c: char| c.is_ascii_digit());
        self.words(|dictionary| {
            let (mut stream, mut words) =
                (dictionary.search(Lettered { takes_digits }).into_stream()?, Vec::new());
            while stream.advance() {
                words.extend(finder.find(stream.key()).map(|_| stream.key().to_vec()));
            }
            Ok(words)
        })
    }
}
