//! Conditions on a turn's fields.

use std::ops::Bound;

use tantivy::Term;
use tantivy::query::{BooleanQuery, EmptyQuery, RangeQuery, TermQuery, TermSetQuery};
use tantivy::schema::IndexRecordOption;
use turnrecord_core::conversation::{conversation_of, is_in_conversation, recipients};
use turnrecord_core::{Kind, StreamId, Turn, time};

use super::manifest::Manifest;
use super::schema::{JOURNAL, TAGS, TIME, Tag, edited};
use crate::choices::Choices;

pub type Plan = Box<dyn tantivy::query::Query>;

/// What a turn must have. Each field that is given must fit.
#[derive(Clone, Default)]
pub struct Filter<'f> {
    /// Exactly this generation.
    pub stream: Option<&'f StreamId>,
    pub kind: Option<&'f str>,
    pub from: Option<&'f str>,
    pub to: Option<&'f str>,
    pub roles: Option<&'f Choices>,
    pub sources: Option<&'f Choices>,
    pub threads: Option<Vec<&'f str>>,
    /// Only calls that change one of these files, each spelt as the call has it.
    pub edited: Option<Vec<String>>,
    /// Microseconds, inclusive and exclusive.
    pub since: Option<i64>,
    pub before: Option<i64>,
}

pub fn tagged(tag: Tag, value: &str) -> Plan {
    let term = Term::from_field_text(TAGS, &tag.with(value));
    Box::new(TermQuery::new(term, IndexRecordOption::Basic))
}

/// The mail and chat that any of `senders` wrote.
pub fn messages_from(senders: &[&str]) -> Plan {
    let any = |tag: Tag, values: &[&str]| -> Plan {
        Box::new(BooleanQuery::union(values.iter().map(|value| tagged(tag, value)).collect()))
    };
    let kinds = any(Tag::Kind, &[Kind::Mail.name(), Kind::Chat.name()]);
    Box::new(BooleanQuery::intersection(vec![any(Tag::From, senders), kinds]))
}

impl Filter<'_> {
    /// Whether it leaves anything out.
    pub fn is_narrowing(&self, manifest: &Manifest) -> bool {
        self.condition(manifest).is_some()
    }

    /// What the index is to be asked, unless every document passes.
    pub(super) fn condition(&self, manifest: &Manifest) -> Option<Plan> {
        let tags = [(Tag::Kind, self.kind), (Tag::From, self.from), (Tag::To, self.to)];
        let mut conditions: Vec<_> =
            tags.into_iter().filter_map(|(tag, value)| Some(tagged(tag, value?))).collect();
        for (tag, choices) in [(Tag::Role, self.roles), (Tag::Source, self.sources)] {
            if let Some(choices) = choices {
                let each = choices.names().map(|name| tagged(tag, name)).collect();
                conditions.push(Box::new(BooleanQuery::union(each)));
            }
        }
        if let Some(threads) = &self.threads {
            let tags = threads.iter().map(|thread| Tag::Thread.with(&conversation_of(thread)));
            conditions.push(Box::new(TermSetQuery::new(
                tags.map(|tag| Term::from_field_text(TAGS, &tag)),
            )));
        }
        if let Some(paths) = &self.edited {
            let tags = paths
                .iter()
                .map(|path| Term::from_field_text(TAGS, &Tag::Edited.with(&edited(path))));
            conditions.push(Box::new(TermSetQuery::new(tags)));
        }
        if let Some(stream) = self.stream {
            let Some(indexed) = manifest.journals.get(stream) else {
                return Some(Box::new(EmptyQuery));
            };
            let journal = Bound::Included(Term::from_field_u64(JOURNAL, indexed.number));
            conditions.push(Box::new(RangeQuery::new(journal.clone(), journal)));
        }
        if self.since.or(self.before).is_some() {
            let at = |time| Term::from_field_i64(TIME, time);
            let since = self.since.map(at).map_or(Bound::Unbounded, Bound::Included);
            let before = self.before.map(at).map_or(Bound::Unbounded, Bound::Excluded);
            conditions.push(Box::new(RangeQuery::new(since, before)));
        }
        if conditions.is_empty() {
            None
        } else {
            Some(Box::new(BooleanQuery::intersection(conditions)))
        }
    }

    /// Whether `turn`, of `stream`, passes. The index cuts a long value short, so its word alone
    /// could give one reader's turns to another. A role is that of a part, and is not looked at.
    pub fn accepts(&self, turn: &Turn<'_>, stream: &StreamId) -> bool {
        self.stream.is_none_or(|wanted| wanted == stream) && self.accepts_fields(turn)
    }

    /// As [`Self::accepts`], in whatever stream.
    pub fn accepts_fields(&self, turn: &Turn<'_>) -> bool {
        let (json, time) =
            (turn.json(), || time::instant(turn.ts()).unwrap_or_default().as_microsecond());
        self.kind.is_none_or(|kind| turn.kind().name() == kind)
            && self.from.is_none_or(|from| turn.from() == from)
            && self.to.is_none_or(|to| json["to"] == to || recipients(json).any(|name| name == to))
            && self.sources.is_none_or(|sources| sources.contains(turn.source()))
            && self.threads.as_ref().is_none_or(|threads| {
                threads.iter().any(|thread| is_in_conversation(json, &conversation_of(thread)))
            })
            && self.since.is_none_or(|since| time() >= since)
            && self.before.is_none_or(|before| time() < before)
    }
}
