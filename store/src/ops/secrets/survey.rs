//! Goes through a whole record for credentials.
//!
//! The first pass reads everything, and learns which credentials there are. Only then is it known
//! which lookalikes count. So a second pass parses the few lines that hold either, and says what
//! they are.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use turnrecord_core::credentials::{self, Findings, KeyFinder, KeyTexts, mask};
use turnrecord_core::plan::erase::{self, Fate};
use turnrecord_core::trust::Tombstones;
use turnrecord_core::turn::line::SessionLine;
use turnrecord_core::{Digest, ObjectRef, Problem, Result, Turn, set_aside};

use super::report::{CredentialHolder, CredentialPlace, CredentialState, FoundCredential};
use crate::fs::At as _;
use crate::parallel::parallel_map;
use crate::snapshot::Snapshot;
use crate::storage::{JournalFile, Line, Piece};

/// How many digits of a credential's digest make its id.
pub const ID_DIGITS: usize = 12;

/// What a record holds.
pub struct Surveyed {
    /// The credentials, by kind.
    pub found: Vec<FoundCredential>,
    /// The text of those that are keys.
    pub keys: KeyTexts,
    /// What could not be searched.
    pub problems: Vec<Problem>,
}

/// The credentials in `snapshot`. Those `known` are found even if the place that they were
/// recognised by has gone, and within any word if `finder` knows their text.
pub fn survey(
    snapshot: &Snapshot<'_>,
    known: &[FoundCredential],
    finder: &KeyFinder,
) -> Result<Surveyed> {
    let storage = &snapshot.store.storage;
    let name_of =
        |one: &FoundCredential| Name { kind: one.kind.clone(), masked: one.masked.clone() };
    let mut survey = Survey {
        snapshot,
        finder,
        keys: KeyTexts::default(),
        tombstones: None,
        recognised: known.iter().map(|one| (one.digest, name_of(one))).collect(),
        objects: Vec::new(),
        problems: snapshot.catalog.problems(),
    };
    let mut files = storage.journal_files(&snapshot.catalog);
    let stray_copies = storage.stray_copies(|_| true);
    files.extend(set_aside(stray_copies, "quarantine", &mut survey.problems)?.unwrap_or_default());
    survey.scan_objects()?;
    let lines = survey.scan_lines(&files)?;
    files.retain(|file| lines.contains_key(&file.path));
    if !survey.recognised.is_empty() {
        survey.tombstones = set_aside(snapshot.tombstones(), "tombstones", &mut survey.problems)?;
    }
    let mut places = survey.describe_lines(&files, &lines)?;
    places.extend(survey.describe_lone_objects(&places));
    Ok(survey.finish(places))
}

struct Survey<'s> {
    snapshot: &'s Snapshot<'s>,
    finder: &'s KeyFinder,
    keys: KeyTexts,
    /// Loaded once there is a credential.
    tombstones: Option<&'s Tombstones>,
    recognised: HashMap<Digest, Name>,
    objects: Vec<ScannedObject>,
    problems: Vec<Problem>,
}

/// What a credential is shown as.
struct Name {
    kind: String,
    masked: String,
}

/// A file among the objects that holds a credential or a lookalike.
struct ScannedObject {
    file: String,
    name: Option<ObjectRef>,
    digests: Vec<Digest>,
}

/// What the first pass keeps of one piece of a file.
#[derive(Default)]
struct Sightings {
    recognised: HashMap<Digest, Name>,
    keys: KeyTexts,
    /// Offsets of lines, each with the [`short`] digest of a credential, lookalike or object in it.
    lines: Vec<(u64, u64)>,
}

/// The offsets of some lines in each file.
type Offsets = HashMap<PathBuf, HashSet<u64>>;
/// Places, each with the digest of the credential that is there.
type Places = Vec<(Digest, CredentialPlace)>;

/// A large record has many lookalikes, so little is kept of each. A clash only rereads a line.
fn short(digest: Digest) -> u64 {
    u64::from_le_bytes(digest.0.as_chunks().0[0])
}

fn by_digest(findings: Findings) -> impl Iterator<Item = (Digest, Name)> {
    findings
        .credentials
        .into_iter()
        .map(|one| (one.digest, Name { kind: one.kind.to_owned(), masked: one.masked }))
}

/// A digest for each credential, lookalike and known key in `text`, of which the scan has `findings`.
fn digests_in(text: &[u8], findings: &Findings, finder: &KeyFinder) -> Vec<Digest> {
    let known = finder.digests_in(text);
    let others = Vec::from_iter(findings.possible_digests().filter(|it| !known.contains(it)));
    [known, others].concat()
}

impl Survey<'_> {
    fn scan_objects(&mut self) -> Result<()> {
        let (listed, progress) =
            (self.snapshot.store.storage.object_files(), self.snapshot.progress);
        let files = set_aside(listed, "objects", &mut self.problems)?.unwrap_or_default();
        let finder = self.finder;
        let outcomes = parallel_map(&files, |file| {
            progress.check()?;
            let bytes = fs::read(&file.path).if_found(&file.path)?.unwrap_or_default();
            let (findings, mut keys) = (credentials::scan(&bytes), KeyTexts::default());
            keys.add(&bytes, &findings);
            Ok((digests_in(&bytes, &findings, finder), findings, keys))
        });
        for (file, outcome) in files.iter().zip(outcomes) {
            let (digests, findings, keys) =
                set_aside(outcome, file.path.display(), &mut self.problems)?.unwrap_or_default();
            self.keys.extend(keys);
            if !digests.is_empty() {
                let (file, name) = (self.shown(&file.path), file.named);
                self.objects.push(ScannedObject { file, name, digests });
            }
            self.recognised.extend(by_digest(findings));
        }
        Ok(())
    }

    /// Finds the lines that hold a credential, or mention an object that does.
    fn scan_lines(&mut self, files: &[JournalFile]) -> Result<Offsets> {
        let objects: HashSet<_> = self.objects.iter().filter_map(|object| object.name).collect();
        let (storage, stage) = (&self.snapshot.store.storage, ("secrets", self.snapshot.progress));
        let mut pieces = storage.scan(files, stage, &mut self.problems, |piece| {
            let mut seen = Sightings::default();
            piece.each_line_and_tail(|line| {
                let findings = credentials::scan(line.bytes);
                let digests = digests_in(line.bytes, &findings, self.finder).into_iter();
                seen.lines.extend(digests.map(|digest| (line.offset, short(digest))));
                seen.keys.add(line.bytes, &findings);
                seen.recognised.extend(by_digest(findings));
                if !objects.is_empty() {
                    let mentioned = ObjectRef::mentioned_in(line.bytes);
                    let scanned = mentioned.filter(|object| objects.contains(object));
                    seen.lines.extend(scanned.map(|object| (line.offset, short(object.0))));
                }
            })?;
            Ok((piece.file, seen))
        })?;
        self.recognised.extend(pieces.iter_mut().flat_map(|(_, seen)| seen.recognised.drain()));
        for object in &mut self.objects {
            object.digests.retain(|digest| self.recognised.contains_key(digest));
        }
        self.objects.retain(|object| !object.digests.is_empty());

        let objects = self.objects.iter().filter_map(|object| Some(object.name?.0));
        let wanted: HashSet<_> =
            self.recognised.keys().copied().chain(objects).map(short).collect();
        let mut offsets = Offsets::new();
        for (file, seen) in pieces {
            self.keys.extend(seen.keys);
            for (offset, _) in seen.lines.into_iter().filter(|(_, digest)| wanted.contains(digest))
            {
                offsets.entry(file.path.clone()).or_default().insert(offset);
            }
        }
        Ok(offsets)
    }

    fn describe_lines(&mut self, files: &[JournalFile], offsets: &Offsets) -> Result<Places> {
        let mut objects = HashMap::<_, Vec<_>>::new();
        for object in &self.objects {
            objects.entry(object.name).or_default().push(object);
        }
        let (storage, stage) = (&self.snapshot.store.storage, ("places", self.snapshot.progress));
        let mut problems = Vec::new();
        let pieces = storage.scan(files, stage, &mut problems, |piece| {
            let (offsets, mut places) = (&offsets[&piece.file.path], Places::new());
            piece.each_line_and_tail(|line| {
                if !offsets.contains(&line.offset) {
                    return;
                }
                let place = self.place_of(piece, &line);
                let digests = digests_in(line.bytes, &credentials::scan(line.bytes), self.finder);
                places.extend(self.counted(digests, &place));
                let mentioned: BTreeSet<_> = ObjectRef::mentioned_in(line.bytes).collect();
                for object in
                    mentioned.into_iter().filter_map(|name| objects.get(&Some(name))).flatten()
                {
                    let (file, holder) = (object.file.clone(), CredentialHolder::Object);
                    let place =
                        CredentialPlace { file, holder, object: object.name, ..place.clone() };
                    places.extend(self.counted(object.digests.clone(), &place));
                }
            })?;
            Ok(places)
        })?;
        self.problems.extend(problems);
        Ok(pieces.concat())
    }

    fn place_of(&self, piece: &Piece<'_>, line: &Line<'_>) -> CredentialPlace {
        let turn = Turn::parse(line.bytes).ok();
        let holder = if piece.file.is_stray_copy {
            CredentialHolder::StrayCopy
        } else if line.offset >= piece.journal.end {
            CredentialHolder::Tail
        } else if turn.is_some() {
            CredentialHolder::Turn
        } else {
            CredentialHolder::UnreadLine
        };
        let forgotten = self.tombstones.is_some_and(|tombstones| match &turn {
            Some(turn) => tombstones.excuses(turn),
            None => erase::fate(line.bytes, tombstones) != Fate::Keep,
        });
        let turn = turn.as_ref();
        CredentialPlace {
            file: self.shown(&piece.file.path),
            holder,
            stream: Some(piece.file.stream.clone()),
            thread: turn.and_then(Turn::thread).map(|thread| mask(thread).into_owned()),
            turn: turn.map(Turn::id),
            line: turn.and_then(|turn| Some(SessionLine::of(turn.json())?.number)),
            object: None,
            count: 0,
            forgotten,
        }
    }

    /// The places in objects that none of the `described` lines mentions.
    fn describe_lone_objects(&self, described: &Places) -> Places {
        let mentioned: HashSet<_> = described.iter().map(|(_, place)| &place.file).collect();
        let erased = self.tombstones.map(Tombstones::erased_objects).unwrap_or_default();
        let mut places = Places::new();
        for object in self.objects.iter().filter(|object| !mentioned.contains(&object.file)) {
            let place = CredentialPlace {
                file: object.file.clone(),
                holder: CredentialHolder::Object,
                stream: None,
                thread: None,
                turn: None,
                line: None,
                object: object.name,
                count: 0,
                forgotten: object.name.is_some_and(|name| erased.contains(&name)),
            };
            places.extend(self.counted(object.digests.clone(), &place));
        }
        places
    }

    /// `place` once for each credential among `digests`, with how often that is there.
    fn counted(&self, mut digests: Vec<Digest>, place: &CredentialPlace) -> Places {
        digests.retain(|digest| self.recognised.contains_key(digest));
        digests.sort_unstable();
        let repeats = digests.chunk_by(|one, other| one == other);
        repeats
            .map(|same| (same[0], CredentialPlace { count: same.len(), ..place.clone() }))
            .collect()
    }

    fn shown(&self, path: &Path) -> String {
        let relative = path.strip_prefix(self.snapshot.store.layout.root()).unwrap_or(path);
        mask(&relative.to_string_lossy()).into_owned()
    }

    fn finish(self, places: Places) -> Surveyed {
        let mut grouped = BTreeMap::<_, Vec<_>>::new();
        for (digest, place) in places {
            grouped.entry((&self.recognised[&digest].kind, digest)).or_default().push(place);
        }
        let found = grouped.into_iter().map(|((kind, digest), places)| {
            let is_forgotten = places.iter().all(|place| place.forgotten);
            FoundCredential {
                id: digest.to_string()[..ID_DIGITS].to_owned(),
                kind: kind.clone(),
                masked: self.recognised[&digest].masked.clone(),
                state: if is_forgotten {
                    CredentialState::Forgotten
                } else {
                    CredentialState::Exposed
                },
                count: places.iter().map(|place| place.count).sum(),
                places,
                digest,
            }
        });
        Surveyed { found: found.collect(), keys: self.keys, problems: self.problems }
    }
}
