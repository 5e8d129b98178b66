//! The query language: words, `"phrases"`, `AND`, `OR`, `NOT`, parentheses, `prefix*` and
//! `NEAR(a b, n)`. What does not parse is searched as literal text.

use std::iter::Peekable;
use std::vec;

use super::Words;
use crate::{Result, bail};

const MAX_QUERY_BYTES: usize = 8 << 10;
const MAX_NESTING: usize = 32;
const DEFAULT_NEAR_DISTANCE: usize = 10;

/// Words that follow one another. Never empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Phrase {
    pub words: Vec<String>,
    /// The last word need only begin a word of the text.
    pub is_prefix: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Query {
    Phrase(Phrase),
    /// Phrases with at most this many words between the first and the last, in any order.
    Near(Vec<Phrase>, usize),
    /// A word within this many typing mistakes.
    Like(String, u8),
    All(Vec<Query>),
    /// With no alternatives, nothing matches.
    Any(Vec<Query>),
    /// The first, where the second does not match.
    Except(Box<Query>, Box<Query>),
}

impl Query {
    pub fn parse(text: &str) -> Result<Self> {
        if text.len() > MAX_QUERY_BYTES {
            bail!(TooLarge, "the query is past the limit of {MAX_QUERY_BYTES} bytes");
        }
        let structured = || {
            let mut parser = Parser { tokens: tokens(text)?.into_iter().peekable(), nesting: 0 };
            parser.alternatives().filter(|_| parser.tokens.next().is_none())
        };
        let literal = || {
            all(text
                .split_whitespace()
                .filter_map(|piece| phrase(piece, false))
                .map(Self::Phrase)
                .collect())
        };
        Ok(structured().or_else(literal).unwrap_or(Self::Any(Vec::new())))
    }

    /// The query for the closest matches: any of the words, give or take a typing mistake.
    #[must_use]
    pub fn loosened(&self) -> Self {
        let like = |word: &String| {
            let mistakes = match word.chars().count() {
                ..4 => 0,
                4..8 => 1,
                _ => 2,
            };
            Self::Like(word.clone(), mistakes)
        };
        match self {
            Self::Phrase(phrase) => Self::Any(phrase.words.iter().map(like).collect()),
            Self::Near(phrases, _) => {
                Self::Any(phrases.iter().flat_map(|phrase| &phrase.words).map(like).collect())
            }
            Self::All(queries) | Self::Any(queries) => {
                Self::Any(queries.iter().map(Self::loosened).collect())
            }
            Self::Except(wanted, unwanted) => {
                Self::Except(wanted.loosened().into(), unwanted.clone())
            }
            Self::Like(..) => self.clone(),
        }
    }
}

fn phrase(text: &str, is_prefix: bool) -> Option<Phrase> {
    let words: Vec<_> = Words::new(text).map(|(word, _)| word).collect();
    (!words.is_empty()).then_some(Phrase { words, is_prefix })
}

fn all(mut queries: Vec<Query>) -> Option<Query> {
    if queries.len() > 1 { Some(Query::All(queries)) } else { queries.pop() }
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
    let phrases: Vec<_> = tokens(phrases)?.into_iter().map(as_phrase).collect::<Option<_>>()?;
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
        if queries.len() > 1 { Some(Query::Any(queries)) } else { queries.pop() }
    }

    fn conjunction(&mut self) -> Option<Query> {
        let (mut wanted, mut unwanted) = (vec![self.sequence()?], Vec::new());
        loop {
            match (self.take(&Token::And), self.take(&Token::Not)) {
                (_, true) => unwanted.push(self.sequence()?),
                (true, false) => wanted.push(self.sequence()?),
                (false, false) if unwanted.is_empty() => return all(wanted),
                (false, false) => {
                    return Some(Query::Except(all(wanted)?.into(), Query::Any(unwanted).into()));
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
