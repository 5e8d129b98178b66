//! Conversations with all that they cost, one after another, for an export that is to be added up.
//!
//! A conversation lacks what was undone and what other versions hold, and repeats what it was forked
//! from. So its counts come apart from its entries, from the same marks that `stats` counts.

use std::collections::{HashMap, HashSet};
use std::mem;

use jiff::Timestamp;
use turnrecord_core::conversation::{Conversation, Fold, Key, Mask, Tokens};
use turnrecord_core::harness::Families;
use turnrecord_core::{Kind, Problem, Result, credentials};

use super::conversation::{self, ConversationOptions};
use super::ignore::ignored_sessions;
use super::thread_list::{all_threads, is_ignored};
use super::turns::{TurnFilters, turns};
use crate::parallel::{join, parallel_map};
use crate::progress::Progress;
use crate::snapshot::{self, Overviews, add_new_subjects};
use crate::store::Store;

/// This many conversations are read at once, while as many are handed out.
const BATCH: usize = 8;
const MESSAGES_A_PAGE: usize = 4096;

/// A prompt that a person sent, or a request to the model.
#[derive(Clone, Debug)]
pub struct Charge {
    /// The conversation or the subagent that it belongs to.
    pub thread: String,
    /// The key of its entry, if it has one.
    pub key: Key,
    /// Its time.
    pub ts: Option<Timestamp>,
    /// The model that took it, or that answered it.
    pub model: Option<String>,
    /// What a request took. A prompt has none.
    pub tokens: Option<Tokens>,
}

/// A conversation, with what it and its subagents add to the accounts before it.
#[derive(Debug, Default)]
pub struct Account {
    /// The conversation.
    pub conversation: Conversation,
    /// Its prompts and requests, without those that an earlier account had.
    pub charges: Vec<Charge>,
}

/// What was not among all accounts.
#[derive(Debug, Default)]
pub struct LeftOut {
    /// How many sessions the ignore rules cover.
    pub ignored: usize,
    /// What could not be read.
    pub problems: Vec<Problem>,
}

/// What has been charged so far, by key.
#[derive(Default)]
struct Charged(HashMap<Key, Tokens>);

impl Charged {
    /// Keeps what is new. A copy that reports more than was charged is charged the difference.
    fn keep_new(&mut self, charges: &mut Vec<Charge>) {
        charges.retain_mut(|charge| {
            let reported = charge.tokens.unwrap_or_default();
            let Some(known) = self.0.get_mut(&charge.key) else {
                self.0.insert(charge.key, reported);
                return true;
            };
            let before = mem::replace(known, known.greatest(reported));
            charge.tokens = Some(Tokens {
                input: known.input - before.input,
                output: known.output - before.output,
                cache_read: known.cache_read - before.cache_read,
                cache_write: known.cache_write - before.cache_write,
            });
            *known != before
        });
    }
}

pub fn account(
    store: &Store,
    name: &str,
    options: &ConversationOptions,
    progress: &Progress,
) -> Result<Account> {
    let mut conversation = conversation::conversation(store, name, options, progress)?;
    let mut charges = snapshot::read(store, progress, |snapshot| {
        charges_of((snapshot.families()?, &Overviews::of(snapshot)?), &mut conversation)
    })?;
    Charged::default().keep_new(&mut charges);
    Ok(Account { conversation, charges })
}

pub fn each_account(
    store: &Store,
    options: &ConversationOptions,
    visit: &mut dyn FnMut(Account) -> Result<()>,
    progress: &Progress,
) -> Result<LeftOut> {
    let ignored = ignored_sessions(store, progress)?;
    let mut left_out = LeftOut { ignored: 0, problems: ignored.problems.clone() };
    // If the record changes under a snapshot, the next one goes on where that one stopped.
    let (mut done, mut charged) = (HashSet::new(), Charged::default());
    snapshot::read(store, progress, |snapshot| {
        let (families, overviews) = (snapshot.families()?, Overviews::of(snapshot)?);
        let is_ignored = |thread: &str| is_ignored(&ignored, families, thread);
        let mut threads = all_threads(snapshot, &overviews)?;
        left_out.ignored = threads.extract_if(.., |thread| is_ignored(thread)).count();
        threads.retain(|thread| !done.contains(thread));
        add_new_subjects(snapshot.all_problems()?, &mut left_out.problems);
        let read = |thread: &String| {
            let mut conversation = conversation::read(snapshot, thread, options)?;
            keep_subagents(&mut conversation, &|thread| !is_ignored(thread));
            let charges = charges_of((families, &overviews), &mut conversation)?;
            Ok(Account { conversation, charges })
        };
        let mut hand_out = |batch: Vec<Result<Account>>| {
            for account in batch {
                let mut account = account?;
                let Conversation { thread, problems, events, subagents, .. } =
                    &account.conversation;
                done.insert(thread.clone());
                add_new_subjects(problems.clone(), &mut left_out.problems);
                charged.keep_new(&mut account.charges);
                if !(events.is_empty() && subagents.is_empty() && account.charges.is_empty()) {
                    visit(account)?;
                }
            }
            Ok(())
        };
        let mut ready = Vec::new();
        for (number, batch) in threads.chunks(BATCH).enumerate() {
            // Reading a thread of messages begins a stage of its own.
            progress.begin("export", threads.len() as u64);
            progress.advance((number * BATCH) as u64)?;
            let (next, outcome) =
                join(|| parallel_map(batch, read), || hand_out(mem::take(&mut ready)));
            ready = outcome.map(|()| next)?;
        }
        hand_out(ready)
    })?;
    each_loose_message(store, options, (visit, &mut left_out.problems), progress)?;
    Ok(left_out)
}

fn keep_subagents(conversation: &mut Conversation, is_kept: &dyn Fn(&str) -> bool) {
    conversation.subagents.retain(|subagent| is_kept(&subagent.thread));
    conversation.subagents.iter_mut().for_each(|subagent| keep_subagents(subagent, is_kept));
}

/// The prompts and requests in every version of `conversation` and of its subagents.
fn charges_of(
    (families, overviews): (&Families, &Overviews<'_>),
    conversation: &mut Conversation,
) -> Result<Vec<Charge>> {
    let (mut charges, mut problems) = (Vec::new(), Vec::new());
    let is_prompted = !families.is_subagent(&conversation.thread);
    for transcript in families.transcripts(&conversation.thread) {
        for version in overviews.every(transcript, &mut problems)? {
            let counted = version.marks.count(transcript).into_iter();
            charges.extend(counted.filter(|it| is_prompted || it.tokens.is_some()).map(|it| {
                Charge {
                    thread: conversation.thread.clone(),
                    key: it.key,
                    ts: Timestamp::from_second(it.time).ok(),
                    model: it.model.map(str::to_owned),
                    tokens: it.tokens,
                }
            }));
        }
    }
    add_new_subjects(problems, &mut conversation.problems);
    for subagent in &mut conversation.subagents {
        charges.extend(charges_of((families, overviews), subagent)?);
    }
    Ok(charges)
}

/// Hands out each message that has no thread, as a conversation of its own.
fn each_loose_message(
    store: &Store,
    options: &ConversationOptions,
    (visit, problems): (&mut dyn FnMut(Account) -> Result<()>, &mut Vec<Problem>),
    progress: &Progress,
) -> Result<()> {
    let mask: Mask = if options.reveal { |text| text.into() } else { credentials::mask };
    for kind in [Kind::Mail, Kind::Chat, Kind::Note] {
        let (kind, limit) = (Some(kind.name().to_owned()), Some(MESSAGES_A_PAGE));
        let mut filters = TurnFilters { kind, limit, ..TurnFilters::default() };
        loop {
            let page = turns(store, &filters, progress)?;
            add_new_subjects(page.problems, problems);
            for turn in page.turns.iter().filter(|turn| turn.thread().is_none()) {
                let mut fold = Fold::new("", mask, false);
                fold.add_message(turn);
                visit(Account { conversation: fold.finish(Vec::new()), charges: Vec::new() })?;
            }
            filters.after = page.next;
            if filters.after.is_none() {
                break;
            }
        }
    }
    Ok(())
}
