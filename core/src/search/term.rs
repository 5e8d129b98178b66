//! One thing that a question looks for, and the words that may stand in for it.

use super::english::is_stop_word;
use super::query::{Phrase, Query};
use crate::Result;

/// A term stands for at most this many indexed words.
const MAX_FORMS: usize = 32;

/// Something that the question looks for.
#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    /// As it was typed.
    pub label: String,
    /// It matches where any of these do, and they count as one.
    pub forms: Vec<Query>,
    /// How many of those are as typed. The rest stand in for a word that the record lacks.
    pub typed_forms: usize,
    /// What it counts, where a word of the question counts 1.
    pub weight: f32,
    /// The term that it is a part of.
    pub whole: Option<usize>,
    /// Where it stands among the question's words.
    pub position: usize,
    /// How far it was loosened from what was typed.
    pub likeness: Likeness,
    /// The word that it could be loosened from.
    pub(super) word: Option<String>,
}

/// How an indexed word may stand for one that the record lacks. They are tried in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    /// It is that word, or has its stem.
    Same,
    /// It begins with that word, or differs by one typing mistake.
    Close,
    /// It differs by two.
    TwoMistakes,
    /// It contains that word. This comes last since it takes a look at every word.
    Contains,
}

/// The words of a record.
pub trait Vocabulary {
    /// Those within so many typing mistakes of `word`.
    fn near(&self, word: &str, mistakes: u8) -> Result<Vec<String>>;

    /// At least `limit` of those that begin with `word`, if there are as many.
    fn starting_with(&self, word: &str, limit: usize) -> Result<Vec<String>>;

    /// Those that contain `word`. They may be only those with no digit, unless it has one itself.
    fn containing(&self, word: &str) -> Result<Vec<String>>;
}

pub(super) fn exactly(words: &[String]) -> Query {
    Query::Phrase(Phrase { words: words.to_vec(), is_prefix: false })
}

impl Term {
    /// Whether it is a word or compound of the question itself.
    pub fn is_typed(&self) -> bool {
        self.whole.is_none() && self.weight > 0.0
    }

    /// Whether it has a capital other than at the start of the question.
    pub(super) fn is_name(&self) -> bool {
        self.label.chars().skip(usize::from(self.position == 0)).any(char::is_uppercase)
    }

    /// Takes in the indexed words of the next [`Likeness`] that has any. False if none is left.
    pub fn loosen(&mut self, vocabulary: &impl Vocabulary) -> Result<bool> {
        let Some(word) = &self.word else { return Ok(false) };
        let letters = word.chars().count();
        // Another digit makes another version, hash or ticket.
        let may_be_mistyped =
            |least: usize| letters >= least && !word.contains(|c: char| c.is_ascii_digit());
        loop {
            let mut words = Vec::new();
            self.likeness = match self.likeness {
                Likeness::Same => {
                    if may_be_mistyped(4) {
                        words = vocabulary.near(word, 1)?;
                    }
                    if letters >= 6 {
                        words.extend(vocabulary.starting_with(word, MAX_FORMS)?);
                    }
                    Likeness::Close
                }
                Likeness::Close if may_be_mistyped(8) => {
                    words = vocabulary.near(word, 2)?;
                    Likeness::TwoMistakes
                }
                Likeness::Close | Likeness::TwoMistakes if letters >= 6 => {
                    words = vocabulary.containing(word)?;
                    Likeness::Contains
                }
                _ => return Ok(false),
            };
            // A short word is one mistake away from many, and its first letter is seldom wrong.
            words.retain(|other| {
                !is_stop_word(other) && (letters > 5 || other.chars().next() == word.chars().next())
            });
            words.sort_by_key(|other| other.len().abs_diff(word.len()));
            let known = self.forms.len();
            for form in words.into_iter().take(MAX_FORMS).map(|word| exactly(&[word])) {
                if !self.forms.contains(&form) {
                    self.forms.push(form);
                }
            }
            if self.forms.len() > known {
                return Ok(true);
            }
        }
    }
}
