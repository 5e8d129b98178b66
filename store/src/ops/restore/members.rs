//! The transcripts that one conversation needs.

use std::collections::HashSet;

use turnrecord_core::Result;
use turnrecord_core::harness::{Families, Session};

use crate::snapshot::Snapshot;

/// Why a transcript is brought.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    /// The conversation goes on in it.
    Live,
    /// The live one builds on it.
    Needed,
    /// The conversation resumes without it, as without a subagent's.
    Beside,
}

pub struct Member {
    pub session: Session,
    pub part: Part,
    /// The id of the thread that it goes on, which is mostly its own.
    pub conversation: String,
    /// The thread of the transcript whose first lines it takes over.
    pub base: Option<String>,
}

/// A conversation with its subagents, continuations and bases.
pub struct Family {
    /// The session by whose id it is resumed.
    pub head: Session,
    /// The transcript that it goes on in.
    pub live: Session,
    /// Each after its base.
    pub members: Vec<Member>,
}

impl Family {
    /// The one that `session` is in.
    pub fn of(snapshot: &Snapshot<'_>, session: &Session) -> Result<Self> {
        let families = snapshot.families()?;
        let head = Session::from_thread(families.top(&session.thread));
        let head = head.unwrap_or_else(|| session.clone());
        let live = families.transcripts(&head.thread).pop().and_then(Session::from_thread);
        let live = live.unwrap_or_else(|| head.clone());
        let mut gathering = Gathering { families, members: Vec::new(), seen: HashSet::new() };
        gathering.add_with_bases(&live.thread, Part::Live);
        // Given only the first file of a base's thread, Codex would take that for its live one.
        let bases = gathering.members.iter().map(|member| member.session.thread.clone());
        for base in Vec::from_iter(bases) {
            gathering.add_conversation(families.conversation_of(&base));
        }
        let mut pending = vec![&head.thread];
        while let Some(thread) = pending.pop() {
            gathering.add_conversation(thread);
            pending.extend(families.subagents(thread).iter().rev());
        }
        Ok(Self { head, live, members: gathering.members })
    }
}

struct Gathering<'g> {
    families: &'g Families,
    members: Vec<Member>,
    seen: HashSet<String>,
}

impl Gathering<'_> {
    fn add_conversation(&mut self, thread: &str) {
        for transcript in self.families.transcripts(thread) {
            self.add_with_bases(transcript, Part::Beside);
        }
    }

    /// A continuation whose header is erased builds on the transcript before it, or on that one's base.
    fn base_of<'t>(&'t self, thread: &'t str) -> Option<&'t str> {
        let earlier = self.families.transcripts(thread).into_iter().take_while(|it| *it != thread);
        self.families.base(thread).map(|(base, _)| base).or(earlier.last())
    }

    fn add_with_bases(&mut self, thread: &str, mut part: Part) {
        let (start, mut next) = (self.members.len(), Some(thread.to_owned()));
        while let Some(thread) = next.filter(|thread| self.seen.insert(thread.clone()))
            && let Some(session) = Session::from_thread(&thread)
        {
            let conversation = Session::from_thread(self.families.conversation_of(&thread));
            let conversation = conversation.map_or_else(|| session.id.clone(), |it| it.id);
            next = self.base_of(&thread).map(str::to_owned);
            self.members.push(Member { session, part, conversation, base: next.clone() });
            if part == Part::Live {
                part = Part::Needed;
            }
        }
        self.members[start..].reverse();
    }
}
