//! How a rule that matches one transcript comes to cover others.

use std::collections::{BTreeSet, HashMap};
use std::fmt;

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

/// Stands for a rule, a session or a file, so that what is remembered of them holds no text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key(u64);

impl Key {
    /// The key of a name.
    pub fn of(name: impl AsRef<[u8]>) -> Self {
        let hash = Sha256::digest(name.as_ref());
        Self(u64::from_le_bytes(std::array::from_fn(|at| hash[at])))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

/// The rules that match something, each by its key.
pub type Matches = BTreeSet<Key>;

/// What ignoring needs to know of one transcript.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Findings {
    /// The rules that match the transcript itself.
    pub rules: Matches,
    /// The names of its session, and the openings that it has as its own.
    pub threads: BTreeSet<Key>,
    /// The sessions that started it, or that it continues.
    pub parents: BTreeSet<Key>,
}

impl Findings {
    /// Adds what else was found of the same transcript.
    pub fn extend(&mut self, more: &Self) {
        self.rules.extend(&more.rules);
        self.threads.extend(&more.threads);
        self.parents.extend(&more.parents);
    }

    /// Whether a rule that covers a transcript with one of `threads` covers this one too.
    pub fn is_heir_of_any(&self, threads: &BTreeSet<Key>) -> bool {
        self.inherits_from().any(|thread| threads.contains(thread))
    }

    fn inherits_from(&self) -> impl Iterator<Item = &Key> {
        self.threads.iter().chain(&self.parents)
    }
}

/// For each transcript, the rules that cover it: those that match it, another file of its session,
/// or a session that it came from, however far back.
pub fn covering_rules(transcripts: &[&Findings]) -> Vec<Matches> {
    let mut heirs = HashMap::<Key, Vec<usize>>::new();
    let mut pending = Vec::new();
    for (position, findings) in transcripts.iter().enumerate() {
        for thread in findings.inherits_from() {
            heirs.entry(*thread).or_default().push(position);
        }
        pending.extend(findings.rules.iter().map(|rule| (position, *rule)));
    }
    let (mut covering, mut passed_on) = (vec![Matches::new(); transcripts.len()], BTreeSet::new());
    while let Some((position, rule)) = pending.pop() {
        covering[position].insert(rule);
        for thread in &transcripts[position].threads {
            if passed_on.insert((*thread, rule)) {
                pending.extend(heirs[thread].iter().map(|heir| (*heir, rule)));
            }
        }
    }
    covering
}
