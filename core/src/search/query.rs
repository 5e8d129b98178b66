//! The query language: words, `"phrases"`, `AND`, `OR`, `NOT`, parentheses, `prefix*` and
//! `NEAR(a b, n)`. What does not parse is searched as literal text.

use std::collections::BTreeSet;
use std::iter::Peekable;
use std::vec;

use super::Words;
use crate::{Result, bail};

const MAX_QUERY_BYTES: usize = 8 << 10;
const MAX_NESTING: usize = 32;
const DEFAULT_NEAR_DISTANCE: usize = 10;

/// Words that follow one another. Never empty.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Phrase {
    /// The words, folded as [`Words`] folds them.
    pub words: Vec<String>,
    /// The last word need only begin a word of the text.
    pub is_prefix: bool,
}

/// What a text must hold to match.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Query {
    /// One word, or several in a row.
    Phrase(Phrase),
    /// Phrases with at most this many words between the first and the last, in any order.
    Near(Vec<Phrase>, usize),
    /// Every one of these.
    All(Vec<Query>),
    /// At least one of these. With no alternatives, nothing matches.
    Any(Vec<Query>),
    /// The first, where the second does not match.
    Except(Box<Query>, Box<Query>),
}

impl Query {
    /// Reads a query as typed. Only one that is longer than 8 KiB is an error.
    ///
    /// No group of the result holds a member twice, so a repeat costs nothing in the index either.
    pub fn parse(text: &str) -> Result<Self> {
        check_length(text)?;
        let literal = || {
            all(text
                .split_whitespace()
                .filter_map(|piece| phrase(piece, false))
                .map(Self::Phrase)
                .collect())
        };
        Ok(tokens(text).and_then(structured).or_else(literal).unwrap_or(Self::Any(Vec::new())))
    }

    /// The query, if `text` parses and has an operator.
    pub(super) fn with_operators(text: &str) -> Option<Self> {
        let is_operator =
            |token: &Token| matches!(token, Token::And | Token::Or | Token::Not | Token::Near(..));
        tokens(text).filter(|tokens| tokens.iter().any(is_operator)).and_then(structured)
    }
}

pub(super) fn check_length(text: &str) -> Result<()> {
    if text.len() > MAX_QUERY_BYTES {
        bail!(TooLarge, "the query is past the limit of {MAX_QUERY_BYTES} bytes");
    }
    Ok(())
}

fn structured(tokens: Vec<Token>) -> Option<Query> {
    let mut parser = Parser { tokens: tokens.into_iter().peekable(), nesting: 0 };
    parser.alternatives().filter(|_| parser.tokens.next().is_none())
}

pub(super) fn phrase(text: &str, is_prefix: bool) -> Option<Phrase> {
    let words: Vec<_> = Words::new(text).map(|(word, _)| word).collect();
    (!words.is_empty()).then_some(Phrase { words, is_prefix })
}

/// The query for all of `queries`, if there are any.
fn all(queries: Vec<Query>) -> Option<Query> {
    let mut members = Vec::new();
    for query in queries {
        match query {
            Query::All(inner) => members.extend(inner),
            other => members.push(other),
        }
    }
    drop_repeats(&mut members);
    if members.len() > 1 { Some(Query::All(members)) } else { members.pop() }
}

/// The query for any of `queries`.
fn any(queries: Vec<Query>) -> Query {
    let mut members = Vec::new();
    for query in queries {
        match query {
            Query::Any(inner) => members.extend(inner),
            other => members.push(other),
        }
    }
    drop_repeats(&mut members);
    if members.len() == 1 { members.remove(0) } else { Query::Any(members) }
}

fn drop_repeats(queries: &mut Vec<Query>) {
    let mut seen = BTreeSet::new();
    queries.retain(|query| seen.insert(sorted(query)));
}

/// `query` with each group in a fixed order, so that `a b` equals `b a`.
fn sorted(query: &Query) -> Query {
    fn in_order<T: Ord>(members: impl Iterator<Item = T>) -> Vec<T> {
        let mut members: Vec<_> = members.collect();
        members.sort_unstable();
        members
    }
    match query {
        Query::Phrase(_) => query.clone(),
        Query::Near(phrases, distance) => Query::Near(in_order(phrases.iter().cloned()), *distance),
        Query::All(queries) => Query::All(in_order(queries.iter().map(sorted))),
        Query::Any(queries) => Query::Any(in_order(queries.iter().map(sorted))),
        Query::Except(wanted, unwanted) => {
            Query::Except(sorted(wanted).into(), sorted(unwanted).into())
        }
    }
}

#[derive(PartialEq)]
enum Token {
    Phrase(Phrase),
    Near(Vec<Phrase>, usize),
    And,
    Or,
    Not,
    Open,
    Close,
}

fn tokens(text: &str) -> Option<Vec<Token>> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let bare_end =
            rest.find(|c: char| c.is_whitespace() || "\"()".contains(c)).unwrap_or(rest.len());
        let (bare, after_bare) = rest.split_at(bare_end);
        let (token, after) = match (first, bare) {
            ('(', _) => (Some(Token::Open), &rest[1..]),
            (')', _) => (Some(Token::Close), &rest[1..]),
            ('"', _) => {
                let (quoted, after) = rest[1..].split_once('"')?;
                (phrase(quoted, after.starts_with('*')).map(Token::Phrase), after)
            }
            (_, "AND") => (Some(Token::And), after_bare),
            (_, "OR") => (Some(Token::Or), after_bare),
            (_, "NOT") => (Some(Token::Not), after_bare),
            (_, "NEAR") if after_bare.trim_start().starts_with('(') => {
                let (inside, after) = after_bare.trim_start()[1..].split_once(')')?;
                (Some(near(inside)?), after)
            }
            // `print(x)` is code, not a group.
            _ if after_bare.starts_with('(') => return None,
            _ => (phrase(bare, bare.ends_with('*')).map(Token::Phrase), after_bare),
        };
        tokens.extend(token);
        rest = after.trim_start();
    }
    Some(tokens)
}

fn near(inside: &str) -> Option<Token> {
    let with_distance =
        inside.rsplit_once(',').and_then(|(phrases, n)| Some((phrases, n.trim().parse().ok()?)));
    let (phrases, distance) = with_distance.unwrap_or((inside, DEFAULT_NEAR_DISTANCE));
    let as_phrase = |token| if let Token::Phrase(phrase) = token { Some(phrase) } else { None };
    let mut phrases: Vec<_> = tokens(phrases)?.into_iter().map(as_phrase).collect::<Option<_>>()?;
    let mut seen = BTreeSet::new();
    phrases.retain(|phrase| seen.insert(phrase.clone()));
    (!phrases.is_empty()).then_some(Token::Near(phrases, distance))
}

/// From loosest to tightest, as in SQLite's FTS5: `OR`, `AND`, `NOT`, then words side by side.
struct Parser {
    tokens: Peekable<vec::IntoIter<Token>>,
    nesting: usize,
}

impl Parser {
    fn take(&mut self, token: &Token) -> bool {
        self.tokens.next_if_eq(token).is_some()
    }

    fn alternatives(&mut self) -> Option<Query> {
        let mut queries = vec![self.conjunction()?];
        while self.take(&Token::Or) {
            queries.push(self.conjunction()?);
        }
        Some(any(queries))
    }

    fn conjunction(&mut self) -> Option<Query> {
        let (mut wanted, mut unwanted) = (vec![self.sequence()?], Vec::new());
        loop {
            match (self.take(&Token::And), self.take(&Token::Not)) {
                (_, true) => unwanted.push(self.sequence()?),
                (true, false) => wanted.push(self.sequence()?),
                (false, false) if unwanted.is_empty() => return all(wanted),
                (false, false) => {
                    return Some(Query::Except(all(wanted)?.into(), any(unwanted).into()));
                }
            }
        }
    }

    fn sequence(&mut self) -> Option<Query> {
        let mut queries = Vec::new();
        loop {
            match self
                .tokens
                .next_if(|token| matches!(token, Token::Phrase(_) | Token::Near(..) | Token::Open))
            {
                Some(Token::Phrase(phrase)) => queries.push(Query::Phrase(phrase)),
                Some(Token::Near(phrases, distance)) => {
                    queries.push(Query::Near(phrases, distance))
                }
                Some(_) if self.nesting == MAX_NESTING => return None,
                Some(_) => {
                    self.nesting += 1;
                    queries.push(self.alternatives().filter(|_| self.take(&Token::Close))?);
                    self.nesting -= 1;
                }
                None => return all(queries),
            }
        }
    }
}
