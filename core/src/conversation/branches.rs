//! Which records of a transcript are live, where it is a tree.
//!
//! Going back to an earlier prompt starts a new branch, and the last one is live. But a tree also
//! forks where nothing was undone: each of several calls in one answer has its result as a child.

use std::collections::{HashMap, HashSet};

use super::event::{Key, Link};

/// What a record holds, as far as branches go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Holds {
    /// What the user said.
    Prompt,
    /// What the user told the harness to do.
    Command,
    /// What the model said or did.
    Answer,
    /// None of those.
    Other,
}

/// The linked records of one transcript, numbered in their order.
#[derive(Default)]
pub struct Tree {
    records: Vec<(Link, Holds)>,
    numbers: HashMap<Key, usize>,
}

impl Tree {
    /// Adds a record and gives its number, unless it only repeats an earlier one.
    pub fn add(&mut self, link: Link) -> Option<usize> {
        let earlier = self.numbers.insert(link.id, self.records.len());
        if let Some(earlier) = earlier.filter(|it| self.records[*it].0.copies == link.copies) {
            self.numbers.insert(link.id, earlier);
            return None;
        }
        self.records.push((link, Holds::Other));
        Some(self.records.len() - 1)
    }

    /// Notes what the record `number` holds.
    pub fn note(&mut self, number: usize, holds: Holds) {
        self.records[number].1 = holds;
    }

    /// A parent may have been forgotten, a compaction may name none, and Claude Code hangs some
    /// commands from the session's first line. What came before is still part of the conversation.
    fn parent(&self, number: usize) -> Option<usize> {
        let (link, holds) = &self.records[number];
        let named = link.parent.filter(|_| *holds != Holds::Command);
        let named = named.and_then(|id| self.numbers.get(&id));
        named.copied().or(number.checked_sub(1))
    }

    /// For each record, whether it was undone.
    pub fn undone(&self) -> Vec<bool> {
        self.apart_from(self.records.iter().rposition(|(_, holds)| *holds != Holds::Other))
    }

    /// For each record, whether it is off the last branch that goes through the record `through`.
    pub fn off_branch_of(&self, through: usize) -> Vec<bool> {
        let (mut follows, mut end) = (vec![false; self.records.len()], through);
        follows[through] = true;
        for number in through + 1..self.records.len() {
            follows[number] = self.parent(number).is_some_and(|parent| follows[parent]);
            if follows[number] && self.records[number].1 != Holds::Other {
                end = number;
            }
        }
        self.apart_from(Some(end))
    }

    /// For each record, whether it is off the branch that has this `end`.
    fn apart_from(&self, end: Option<usize>) -> Vec<bool> {
        let mut is_on_trunk = vec![false; self.records.len()];
        let mut answers = HashSet::new();
        let mut next = end;
        let mut earliest = usize::MAX;
        while let Some(number) = next {
            is_on_trunk[number] = true;
            earliest = earliest.min(number);
            answers.extend(self.records[number].0.answer);
            next = match self.parent(number) {
                // Links that run in a circle say nothing of what came before it.
                Some(parent) if is_on_trunk[parent] => earliest.checked_sub(1),
                Some(parent) => Some(parent),
                None => None,
            };
        }
        let mut undone = vec![false; self.records.len()];
        for (number, (link, holds)) in self.records.iter().enumerate() {
            let is_own_exchange = match holds {
                Holds::Prompt => true,
                Holds::Answer => !link.answer.is_some_and(|answer| answers.contains(&answer)),
                Holds::Command | Holds::Other => false,
            };
            let follows_undone = self.parent(number).is_some_and(|parent| undone[parent]);
            undone[number] = !is_on_trunk[number] && (is_own_exchange || follows_undone);
        }
        undone
    }
}
