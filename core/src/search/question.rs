//! What `find` makes of a plain question: the terms to look for, and what must hold of them.

use super::english::{forms_of, is_stop_word};
use super::query::{Phrase, Query, check_length, phrase};
use super::term::{Likeness, Term, exactly};
use super::words::{Words, is_unspaced};
use crate::Result;

/// A pasted page of text is cut to this many terms.
pub const MAX_TERMS: usize = 64;
/// What each part of a compound counts, beside the whole.
const PART_WEIGHT: f32 = 0.3;

/// What a session must hold, in terms of the question's terms.
#[derive(Clone, Debug)]
enum Condition {
    Has(usize),
    All(Vec<Condition>),
    Any(Vec<Condition>),
    Except(Box<Condition>, Box<Condition>),
}

/// A question in plain words. Any of them may match, but quotes and operators are strict.
#[derive(Clone, Debug)]
pub struct Question {
    /// What it looks for. With none, it asks for everything.
    pub terms: Vec<Term>,
    /// How many words it has, stop words included.
    pub length: usize,
    condition: Condition,
}

impl Question {
    /// Reads `text`. Only one that is longer than 8 KiB, or has too many strict terms, is an error.
    pub fn parse(text: &str) -> Result<Self> {
        check_length(text)?;
        let mut question =
            Self { terms: Vec::new(), length: 0, condition: Condition::All(Vec::new()) };
        if let Some(query) = Query::with_operators(text) {
            question.condition = question.add_strict(&query, 1.0)?;
            return Ok(question);
        }
        // Every second piece stood in quotes, unless one is left open.
        let is_quoted =
            |number: usize| number % 2 == 1 && text.matches('"').count().is_multiple_of(2);
        let mut required = Vec::new();
        for (_, piece) in text.split('"').enumerate().filter(|(number, _)| is_quoted(*number)) {
            if let Some(phrase) = phrase(piece, false) {
                required.push(question.add_strict(&Query::Phrase(phrase), 1.0)?);
            }
        }
        question.condition = Condition::All(required);
        let says_something = Words::new(text).any(|(word, _)| !is_stop_word(&word));
        for (_, piece) in text.split('"').enumerate().filter(|(number, _)| !is_quoted(*number)) {
            piece.split_whitespace().for_each(|token| question.add_token(token, says_something));
        }
        Ok(question)
    }

    /// Adds a term unless there is one like it, and gives its number if there is room.
    fn add(&mut self, term: Term) -> Option<usize> {
        let same = |known: &Term| {
            known.forms.contains(&term.forms[0]) && term.forms.contains(&known.forms[0])
        };
        if let Some(number) = self.terms.iter().position(same) {
            if term.weight > self.terms[number].weight {
                self.terms[number] = term;
            }
            return Some(number);
        }
        (self.terms.len() < MAX_TERMS).then(|| {
            self.terms.push(term);
            self.terms.len() - 1
        })
    }

    fn term(&self, label: &str, forms: Vec<Query>) -> Term {
        let (label, position) = (label.to_owned(), self.length);
        Term {
            label,
            typed_forms: forms.len(),
            forms,
            weight: 1.0,
            whole: None,
            position,
            likeness: Likeness::Same,
            word: None,
        }
    }

    fn word_term(&self, label: &str, word: &str) -> Term {
        let forms = forms_of(word).into_iter().map(|form| exactly(&[form])).collect();
        Term { word: Some(word.to_owned()), ..self.term(label, forms) }
    }

    fn add_strict(&mut self, query: &Query, weight: f32) -> Result<Condition> {
        let mut each = |queries: &[Query]| {
            queries.iter().map(|it| self.add_strict(it, weight)).collect::<Result<_>>()
        };
        let phrases = match query {
            Query::All(queries) => return Ok(Condition::All(each(queries)?)),
            Query::Any(queries) => return Ok(Condition::Any(each(queries)?)),
            Query::Except(wanted, unwanted) => {
                let wanted = self.add_strict(wanted, weight)?;
                return Ok(Condition::Except(
                    wanted.into(),
                    self.add_strict(unwanted, 0.0)?.into(),
                ));
            }
            Query::Phrase(phrase) => std::slice::from_ref(phrase),
            Query::Near(phrases, _) => phrases,
        };
        let words =
            Vec::from_iter(phrases.iter().flat_map(|phrase| &phrase.words).map(String::as_str));
        let number = self.add(Term { weight, ..self.term(&words.join(" "), vec![query.clone()]) });
        self.length += words.len();
        let too_many = || {
            crate::error!(
                TooLarge,
                "the question has over {MAX_TERMS} terms in quotes or operators"
            )
        };
        number.map(Condition::Has).ok_or_else(too_many)
    }

    /// Adds what stood between two spaces: a word, a compound such as `src/main.rs`, or a stretch
    /// of a script that puts no space between its words.
    fn add_token(&mut self, token: &str, drops_stop_words: bool) {
        let (words, places): (Vec<_>, Vec<_>) = Words::new(token).unzip();
        let label_of = |first: usize, last: usize| &token[places[first].start..places[last].end];
        let is_kept = |word: &String| !(drops_stop_words && is_stop_word(word));
        let is_character = |word: &String| word.starts_with(is_unspaced);
        let kept = Vec::from_iter((0..words.len()).filter(|at| is_kept(&words[*at])));
        let start = self.length;
        let mut whole = None;
        if token.ends_with('*') && !words.is_empty() {
            let prefix = Query::Phrase(Phrase { words: words.clone(), is_prefix: true });
            self.add(self.term(token, vec![prefix]));
            self.length += words.len();
            return;
        }
        let is_contraction = kept.len() == 1 && token.contains(['\'', '’']);
        if words.len() > 1 && !kept.is_empty() && !is_contraction && !words.iter().any(is_character)
        {
            let forms = vec![exactly(&words), exactly(&[words.concat()])];
            whole = self.add(self.term(label_of(0, words.len() - 1), forms));
        }
        for at in kept {
            self.length = start + at;
            let term = match &words[at..] {
                // Most words of such a script have two characters.
                [first, second, ..] if is_character(first) && is_character(second) => {
                    self.term(label_of(at, at + 1), vec![exactly(&words[at..at + 2])])
                }
                [last, ..] if is_character(last) && at > 0 && is_character(&words[at - 1]) => {
                    continue;
                }
                _ => self.word_term(label_of(at, at), &words[at]),
            };
            self.add(Term {
                whole,
                weight: if whole.is_some() { PART_WEIGHT } else { 1.0 },
                ..term
            });
        }
        self.length = start + words.len();
    }

    /// A bit for each term that [is typed](Term::is_typed).
    pub(super) fn typed_terms(&self) -> u64 {
        let typed = self.terms.iter().enumerate().filter(|(_, term)| term.is_typed());
        typed.map(|(number, _)| 1 << number).sum()
    }

    /// For each term, those of `senders` that have its word in their name.
    pub fn senders_by_term<'s>(&self, senders: &'s [String]) -> Vec<Vec<&'s str>> {
        let mut named = vec![Vec::new(); self.terms.len()];
        for sender in senders {
            for (word, _) in Words::new(sender) {
                let term = self.terms.iter().position(|term| term.word.as_ref() == Some(&word));
                term.into_iter().for_each(|term| named[term].push(sender.as_str()));
            }
        }
        named
    }

    /// Whether it has quotes or operators, which then say what is a match.
    pub fn is_strict(&self) -> bool {
        !matches!(&self.condition, Condition::All(all) if all.is_empty())
    }

    /// Whether a session that `has` some terms and lacks others meets the quotes and operators.
    pub(super) fn admits(&self, has: impl Fn(usize) -> bool) -> bool {
        self.condition.holds(&has)
    }

    /// The query that marks the terms in a text. `is_indexed` spares it the forms that none has.
    pub fn to_query(&self, is_indexed: impl Fn(&Query) -> bool) -> Query {
        let wanted = self.terms.iter().filter(|term| term.weight > 0.0);
        Query::Any(
            wanted.flat_map(|term| &term.forms).filter(|form| is_indexed(form)).cloned().collect(),
        )
    }
}

impl Condition {
    fn holds(&self, has: &impl Fn(usize) -> bool) -> bool {
        match self {
            Self::Has(term) => has(*term),
            Self::All(all) => all.iter().all(|one| one.holds(has)),
            Self::Any(any) => any.iter().any(|one| one.holds(has)),
            Self::Except(wanted, unwanted) => wanted.holds(has) && !unwanted.holds(has),
        }
    }
}
