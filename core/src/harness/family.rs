//! How sessions belong together: subagents, continuations and forks.
//!
//! A transcript keeps the thread that it was captured under. What it is to others is derived, from
//! its id and from the [`Ties`] that its lines give.

use foldhash::{HashMap, HashSet};

use super::content::Content;
use super::decode::Ties;
use super::session::Session;
use crate::conversation::Share;

/// The sessions that `session` is a part of, as `line`, the `number`th of its transcript, says.
/// A fork is no part of the session that it was copied from.
pub fn belongs_to(session: &Session, number: u64, line: &str) -> Vec<Session> {
    let ties =
        Content::of_line(session.harness, line).ties(&session.id, number).unwrap_or_default();
    let ids = [ties.parent, ties.continues].into_iter().flatten();
    ids.map(|id| Session::new(session.harness, &id)).collect()
}

/// What is known of one stream of a session.
#[derive(Clone, Copy)]
pub struct Member<'m> {
    /// Its thread.
    pub thread: &'m str,
    /// What its lines say of other sessions.
    pub ties: Option<&'m Ties>,
    /// The time of its first line.
    pub begun: Option<i64>,
    /// Whether its owner is this machine, or one that this machine trusts.
    pub is_trusted: bool,
}

/// A transcript, with its ties as threads.
#[derive(Debug, Default)]
struct Transcript {
    ties: Ties,
    begun: Option<i64>,
    is_trusted: bool,
    /// Whether it names a parent, which the record may lack.
    is_subagent: bool,
    /// The transcripts in which its conversation goes on, oldest first.
    continuations: Vec<String>,
    subagents: Vec<String>,
}

/// How the sessions of a record belong together.
#[derive(Debug, Default)]
pub struct Families(HashMap<String, Transcript>);

impl Families {
    /// Works out what each of `members` is to the others.
    pub fn new<'m>(members: impl IntoIterator<Item = Member<'m>>) -> Self {
        let (members, mut families) = (members.into_iter(), Self::default());
        families.0.reserve(members.size_hint().0);
        members.for_each(|member| families.add(member));
        let tied = families.0.iter().filter(|(_, transcript)| transcript.ties != Ties::default());
        let mut tied = Vec::from_iter(tied.map(|(thread, it)| (it.begun, thread.clone())));
        tied.sort();
        // Each tie is made only if it closes no circle, so all are taken out first.
        let claimed = Vec::from_iter(tied.into_iter().map(|(_, thread)| {
            let ties = &mut families.at(&thread).ties;
            (ties.continues.take(), ties.parent.take(), thread)
        }));
        let mut stand_ins = HashMap::default();
        for (continues, _, thread) in &claimed {
            let Some(named) = continues else { continue };
            // Without the first transcript, the oldest that is left stands for the conversation.
            let first = if families.0.contains_key(named) {
                named
            } else {
                stand_ins.entry(named).or_insert(thread)
            };
            families.join(first, thread);
        }
        for (_, parent, thread) in &claimed {
            if let Some(parent) = parent {
                families.adopt(stand_ins.get(parent).unwrap_or(&parent), thread);
            }
        }
        families
    }

    fn at(&mut self, thread: &str) -> &mut Transcript {
        self.0.get_mut(thread).expect("only threads that were added are asked for")
    }

    fn add(&mut self, member: Member<'_>) {
        let Some(session) = Session::from_thread(member.thread) else { return };
        let known = self.0.entry(session.thread.clone()).or_default();
        if known.is_trusted && !member.is_trusted {
            return;
        }
        let thread_of = |id: &String| Session::new(session.harness, id).thread;
        if let Some(ties) = member.ties {
            known.ties = Ties {
                parent: ties.parent.as_ref().map(thread_of),
                continues: ties.continues.as_ref().map(thread_of),
                forked_from: ties.forked_from.as_ref().map(thread_of),
                base: ties.base.as_ref().map(|(id, lines)| (thread_of(id), *lines)),
            };
        }
        if let Some(parent) = session.parent() {
            known.ties.parent = Some(parent.thread);
        }
        known.is_subagent = known.ties.parent.is_some();
        (known.begun, known.is_trusted) = (member.begun, member.is_trusted);
    }

    /// Makes `thread` a transcript in which `first` goes on. Both must have been added. An owner that
    /// is not trusted never displaces what a trusted one has.
    pub fn join(&mut self, first: &str, thread: &str) {
        let first = self.conversation_of(first).to_owned();
        let (ours, theirs) = (&self.0[thread], &self.0[&first]);
        if first != thread
            && ours.continuations.is_empty()
            && ours.ties.continues.is_none()
            && (ours.is_trusted || !theirs.is_trusted)
        {
            let begun = |it: &str| self.0[it].begun;
            let place = theirs.continuations.partition_point(|it| begun(it) <= begun(thread));
            self.at(&first).continuations.insert(place, thread.to_owned());
            self.at(thread).ties.continues = Some(first);
        }
    }

    /// Makes `thread` a subagent of `parent`, if both are there and it is nobody's yet.
    pub fn adopt(&mut self, parent: &str, thread: &str) {
        const DEEPEST: usize = 32;
        let parent = self.conversation_of(parent).to_owned();
        let ancestors = Vec::from_iter(std::iter::successors(Some(&*parent), |it| self.parent(it)));
        let is_free = self
            .0
            .get(thread)
            .is_some_and(|it| it.ties.continues.is_none() && it.ties.parent.is_none());
        let stays_shallow = ancestors.len() < DEEPEST && self.depth_below(thread) < DEEPEST;
        if is_free && self.0.contains_key(&parent) && !ancestors.contains(&thread) && stays_shallow
        {
            self.at(&parent).subagents.push(thread.to_owned());
            self.at(thread).ties.parent = Some(parent);
        }
    }

    fn depth_below(&self, thread: &str) -> usize {
        self.subagents(thread).iter().map(|it| 1 + self.depth_below(it)).max().unwrap_or(0)
    }

    /// Whether the record has a transcript of `thread`.
    pub fn has(&self, thread: &str) -> bool {
        self.0.contains_key(thread)
    }

    /// The thread whose conversation goes on in `thread`, which for most is `thread` itself.
    pub fn conversation_of<'t>(&'t self, thread: &'t str) -> &'t str {
        self.0.get(thread).and_then(|it| it.ties.continues.as_deref()).unwrap_or(thread)
    }

    /// The transcripts of the conversation that `thread` is part of, oldest first. The last is live.
    pub fn transcripts<'t>(&'t self, thread: &'t str) -> Vec<&'t str> {
        let first = self.conversation_of(thread);
        let later = self.0.get(first).into_iter().flat_map(|it| &it.continuations);
        [first].into_iter().chain(later.map(String::as_str)).collect()
    }

    /// The session that started `thread` as its subagent, if the record has that.
    pub fn parent(&self, thread: &str) -> Option<&str> {
        self.0.get(self.conversation_of(thread))?.ties.parent.as_deref()
    }

    /// Whether another session started `thread`, even one that the record lacks.
    pub fn is_subagent(&self, thread: &str) -> bool {
        let known = self.0.get(self.conversation_of(thread));
        known.is_some_and(|it| it.is_subagent || it.ties.parent.is_some())
    }

    /// The session that a person began, and that `thread` is part of or works for.
    pub fn top<'t>(&'t self, thread: &'t str) -> &'t str {
        let own = self.conversation_of(thread);
        self.parent(own).map_or(own, |parent| self.top(parent))
    }

    /// The sessions that `thread` started, oldest first.
    pub fn subagents(&self, thread: &str) -> &[String] {
        self.0.get(self.conversation_of(thread)).map_or(&[], |it| &it.subagents)
    }

    /// The session that `thread` was forked from, where its lines say so.
    pub fn forked_from(&self, thread: &str) -> Option<&str> {
        self.0.get(self.conversation_of(thread))?.ties.forked_from.as_deref()
    }

    /// The transcript that holds the earlier history of `thread`, and how many of its lines do.
    /// The record may lack it.
    pub fn base(&self, thread: &str) -> Option<(&str, u64)> {
        let (base, lines) = self.0.get(thread)?.ties.base.as_ref()?;
        let before = self.0.get(base).and_then(|it| it.ties.base.as_ref()).map_or(0, |it| it.1);
        Some((base, lines.saturating_sub(before)))
    }

    /// The transcripts to read for the conversation that `thread` is part of, in order.
    pub fn history<'t>(&'t self, thread: &'t str) -> Vec<Stretch<'t>> {
        let own = self.transcripts(thread);
        let mut live = vec![(own[own.len() - 1], u64::MAX)];
        let mut seen = HashSet::from_iter([live[0].0]);
        while let Some(base) = self.base(live[live.len() - 1].0).filter(|it| seen.insert(it.0)) {
            live.push(base);
        }
        let inherited = live.iter().rev().filter(|(thread, _)| !own.contains(thread));
        let inherited = inherited.map(|&(thread, live_lines)| Stretch {
            thread,
            live_lines,
            is_inherited: true,
        });
        let own = own.iter().map(|&thread| {
            let live_lines = live.iter().find(|it| it.0 == thread).map_or(0, |it| it.1);
            Stretch { thread, live_lines, is_inherited: false }
        });
        inherited.chain(own).collect()
    }
}

/// What one transcript gives to a conversation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stretch<'t> {
    /// The thread that it was captured under.
    pub thread: &'t str,
    /// How many of its lines the conversation's end builds on.
    pub live_lines: u64,
    /// Whether it is another conversation's, from which this one was forked.
    pub is_inherited: bool,
}

impl Stretch<'_> {
    /// What its `number`th line is to the conversation, if anything.
    pub fn share_of(&self, number: u64) -> Option<Share> {
        match (self.is_inherited, number <= self.live_lines) {
            (true, true) => Some(Share::Inherited),
            (true, false) => None,
            (false, true) => Some(Share::Own),
            (false, false) => Some(Share::Undone),
        }
    }
}
