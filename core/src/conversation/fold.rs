//! Makes a conversation of the events of its transcripts, or of its messages.

use indexmap::IndexMap;

use super::branches::Tree;
use super::brief::{BRIEF_CHARS, excerpt};
use super::draft::{Draft, Drafts, Line, Mask};
use super::entry::{ChangedFile, Conversation, Entry, EntryKind};
use super::event::Event;
use super::event::Namer;
use super::parts::Parts;
use super::title::BestTitle;
use crate::json::Document;
use crate::{Turn, time};

/// What a transcript's line is to the conversation that is being read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Share {
    /// Part of it.
    Own,
    /// Part of it, until the user went back to an earlier line and on in another transcript.
    Undone,
    /// Part of the session that it was forked from, to which its cost belongs.
    Inherited,
}

type Sought = Box<dyn Fn(&Entry) -> bool>;

/// Builds one [`Conversation`], from lines that are given in order.
pub struct Fold {
    conversation: Conversation,
    mask: Mask,
    keeps_instructions: bool,
    title: BestTitle<String>,
    inherited_title: BestTitle<String>,
    /// Those of the transcript that is being read.
    drafts: Drafts,
    /// Picks out the entry whose branch is to be followed, even if it was undone.
    sought: Option<Sought>,
    follows_undone: bool,
}

impl Fold {
    /// Begins the conversation `thread`. Every text goes through `mask` while it is still whole.
    pub fn new(thread: &str, mask: Mask, keeps_instructions: bool) -> Self {
        Self {
            conversation: Conversation { thread: thread.to_owned(), ..Conversation::default() },
            mask,
            keeps_instructions,
            title: BestTitle::default(),
            inherited_title: BestTitle::default(),
            drafts: Drafts::new(mask, None),
            sought: None,
            follows_undone: false,
        }
    }

    /// If the entry that `is_sought` was undone, the conversation follows its branch instead.
    pub fn seek(&mut self, is_sought: impl Fn(&Entry) -> bool + 'static) {
        self.sought = Some(Box::new(is_sought));
    }

    /// Whether it has come to follow a branch that was undone.
    pub fn follows_undone(&self) -> bool {
        self.follows_undone
    }

    /// For each of one transcript's `drafts`, whether it is off the branch that is followed.
    fn off_branch(&mut self, drafts: &[Draft], tree: &Tree) -> Vec<bool> {
        if self.follows_undone {
            return vec![true; drafts.len()];
        }
        let is_off = |draft: &Draft, records: &[bool]| draft.record.is_some_and(|it| records[it]);
        let records = tree.undone();
        let undone =
            drafts.iter().map(|it| it.is_undone || it.undone_at.is_some() || is_off(it, &records));
        let undone = Vec::from_iter(undone);
        let Some(is_sought) = &self.sought else { return undone };
        let matches = Vec::from_iter((0..drafts.len()).filter(|at| is_sought(&drafts[*at].entry)));
        let Some(&first) = matches.first().filter(|_| matches.iter().all(|at| undone[*at])) else {
            return undone;
        };
        self.follows_undone = true;
        let sought = &drafts[first];
        let records = sought.record.map_or(records, |record| tree.off_branch_of(record));
        let end = sought.undone_at.unwrap_or(drafts.len());
        let is_off = |(position, draft): (usize, &Draft)| {
            position >= end || draft.undone_at.is_some_and(|at| at < end) || is_off(draft, &records)
        };
        drafts.iter().enumerate().map(is_off).collect()
    }

    /// Adds the transcript's line that `turn` holds. `decode` gives its events to its argument.
    pub fn add_line<'r>(
        &mut self,
        turn: &Turn<'_>,
        share: Share,
        decode: impl FnOnce(&mut dyn FnMut(Event<'r>)),
    ) {
        let ts = time::instant(turn.ts());
        let line = Line { id: turn.id(), ts, is_undone: share == Share::Undone };
        let is_own = share != Share::Inherited;
        if is_own {
            self.note_turn(turn);
        }
        self.drafts.begin_line(line);
        let (mask, conversation) = (self.mask, &mut self.conversation);
        decode(&mut |event| {
            let title = if is_own { &mut self.title } else { &mut self.inherited_title };
            title.add(&event, |text| excerpt(&mask(text), BRIEF_CHARS));
            match &event {
                Event::Instructions(_) if !self.keeps_instructions => return,
                Event::Branch(name) if conversation.branch.as_deref() != Some(name) => {
                    conversation.branch = Some(mask(name).into());
                }
                Event::Folder(folder) if is_own && conversation.cwd.is_none() => {
                    conversation.cwd = Some(mask(folder).into());
                }
                _ => {}
            }
            self.drafts.add(line, event);
        });
    }

    /// Ends the transcript of `thread`, whose lines were all inherited or else none of them.
    pub fn end_transcript(&mut self, thread: &str, is_inherited: bool) {
        let next = Drafts::new(self.mask, self.conversation.cwd.clone());
        let Drafts { drafts, tree, marks, .. } = std::mem::replace(&mut self.drafts, next);
        let (undone, counted) = (self.off_branch(&drafts, &tree), marks.count(thread));
        let conversation = &mut self.conversation;
        for item in counted.iter().filter(|_| !is_inherited) {
            conversation.prompts += u64::from(item.tokens.is_none());
            conversation.usage += item.tokens.unwrap_or_default();
        }
        let drafts = drafts.into_iter().zip(undone).filter(|(draft, _)| !draft.is_vacated());
        for (Draft { mut entry, mark, .. }, is_undone) in drafts {
            if let Some(mark) = mark {
                let Ok(at) = counted.binary_search_by_key(&mark, |item| item.mark) else {
                    continue;
                };
                entry.key = Some(format!("{:016x}", counted[at].key.0));
                entry.usage = counted[at].tokens;
            }
            // What was undone has been paid for all the same.
            let stays = if entry.kind == EntryKind::Usage { !is_inherited } else { !is_undone };
            if stays {
                conversation.events.push(entry);
            } else if entry.kind == EntryKind::Prompt {
                conversation.undone += 1;
            }
        }
    }

    /// Adds a mail, a chat message or a note.
    pub fn add_message(&mut self, turn: &Turn<'_>) {
        self.note_turn(turn);
        let mut parts = Parts::default();
        parts.add_message(turn.json());
        let mask = |text: &str| (self.mask)(text).into_owned();
        for part in parts.into_vec() {
            let (place, text) = ((turn.id(), time::instant(turn.ts())), mask(&part.text));
            let first_line = text.trim_start().lines().next().unwrap_or_default();
            self.conversation.title.get_or_insert_with(|| excerpt(first_line, BRIEF_CHARS));
            self.conversation.events.push(Entry {
                from_name: Some(mask(turn.from())),
                to_name: turn.to().as_deref().map(mask),
                ..Entry::new(place, EntryKind::Message, part.role, text)
            });
        }
    }

    fn note_turn(&mut self, turn: &Turn<'_>) {
        let (conversation, ts) = (&mut self.conversation, time::instant(turn.ts()));
        if conversation.source.is_empty() {
            conversation.source = turn.source().to_owned();
        }
        conversation.first_ts = conversation.first_ts.or(ts);
        conversation.last_ts = conversation.last_ts.max(ts);
    }

    /// Takes in the name that the user gave the session, which the harness keeps outside its lines.
    pub fn add_title(&mut self, title: &str) {
        let (event, mask) = (Event::Title(title.into(), Namer::User), self.mask);
        self.title.add(&event, |text| excerpt(&mask(text), BRIEF_CHARS));
    }

    /// The conversation, with the `subagents` that it started.
    pub fn finish(self, subagents: Vec<Conversation>) -> Conversation {
        let mut conversation = self.conversation;
        let title = self.title.get().or(self.inherited_title.get());
        conversation.title = title.cloned().or(conversation.title);
        let mut files = IndexMap::<&str, (u64, u64)>::new();
        for entry in &mut conversation.events {
            if let Some(model) = entry.model.as_ref().filter(|it| !conversation.models.contains(it))
            {
                conversation.models.push(model.clone());
            }
            let Some(tool) = &entry.tool else { continue };
            entry.text = tool.one_line();
            for edit in tool.edits.iter().filter(|_| !tool.is_error && tool.output.is_some()) {
                let (added, removed) = files.entry(&edit.path).or_default();
                (*added, *removed) = (*added + edit.added, *removed + edit.removed);
            }
        }
        for (path, (added, removed)) in files {
            conversation.files.push(ChangedFile { path: path.to_owned(), added, removed });
        }
        subagents.iter().for_each(|subagent| link(subagent, &mut conversation.events));
        Conversation { subagents, ..conversation }
    }
}

/// Names `subagent` in the call that started it: the first that gave its task, or was told its id.
fn link(subagent: &Conversation, entries: &mut [Entry]) {
    let task = subagent.events.iter().find(|entry| entry.kind == EntryKind::Prompt);
    let id = subagent.thread.rsplit([':', '.']).next().unwrap_or_default();
    let id = id.trim_start_matches("agent-");
    for tool in entries.iter_mut().filter_map(|entry| entry.tool.as_mut()) {
        let name = tool.name.to_lowercase();
        if tool.subagent.is_some() || !(name.contains("agent") || name == "task") {
            continue;
        }
        let mut is_its_call = id.len() >= 6 && tool.output.iter().any(|text| text.contains(id));
        if let (Some(task), Some(input)) = (task, Document::read(&tool.input, |_| true)) {
            input.view().each_member(|_, value| {
                is_its_call |= value.as_str().is_some_and(|text| text.trim() == task.text.trim());
            });
        }
        if is_its_call {
            tool.subagent = Some(subagent.thread.clone());
            return;
        }
    }
}
