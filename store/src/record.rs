//! The handle on a record.

use std::io::Write;
use std::path::{Path, PathBuf};

use turnrecord_core::keys::{SigningKey, Status};
use turnrecord_core::trust::ignore::Ignore;
use turnrecord_core::trust::tombstone::Authority;
use turnrecord_core::{Json, ObjectRef, Owner, Problem, Result, StreamId, Turn};

use crate::store::Store;
use crate::*;

/// A record on disk. Opening one touches nothing, and it is safe to share between threads.
#[derive(Clone)]
pub struct Record(pub(crate) Store);

impl Record {
    pub fn open(root: impl Into<PathBuf>) -> Self {
        Self(Store::open(root))
    }

    #[must_use]
    pub fn with_owner(mut self, owner: Option<&str>) -> Self {
        self.0.settings.given_owner = owner.map(str::to_owned).or(self.0.settings.given_owner);
        self
    }

    #[must_use]
    pub fn with_environment(self, environment: Environment) -> Self {
        Self(self.0.with_environment(environment))
    }

    #[must_use]
    pub fn with_patience(self, patience: LockPatience) -> Self {
        Self(self.0.with_patience(patience))
    }

    pub fn environment(&self) -> &Environment {
        &self.0.settings.environment
    }

    pub fn root(&self) -> &Path {
        self.0.layout.root()
    }

    pub fn streams_folder(&self) -> PathBuf {
        self.0.layout.streams_folder()
    }

    pub fn journal_path(&self, stream: &StreamId) -> PathBuf {
        self.0.layout.journal_path(stream)
    }

    /// Newest first, with subagents under their parent.
    pub fn sessions(
        &self,
        options: &SessionOptions,
        progress: &Progress,
    ) -> Result<Vec<SessionSummary>> {
        crate::ops::sessions::sessions(&self.0, options, progress)
    }

    /// The visible turn with this id or unique prefix. Otherwise the error is `not_found`,
    /// `forgotten` or `ambiguous`.
    pub fn show(&self, id: &str, progress: &Progress) -> Result<Turn<'static>> {
        crate::ops::lookup::show(&self.0, id, progress)
    }

    /// As [`Self::show`], with `None` for a turn that is absent or hidden.
    pub fn get(&self, id: &str, progress: &Progress) -> Result<Option<Turn<'static>>> {
        crate::ops::lookup::get(&self.0, id, progress)
    }

    /// Appends `turns` durably to the newest generation of `stream`, which this machine must own.
    /// A turn with no id gets one. An item may be the error that kept a caller from reading it.
    pub fn append(
        &self,
        stream: &str,
        turns: &[Result<Json<'_>>],
        progress: &Progress,
    ) -> Result<Appended> {
        crate::ops::append::append(&self.0, stream, turns, progress)
    }

    /// With `repair`, mends what it can and reports on the record as it then is.
    pub fn verify(&self, repair: bool, progress: &Progress) -> Result<Verified> {
        crate::ops::verify::verify(&self.0, repair, progress)
    }

    /// The thread with this name or unique prefix. An unknown one is empty.
    pub fn thread(&self, thread: &str, order: Order, progress: &Progress) -> Result<Thread> {
        crate::ops::thread::thread(&self.0, thread, order, progress)
    }

    pub fn search(
        &self,
        query: &str,
        options: &SearchOptions,
        progress: &Progress,
    ) -> Result<SearchResults> {
        crate::ops::search::search(&self.0, query, options, progress)
    }

    /// Restores the session `thread` where `options` say, or else to `out`.
    pub fn restore(
        &self,
        thread: &str,
        options: &RestoreOptions,
        out: &mut dyn Write,
        progress: &Progress,
    ) -> Result<Restored> {
        crate::ops::restore::restore(&self.0, thread, options, out, progress)
    }

    pub fn window(
        &self,
        thread: &str,
        bounds: &WindowBounds,
        order: Order,
        progress: &Progress,
    ) -> Result<Window> {
        crate::ops::window::window(&self.0, thread, bounds, order, progress)
    }

    pub fn forget(&self, options: &ForgetOptions, progress: &Progress) -> Result<Forgotten> {
        crate::ops::forget::forget(&self.0, options, progress)
    }

    pub fn compact(&self, progress: &Progress) -> Result<Compacted> {
        crate::ops::compact::compact(&self.0, progress)
    }

    /// Reads the record and writes nothing.
    pub fn status(&self, progress: &Progress) -> Result<CaptureStatus> {
        crate::ops::status::status(&self.0, progress)
    }

    /// Imports the rows of `file`. A bad row is reported by position, and the rest land.
    pub fn import(
        &self,
        file: &[u8],
        import: &ImportOptions,
        progress: &Progress,
    ) -> Result<Imported> {
        crate::ops::import::import(&self.0, file, import, progress)
    }

    /// The union by id of all streams, with nothing hidden. Sessions are large, and are left out
    /// unless asked for.
    pub fn read_all(&self, with_sessions: bool) -> Result<Vec<StoredLine>> {
        crate::ops::raw::read_all(&self.0, with_sessions)
    }

    /// Builds the index anew. Returns the counts, and the journals that are damaged.
    pub fn reindex(&self, progress: &Progress) -> Result<(Counts, Vec<Problem>)> {
        crate::ops::raw::reindex(&self.0, progress)
    }

    pub fn counts(&self, progress: &Progress) -> Result<Counts> {
        crate::ops::raw::counts(&self.0, progress)
    }

    /// Merges with the record in `folder`. Another copy extends or retires one of this machine's
    /// own streams only with `recover`.
    pub fn sync(&self, folder: &Path, recover: bool, progress: &Progress) -> Result<Synced> {
        crate::ops::sync::sync(&self.0, folder, recover, progress)
    }

    /// Merges one copy of `stream` held in memory, and returns how many turns it added. The
    /// caller vouches for the copy, so it may extend this machine's own streams too.
    pub fn merge_copy(&self, stream: &str, turns: &Json<'_>, progress: &Progress) -> Result<u64> {
        crate::ops::sync::streams::merge_copy(&self.0, stream, turns, progress)
    }

    /// Asks for a pass, and runs it unless another process is running one. Returns the report of
    /// the last pass run here, if any.
    pub fn request_capture(
        &self,
        options: &CaptureOptions,
        progress: &Progress,
    ) -> Result<Option<Captured>> {
        crate::ops::capture::queue::request_capture(&self.0, options, progress)
    }

    pub fn ignore_path(&self) -> PathBuf {
        self.0.layout.ignore_path()
    }

    /// The patterns of `<root>/ignore`. A file that cannot be read stops capture: it must not fail open.
    pub fn ignore(&self) -> Result<Ignore> {
        self.0.settings.ignore()
    }

    /// Runs one pass, after any that is running. A file that fails is named and the rest captured.
    pub fn capture(&self, options: &CaptureOptions, progress: &Progress) -> Result<Captured> {
        crate::ops::capture::capture(&self.0, options, progress)
    }

    /// Captures the sessions whose first recorded working folder is `home` or below it. They are
    /// looked for where oats' launch receipts say, or with `current_roots` in the usual places.
    pub fn capture_home(
        &self,
        home: &Path,
        current_roots: bool,
        no_index: bool,
        progress: &Progress,
    ) -> HomeCapture {
        crate::ops::capture::home::capture_home(&self.0, home, current_roots, no_index, progress)
    }

    /// Captures one named log, whatever the ignore list says. Its last line may be unfinished.
    pub fn capture_log(
        &self,
        path: &Path,
        import: &ImportOptions,
        progress: &Progress,
    ) -> Result<LogCounts> {
        crate::ops::capture::logs::capture_log(&self.0, path, import, progress)
    }

    /// The status of `turn`'s source signature, if it has one.
    pub fn source_status(&self, turn: &Turn<'_>) -> Option<Status> {
        crate::snapshot::source_status(&self.0, turn)
    }

    pub fn key_path(&self) -> PathBuf {
        self.0.layout.key_path()
    }

    pub fn config(&self) -> Result<Config> {
        self.0.settings.config()
    }

    pub fn save_config(&self, config: &Config) -> Result<()> {
        self.0.settings.save_config(config)
    }

    /// The owner of this machine's streams. The short hostname is taken only where it cannot fork
    /// the record, since a wrong guess would capture every transcript a second time.
    pub fn owner(&self) -> Result<Owner> {
        self.0.settings.owner()
    }

    /// Who may tombstone any turn here.
    pub fn authority(&self) -> Result<Authority> {
        self.0.settings.authority()
    }

    pub fn signing_key(&self) -> Result<Option<SigningKey>> {
        self.0.settings.signing_key()
    }

    /// Makes the key that signs every later turn of this machine. It never replaces one.
    pub fn create_signing_key(&self) -> Result<SigningKey> {
        self.0.settings.create_signing_key()
    }

    /// Indexes what is new. Returns the journals that are damaged or unreadable.
    pub fn update_index(&self, progress: &Progress) -> Result<Vec<Problem>> {
        self.0.derived.update_index(progress)
    }

    /// Deletes `index/`, the JS reference's part too. That loses nothing.
    pub fn drop_index(&self) -> Result<()> {
        self.0.derived.drop_index()
    }

    /// Raw access to the newest generation of `stream`. One that does not exist is empty.
    pub fn read_stream(&self, stream: &str) -> Result<StreamLines> {
        crate::snapshot::streams::read_stream(&self.0, stream)
    }

    pub fn object_path(&self, object: ObjectRef) -> PathBuf {
        self.0.layout.object_path(object)
    }

    pub fn has_object(&self, object: ObjectRef) -> bool {
        self.0.storage.has_object(object)
    }

    /// Stores `bytes` durably, in place of a damaged copy if there is one.
    pub fn put_object(&self, bytes: &[u8]) -> Result<ObjectRef> {
        self.0.storage.put_object(bytes)
    }

    /// The bytes of `object`, checked against its name.
    pub fn get_object(&self, object: ObjectRef) -> Result<Vec<u8>> {
        self.0.storage.get_object(object)
    }

    pub fn streams(&self) -> Result<Vec<StreamId>> {
        self.0.storage.streams()
    }

    /// The newest generation of `name`. Where an older one still stands, content decides.
    pub fn resolve(&self, name: &StreamId) -> Result<StreamId> {
        crate::snapshot::streams::resolve(&self.0, name)
    }

    /// The streams that hold the session `thread`.
    pub fn session_streams(&self, thread: &str) -> Result<Vec<StreamId>> {
        crate::snapshot::streams::session_streams(&self.0, thread)
    }
}
