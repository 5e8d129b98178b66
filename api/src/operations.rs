//! Every operation on a record, each declared once.
//!
//! Python's and Node's methods and types, the JSON Schema and `docs/reference.md` are made from
//! these entries and from the types that they name, by `make generate`. C reaches each through
//! `tr_record_call`. So what is written here, and on those types' fields, is what users read.

use std::fs::File;
use std::path::Path;

use turnrecord_core::conversation::Conversation;
use turnrecord_core::{ObjectRef, Owner, Result, StreamId};
use turnrecord_store::{
    Appended, Around, At as _, BundleOptions, CaptureStatus, Captured, Compacted,
    ConversationOptions, Destination, FindOptions, Forgotten, Found, Ignored, ImportOptions,
    Imported, MissingOptions, OriginFilters, OwnerSummary, Progress, PutBack, Record,
    RecordOverview, Restored, ResumeOptions, Resumption, Sealed, SearchOptions, SearchResults,
    Secrets, SecretsOptions, SessionList, SessionOptions, Stats, StatsOptions, StreamLines, Synced,
    Thread, ThreadList, ThreadOptions, TrustOptions, TurnFilters, TurnPage, Verified,
};

use crate::batches::Batch;
use crate::compat::index::IndexCounts;
use crate::declare::operations;
use crate::forgetting::ForgetOptions;
use crate::reply::Bytes;
use crate::reports::MaybeTurn;
use crate::requests::{
    AroundOptions, CaptureOptions, RestoreOptions, SyncOptions, TranscriptOptions, VerifyOptions,
};

operations! {
    /// Appends turns durably to a stream of this owner's, each id once. A turn with no id gets one.
    append(stream: &str, turns: Batch<'_>) -> Appended, by_hand =
        |record, progress| record.append_with_objects(stream, &turns.turns, &turns.objects, progress);

    /// Projects exported rows and appends them. A bad row is in `errors`, and the rest land.
    import_rows(data: &[u8]; options: ImportOptions) -> Imported =
        |record, progress| record.import(data, data.len() as u64, &options, progress);

    /// Imports the rows in a file, which is read a piece at a time and so may be of any size.
    import_file(path: &Path; options: ImportOptions) -> Imported = |record, progress| {
        let path = record.settings().environment().resolve(path.to_owned());
        let file = File::open(&path).at(&path)?;
        record.import(&file, file.metadata().at(&path)?.len(), &options, progress)
    };

    /// Captures what is new in transcripts and aw logs. A file that fails is in `failed`, and the
    /// rest are captured.
    capture(; options: CaptureOptions) -> Captured =
        |record, progress| record.capture(&options.for_store()?, progress);

    /// The visible turn with this id or unique prefix, if there is one.
    get(turn_id: &str) -> MaybeTurn = |record, progress| Ok(record.get(turn_id, progress)?.into());

    /// The visible turn that was made from the message with this id, if there is one. Of several,
    /// it is one whose sender's signature holds.
    get_by_origin(message_id: &str; filters: OriginFilters) -> MaybeTurn =
        |record, progress| Ok(record.get_by_origin(message_id, &filters, progress)?.into());

    /// A page of visible turns, each message once. Paging on with `after` misses nothing that is
    /// appended meanwhile, whatever its time.
    turns(; filters: TurnFilters) -> TurnPage = |record, progress| record.turns(&filters, progress);

    /// The visible turns of the thread with exactly this name, as a conversation reads. If some
    /// cannot be read, it fails after giving the rest.
    thread(thread: &str; options: ThreadOptions) -> Thread =
        |record, progress| record.thread(thread, &options, progress);

    /// The turns that have text before and after one turn of its thread.
    around(turn_id: &str; options: AroundOptions) -> Around = |record, progress| {
        let turn = record.get(turn_id, progress)?.turn?;
        match turn.thread() {
            Some(thread) => record.around(thread, turn.id(), options.reach.unwrap_or(1), progress),
            None => Ok(Around::default()),
        }
    };

    /// Searches the text of every visible turn, and gives the best hits first.
    search(query: &str; filters: SearchOptions) -> SearchResults =
        |record, progress| record.search(query, &filters, progress);

    /// The sessions and conversations that fit a question in plain words, best first. With no
    /// words, those that pass the filters, newest first. Credentials are masked.
    find(question: &str; filters: FindOptions) -> Found =
        |record, progress| record.find(question, &filters, progress);

    /// The captured sessions, newest first.
    sessions(; filters: SessionOptions) -> SessionList =
        |record, progress| record.sessions(&filters, progress);

    /// The thread of every conversation, sessions and messages alike, and whether an ignore rule
    /// covers it. A message that has no thread is found with `turns`.
    threads() -> ThreadList = |record, progress| record.threads(progress);

    /// A session or a thread of messages as a person reads it: prompts, replies, and each tool's
    /// call with its result. Credentials are masked.
    conversation(thread: &str; options: ConversationOptions) -> Conversation =
        |record, progress| record.conversation(thread, &options, progress);

    /// How many sessions, prompts and tokens there were, by day, project, model or harness.
    stats(; options: StatsOptions) -> Stats = |record, progress| record.stats(&options, progress);

    /// Writes a session's transcript, byte for byte, to a new file or to where its harness looks.
    restore(thread: &str; options: RestoreOptions) -> Restored, by_hand = |record, progress| {
        record.restore(thread, options.stream.as_deref(), options.destination()?, progress)
    };

    /// Captures what is new, gives a session back to its harness, and says how to resume it. It
    /// starts no program. It refuses the lines of an owner that is not trusted.
    resume(thread: &str; options: ResumeOptions) -> Resumption =
        |record, progress| record.resume(thread, &options, progress);

    /// Puts back all of this machine's sessions that their harnesses have deleted.
    restore_missing(; options: MissingOptions) -> PutBack =
        |record, progress| record.restore_missing(&options, progress);

    /// A session's transcript, byte for byte. Python and Node give it from a `restore` that names
    /// no file.
    transcript(thread: &str; options: TranscriptOptions) -> Bytes, by_hand = |record, progress| {
        let (mut bytes, stream) = (Vec::new(), options.stream.as_deref());
        let restored = record.restore(thread, stream, Destination::Writer(&mut bytes), progress)?;
        Ok(Bytes { bytes, problems: restored.problems })
    };

    /// A session with the seal that covers it, which `verify_bundle` checks with no record.
    /// It fails unless the session is whole. Another owner's seal names more of that owner's streams.
    bundle(thread: &str; options: BundleOptions) -> Bytes = |record, progress| {
        let mut bytes = Vec::new();
        record.bundle(thread, &options, &mut bytes, progress)?;
        Ok(Bytes { bytes, problems: Vec::new() })
    };

    /// The id of every stream.
    streams() -> Vec<StreamId> = |record, _| record.streams();

    /// A stream's turns as stored, with nothing hidden or checked.
    read_stream(stream: &str) -> StreamLines = |record, _| record.read_stream(stream);

    /// Stores bytes durably as an object, and gives its `sha256:` reference.
    put_object(data: &[u8]) -> ObjectRef = |record, _| record.put_object(data);

    /// An object's bytes, checked against its reference.
    get_object(r#ref: &str) -> Bytes =
        |record, _| Ok(Bytes { bytes: record.get_object(r#ref.parse()?)?, problems: Vec::new() });

    /// Whether an object is stored.
    has_object(r#ref: &str) -> bool = |record, _| Ok(record.has_object(r#ref.parse()?));

    /// Hides turns on every replica: by id, thread, folder, stream or age, or by text that they hold.
    forget(; options: ForgetOptions) -> Forgotten =
        |record, progress| record.forget(&options.for_store()?, progress);

    /// Removes what this machine has forgotten from the disk.
    compact() -> Compacted = |record, progress| record.compact(progress);

    /// The credentials in the record, masked, with where each is.
    secrets(; options: SecretsOptions) -> Secrets =
        |record, progress| record.secrets(&options, progress);

    /// Adds a rule that keeps sessions out of the record, and says what it matches.
    ignore(rule: &str) -> Ignored = |record, progress| record.ignore(rule, progress);

    /// Merges with the replica in the folder `other`, in both directions.
    sync(other: &Path; options: SyncOptions) -> Synced =
        |record, progress| record.sync(other, options.recover, progress);

    /// Signs what this machine's streams now hold, so that a later cut or change shows.
    seal() -> Sealed = |record, progress| record.seal(progress);

    /// Every owner that this machine knows of, with its keys and whether it is trusted.
    owners() -> Vec<OwnerSummary> = |record, progress| record.owners(progress);

    /// Accepts another machine's key, and lets it erase here what it forgets.
    trust(owner: &str; options: TrustOptions) -> OwnerSummary =
        |record, progress| record.trust(owner, &options, progress);

    /// Takes over the streams of a machine that is gone, so that this one can erase from them.
    adopt(owner: &str) -> OwnerSummary = |record, progress| record.adopt(owner, progress);

    /// Checks every id, signature, seal, object and journal.
    verify(; options: VerifyOptions) -> Verified = |record, progress| {
        if options.repair { record.repair(progress) } else { record.verify(progress) }
    };

    /// What is in the record, and how capture last went.
    status() -> CaptureStatus = |record, progress| record.status(progress);

    /// As `status`, with the record's size and sessions. It counts from the index, so it is quick.
    overview() -> RecordOverview = |record, progress| record.overview(progress);

    /// Builds the search index anew.
    reindex() -> IndexCounts = |record, progress| Ok(IndexCounts::from(&record.reindex(progress)?));

    /// Makes the key that signs every later turn, and gives its did:key.
    keygen() -> String = |record, _| Ok(record.settings().create_signing_key()?.did().to_owned());

    /// The record's folder. It is a property in Python and Node.
    root() -> String, by_hand = |record, _| Ok(record.layout().root().display().to_string());

    /// The name under which this handle writes. It is a property in Python and Node.
    owner() -> Owner, by_hand = |record, _| record.settings().owner();
}
