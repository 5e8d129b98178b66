//! A scratch machine: a home of its own, and a record in it.

#![allow(dead_code, reason = "each test program uses a part of it")]

use std::collections::BTreeMap;
use std::fs;
use std::io::Write as _;
use std::path::{Path, PathBuf};

use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use tempfile::TempDir;
use turnrecord_core::harness::turn_text;
use turnrecord_core::{Json, Turn, TurnId, object};
use turnrecord_store::{
    CaptureOptions, Captured, Compacted, Destination, Environment, Forgotten, Progress, Record,
    Restored, SearchOptions, Selection, Synced, ThreadOptions, TrustOptions, TurnFilters, TurnPage,
};

pub struct Machine {
    pub home: TempDir,
    pub record: Record,
    pub owner: &'static str,
}

pub fn progress() -> Progress {
    Progress::default()
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// A transcript line, newline included.
pub fn said(text: &str) -> String {
    format!(
        "{}\n",
        json!({"type": "user", "cwd": "/work/shop", "timestamp": "2026-04-01T08:00:00Z", "message": {"content": text}})
    )
}

/// A transcript line with a time of its own, `second` seconds into a day.
pub fn said_at(second: u32, text: &str) -> String {
    let ts = format!("2026-04-01T{:02}:{:02}:{:02}Z", second / 3600, second / 60 % 60, second % 60);
    format!(
        "{}\n",
        json!({"type": "user", "cwd": "/work/shop", "timestamp": ts, "message": {"content": text}})
    )
}

/// The lines `word<n>` at second `n`, for each of `numbers`.
pub fn words(numbers: impl IntoIterator<Item = u32>) -> String {
    numbers.into_iter().map(|number| said_at(number, &format!("word{number}"))).collect()
}

pub fn lines(texts: &[&str]) -> String {
    texts.iter().map(|text| said(text)).collect()
}

pub fn note(from: &str, text: &str) -> Json<'static> {
    let provenance = object! { "source" => "test", "fidelity" => "verbatim" };
    let body = object! { "text" => text };
    object! { "v" => 1, "ts" => "2026-04-01T08:00:00Z", "from" => from, "kind" => "note", "thread" => "t:notes:1", "body" => body, "provenance" => provenance }.into_owned()
}

pub fn tombstone(from: &str, target: TurnId) -> Json<'static> {
    let mut turn = note(from, "");
    turn.set("kind", "tombstone");
    turn.remove("thread");
    turn.set(
        "links",
        Json::Array(vec![object! { "rel" => "tombstones", "ref" => target.to_string() }]),
    );
    turn
}

pub fn write(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

pub fn append(path: &Path, content: impl AsRef<[u8]>) {
    fs::OpenOptions::new().append(true).open(path).unwrap().write_all(content.as_ref()).unwrap();
}

pub fn replace_in(path: &Path, old: &str, new: &str) {
    let text = fs::read_to_string(path).unwrap();
    assert!(text.contains(old), "{old} is not in {}", path.display());
    overwrite(path, text.replacen(old, new, 1));
}

/// Writes over a file, with a time later than any that was seen of it, however coarse the clock.
pub fn overwrite(path: &Path, content: impl AsRef<[u8]>) {
    let later = fs::metadata(path).unwrap().modified().unwrap() + std::time::Duration::from_secs(1);
    fs::write(path, content).unwrap();
    fs::File::open(path).unwrap().set_modified(later).unwrap();
}

/// Takes the lines that hold `text` out of a file.
pub fn remove_lines(path: &Path, text: &str) {
    let lines = fs::read_to_string(path).unwrap();
    overwrite(
        path,
        lines.split_inclusive('\n').filter(|line| !line.contains(text)).collect::<String>(),
    );
}

/// Copies every file below `from` to the same place below `to`.
pub fn copy_tree(from: &Path, to: &Path) {
    tree(from).into_iter().for_each(|(path, bytes)| write(&to.join(path), bytes));
}

/// Every file below `folder`, by relative path.
pub fn tree(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = PathBuf::from(entry.file_name());
        if entry.file_type().unwrap().is_dir() {
            files.extend(
                tree(&entry.path()).into_iter().map(|(path, bytes)| (name.join(path), bytes)),
            );
        } else {
            files.insert(name, fs::read(entry.path()).unwrap());
        }
    }
    files
}

impl Machine {
    pub fn new(owner: &'static str) -> Self {
        Self::of_person(owner, "person")
    }

    pub fn of_person(owner: &'static str, login: &str) -> Self {
        // On macOS the temporary folder lies behind a symlink.
        let home = tempfile::tempdir_in(std::env::temp_dir().canonicalize().unwrap()).unwrap();
        let environment =
            Environment::fixed([("HOME", home.path().as_os_str()), ("USER", login.as_ref())]);
        let record = Record::open(home.path().join("record"))
            .with_owner(Some(owner))
            .with_environment(environment)
            .with_thread_prefixes();
        Self { home, record, owner }
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.home.path().join(relative)
    }

    pub fn transcript(&self, id: &str) -> PathBuf {
        self.path(&format!(".claude/projects/p/{id}.jsonl"))
    }

    pub fn journal(&self, stream: &str) -> PathBuf {
        self.record.layout().journal_path(&stream.parse().unwrap())
    }

    pub fn pass(&self) -> Captured {
        self.record
            .capture(&CaptureOptions { no_index: true, ..CaptureOptions::default() }, &progress())
            .unwrap()
    }

    /// One pass in which nothing fails. Returns the turns added.
    pub fn capture(&self) -> u64 {
        let report = self.pass();
        assert_eq!(report.failed, []);
        report.appended
    }

    /// Writes the transcript of session `s`, and captures.
    pub fn capture_text(&self, text: impl AsRef<[u8]>) -> u64 {
        write(&self.transcript("s"), text);
        self.capture()
    }

    /// Its streams, other than those of seals.
    pub fn streams(&self) -> Vec<String> {
        let streams = self.record.streams().unwrap().into_iter();
        streams.filter(|stream| stream.source() != "seals").map(|it| it.to_string()).collect()
    }

    pub fn turns(&self, stream: &str) -> Vec<Value> {
        self.record
            .read_stream(stream)
            .unwrap()
            .map(|line| serde_json::from_str(&line.unwrap()).unwrap())
            .collect()
    }

    pub fn id(&self, stream: &str, place: usize) -> TurnId {
        self.turns(stream)[place]["id"].as_str().unwrap().parse().unwrap()
    }

    /// The transcript that a stream holds.
    pub fn text(&self, stream: &str) -> String {
        self.turns(stream)
            .iter()
            .map(|turn| format!("{}\n", turn["body"]["line"].as_str().unwrap()))
            .collect()
    }

    pub fn add(&self, source: &str, turn: Json<'_>) -> TurnId {
        let report = self
            .record
            .append(&format!("{}~{source}", self.owner), &[Ok(turn)], &progress())
            .unwrap();
        report.ids[0].unwrap_or_else(|| panic!("{:?}", report.errors))
    }

    pub fn add_note(&self, text: &str) -> TurnId {
        self.add("notes", note(self.owner, text))
    }

    pub fn page(&self, filters: &TurnFilters) -> TurnPage {
        let page = self.record.turns(filters, &progress()).unwrap();
        assert_eq!(page.problems, []);
        page
    }

    /// The texts of all pages, from the one that `filters` name on.
    pub fn listed(&self, mut filters: TurnFilters) -> Vec<String> {
        let mut texts = Vec::new();
        loop {
            let page = self.page(&filters);
            texts.extend(page.turns.iter().map(|turn| turn_text(turn.json())));
            match page.next {
                Some(next) => filters.after = Some(next),
                None => return texts,
            }
        }
    }

    /// The snippets of a search, sorted.
    pub fn find(&self, query: &str) -> Vec<String> {
        self.find_with(query, SearchOptions { limit: Some(1000), ..SearchOptions::default() })
    }

    pub fn find_with(&self, query: &str, options: SearchOptions) -> Vec<String> {
        let mut snippets: Vec<_> = self
            .record
            .search(query, &options, &progress())
            .unwrap()
            .hits
            .into_iter()
            .map(|hit| hit.snip)
            .collect();
        snippets.sort();
        snippets
    }

    pub fn thread(&self, thread: &str) -> Vec<Turn<'static>> {
        self.record
            .thread(thread, &ThreadOptions::default(), &progress())
            .unwrap()
            .map(Result::unwrap)
            .collect()
    }

    /// The transcript that `restore` gives for a session, and its report.
    pub fn restore(&self, thread: &str, stream: Option<&str>) -> (Vec<u8>, Restored) {
        let mut transcript = Vec::new();
        let report =
            self.record.restore(thread, stream, Destination::Writer(&mut transcript), &progress());
        (transcript, report.unwrap())
    }

    /// The current version of session `s`, which must be whole.
    pub fn restored(&self) -> String {
        let (transcript, report) = self.restore("cc:session:s", None);
        assert_eq!(report.problems, []);
        String::from_utf8(transcript).unwrap()
    }

    pub fn forget(&self, id: TurnId) {
        self.record.forget(&Selection::Ids(vec![id.to_string()]).into(), &progress()).unwrap();
    }

    pub fn forget_matching(&self, text: &str) -> Forgotten {
        self.record.forget(&Selection::Matching(text.to_owned()).into(), &progress()).unwrap()
    }

    pub fn compact(&self) -> Compacted {
        let report = self.record.compact(&progress()).unwrap();
        assert_eq!(report.problems, []);
        report
    }

    pub fn seal(&self) {
        assert_eq!(self.record.seal(&progress()).unwrap().problems, []);
    }

    /// Its did:key, which a first sync makes.
    pub fn key(&self) -> String {
        let key = || self.record.settings().policy().unwrap().key;
        if key().is_none() {
            self.record.sync(tempfile::tempdir().unwrap().path(), false, &progress()).unwrap();
        }
        key().unwrap()
    }

    pub fn trust_key(&self, owner: &str, key: String) {
        let options = TrustOptions { key: Some(key), revoke: false };
        self.record.trust(owner, &options, &progress()).unwrap();
    }

    pub fn trust(&self, other: &Self) {
        self.trust_key(other.owner, other.key());
    }

    /// Gives it another name, as `setup --owner` does.
    pub fn rename(&mut self, owner: &'static str) {
        (self.owner, self.record) = (owner, self.record.clone().with_owner(Some(owner)));
        self.record.rename(&owner.parse().unwrap(), None, &progress()).unwrap();
    }

    pub fn try_sync(&self, other: &Self) -> Synced {
        self.record.sync(other.record.layout().root(), false, &progress()).unwrap()
    }

    pub fn sync(&self, other: &Self) -> Synced {
        let report = self.try_sync(other);
        assert_eq!(report.problems, []);
        report
    }

    /// The codes of `verify`'s faults.
    pub fn faults(&self) -> Vec<String> {
        self.record
            .verify(&progress())
            .unwrap()
            .faults
            .into_iter()
            .map(|fault| fault.code.name().to_owned())
            .collect()
    }

    pub fn journals(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        tree(&self.record.layout().streams_folder())
    }

    /// As [`Self::journals`], without the seals.
    pub fn sealable_journals(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let mut journals = self.journals();
        journals.retain(|path, _| !path.to_string_lossy().contains("~seals/"));
        journals
    }

    /// The files under the root that hold `text`.
    pub fn files_with(&self, text: &str) -> Vec<PathBuf> {
        let holds = |bytes: &[u8]| memchr::memmem::find(bytes, text.as_bytes()).is_some();
        tree(self.record.layout().root())
            .into_iter()
            .filter(|(_, bytes)| holds(bytes))
            .map(|(path, _)| path)
            .collect()
    }
}
