/*
 * libturnrecord: immutable, content-addressed records of agents' conversations.
 * Generated from ffi/src by `make generate`. MIT licence.
 *
 * The contract, for every function:
 *
 *  - Checking only the status is safe. TR_OK means that the call did all that was asked, and that
 *    whatever it checked holds. Treat every other number as a failure, those you do not know too.
 *  - `*out` and `*error` are always written, whatever the status, and are always safe to free.
 *    One with nothing to give is null. They need no initial value, and an old one is not freed.
 *  - A failure may still give a report in `*out`: the checks on a bad turn, say, or the sound part
 *    of a damaged record. `*error` has a message exactly when the status is not TR_OK. `error` may
 *    be null.
 *  - Free what a call wrote once, with the tr_..._free of its type. A tr_str, and whatever a
 *    tr_..._get returns, is lent: it lasts as long as what it came from, and is never freed.
 *  - Inputs are a pointer and a length, and need no NUL. Text is UTF-8, and structured values
 *    are JSON. Nothing is kept after the call. An optional input, `options` and `progress`
 *    among them, may be null (with length 0).
 *  - A null where a value is needed is TR_INVALID_ARGUMENT. Any other pointer must be valid.
 *  - Every call may run on several threads at once, but nothing may be freed while it is in use.
 *    There is no global state, and no panic unwinds into C.
 *
 * While the number in the shared library's name stays the same, so do the functions' signatures,
 * the statuses' numbers and the structs' members. A release may add functions, statuses, options
 * and members of reports, and members at the end of tr_hit, tr_session, tr_turn and tr_part. So
 * use those four only through the pointers that you are given.
 */

#ifndef TURNRECORD_H
#define TURNRECORD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TR_VERSION "0.2.0"
#define TR_VERSION_MAJOR 0
#define TR_VERSION_MINOR 2
#define TR_VERSION_PATCH 0

#define TR_OK 0
#define TR_INVALID_ARGUMENT 1
#define TR_INTERNAL 2
#define TR_CANCELLED 3
#define TR_TOO_LARGE 4
#define TR_INVALID_JSON 10
#define TR_INVALID_NUMBER 11
#define TR_DUPLICATE_KEY 12
#define TR_LONE_SURROGATE 13
#define TR_UNSUPPORTED_VALUE 14
#define TR_TOO_DEEP 15
#define TR_INVALID_TURN 20
#define TR_ID_MISMATCH 21
#define TR_BAD_ENVELOPE_SIGNATURE 22
#define TR_INCONSISTENT_PAYLOAD 23
#define TR_BAD_SOURCE_SIGNATURE 24
#define TR_LATER_VERSION 25
#define TR_INVALID_KEY 26
#define TR_BAD_SIGNATURE 27
#define TR_UNVERIFIED 28
#define TR_MISSING 30
#define TR_WRONG_TYPE 31
#define TR_NOT_OBJECT 32
#define TR_UNKNOWN_VALUE 33
#define TR_EMPTY 34
#define TR_UNSUPPORTED_VERSION 35
#define TR_LEGACY_SIGNATURE 36
#define TR_INVALID_NAME 40
#define TR_NOT_OWNER 41
#define TR_OWNER_UNKNOWN 42
#define TR_CORRUPT_JOURNAL 43
#define TR_DIVERGED 44
#define TR_LOCK_TIMEOUT 45
#define TR_MISSING_OBJECT 46
#define TR_CORRUPT_OBJECT 47
#define TR_NOT_FOUND 48
#define TR_AMBIGUOUS 49
#define TR_FORGOTTEN 50
#define TR_ALREADY_EXISTS 51
#define TR_INVALID_IGNORE 52
#define TR_INVALID_CONFIG 53
#define TR_AUTHORITY_MISMATCH 54
#define TR_IO 55
#define TR_INDEX 56
#define TR_CHANGED 57
#define TR_LATER_FORMAT 58
#define TR_MISSING_LINES 59
#define TR_INCOMPLETE 60
#define TR_REFUSED 61
#define TR_UNSOUND_RECORD 62
#define TR_PARTLY_DONE 63
#define TR_BROKEN_SEAL 64
#define TR_UNKNOWN_KEY 65
#define TR_NOT_ERASED 66
#define TR_HOLDS_CREDENTIAL 67
#define TR_UNREACHABLE 68
#define TR_BAD_REMOTE 69

// The hits of one search. Free it with `tr_hits_free`.
typedef struct tr_hits tr_hits;

// A turn's text, in order. A harness's bookkeeping has no parts.
typedef struct tr_parts tr_parts;

// A record on disk. Any number of threads may use one at once.
typedef struct tr_record tr_record;

// A list of sessions. Free the one that a call gave with `tr_sessions_free`.
typedef struct tr_sessions tr_sessions;

// Turns that are read one at a time. Free it with `tr_turns_free`.
typedef struct tr_turns tr_turns;

// Bytes that the caller owns, and frees with `tr_buffer_free`. A NUL follows them, which `len`
// does not count. Where a call had nothing to give, `data` is null.
typedef struct tr_buffer {
  char *data;
  size_t len;
} tr_buffer;

// `TR_OK`, or why a call failed.
typedef int32_t tr_status;

// UTF-8 text that lasts as long as the struct that holds it. `data` is never null: a field with no
// value is empty. A NUL follows the text, which `len` does not count. The text may hold NULs too.
typedef struct tr_str {
  const char *data;
  size_t len;
} tr_str;

// A sound turn. Free it with `tr_turn_free`.
typedef struct tr_turn {
  // `t1:` and 64 hex digits.
  struct tr_str id;
  // Its time, as it was written.
  struct tr_str ts;
  // Who spoke. For a session, the machine that captured it.
  struct tr_str from;
  // Who was addressed, joined by commas.
  struct tr_str to;
  // The conversation that it belongs to.
  struct tr_str thread;
  // Such as `session`, `mail`, `chat` or `note`.
  struct tr_str kind;
  // The harness or messenger that it came from.
  struct tr_str source;
  // Its line in a session's transcript, counted from 1, or else 0.
  uint64_t line;
  // Its text. Never null.
  const struct tr_parts *parts;
  // The whole turn.
  struct tr_str json;
} tr_turn;

// A piece of a turn's text.
typedef struct tr_part {
  // `user`, `assistant`, `thinking`, `tool_use`, `tool_result`, `system`, `attachment`, the type
  // of a part that this release does not know, or the kind of a turn that is not a session's.
  struct tr_str role;
  // Never blank. An image or a document is a short description.
  struct tr_str text;
} tr_part;

// `callback` runs on the calling thread, every 50 ms and once at the end, and cancels the call
// by returning false. `stage` lasts until it returns.
typedef struct tr_progress {
  bool (*callback)(void *user, const char *stage, uint64_t done, uint64_t total);
  void *user;
} tr_progress;

// A piece of text that a search found.
typedef struct tr_hit {
  // Its turn's id.
  struct tr_str id;
  // Its turn's time.
  struct tr_str ts;
  // Who spoke. For a session, the machine that captured it.
  struct tr_str from;
  // Who was addressed, joined by commas.
  struct tr_str to;
  // Its turn's thread.
  struct tr_str thread;
  // Its turn's kind.
  struct tr_str kind;
  // The harness or messenger that it came from.
  struct tr_str source;
  // The stream that it was read from.
  struct tr_str stream;
  // The text's role, as in `tr_part`.
  struct tr_str role;
  // The text around the match, on one line.
  struct tr_str snip;
  // For signed mail, `verified`, `verified_legacy`, `unverified` or `failed`.
  struct tr_str status;
  // The whole hit, as `tr_record_search` gives it.
  struct tr_str json;
} tr_hit;

// A session, as its current version has it.
typedef struct tr_session {
  // Its name, for `tr_record_thread`.
  struct tr_str thread;
  // Its harness.
  struct tr_str source;
  // The latest time in it.
  struct tr_str last_ts;
  // The first folder that it worked in.
  struct tr_str cwd;
  // The harness's title, or else the first prompt.
  struct tr_str title;
  // The stream of its current version.
  struct tr_str stream;
  // How many visible turns it has.
  uint64_t turns;
  // The sessions that it started. Never null, and freed with it.
  const struct tr_sessions *subagents;
  // The whole session, as `tr_record_sessions` gives it.
  struct tr_str json;
} tr_session;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Frees what `buffer` holds and empties it. Null, and an empty buffer, are fine.
void tr_buffer_free(struct tr_buffer *buffer);

// The library's version, to compare with `TR_VERSION`. Do not free it.
const char *tr_version(void);

// A status's name, as Python, Node and the command spell it. Do not free it.
const char *tr_status_name(tr_status status);

// Panics inside the library and returns `TR_INTERNAL`, to prove that none gets out.
tr_status tr_test_panic(struct tr_buffer *error);

// A new 32-byte seed, from the operating system's randomness.
tr_status tr_key_generate(struct tr_buffer *out, struct tr_buffer *error);

// A seed's did:key.
tr_status tr_key_did(const void *seed,
                     size_t seed_len,
                     struct tr_buffer *out,
                     struct tr_buffer *error);

// The signature of `payload`, in unpadded base64.
tr_status tr_sign(const void *seed,
                  size_t seed_len,
                  const void *payload,
                  size_t payload_len,
                  struct tr_buffer *out,
                  struct tr_buffer *error);

// The turn with its id and an envelope signature.
tr_status tr_sign_turn(const void *seed,
                       size_t seed_len,
                       const char *turn,
                       size_t turn_len,
                       struct tr_buffer *out,
                       struct tr_buffer *error);

// `TR_OK` only if `signature` is `did`'s signature of `payload`. Otherwise `TR_BAD_SIGNATURE`, or
// `TR_UNVERIFIED` where there is no signature or no did:key. `*out` is the text `verified`,
// `failed` or `unverified`.
tr_status tr_verify_signature(const char *did,
                              size_t did_len,
                              const void *payload,
                              size_t payload_len,
                              const char *signature,
                              size_t signature_len,
                              struct tr_buffer *out,
                              struct tr_buffer *error);

// The did:key of a 32-byte public key.
tr_status tr_did_from_public_key(const void *key,
                                 size_t key_len,
                                 struct tr_buffer *out,
                                 struct tr_buffer *error);

// The 32-byte public key in a did:key.
tr_status tr_public_key_from_did(const char *did,
                                 size_t did_len,
                                 struct tr_buffer *out,
                                 struct tr_buffer *error);

// The did:aw of a did:key.
tr_status tr_stable_id_from_did(const char *did,
                                size_t did_len,
                                struct tr_buffer *out,
                                struct tr_buffer *error);

// The canonical form of any JSON value.
tr_status tr_canonical_json(const char *json,
                            size_t json_len,
                            struct tr_buffer *out,
                            struct tr_buffer *error);

// The canonical form of a turn without its `id` and `sig`.
tr_status tr_core_bytes(const char *turn,
                        size_t turn_len,
                        struct tr_buffer *out,
                        struct tr_buffer *error);

// The id that a turn's content gives it: `t1:` and 64 hex digits.
tr_status tr_turn_id(const char *turn,
                     size_t turn_len,
                     struct tr_buffer *out,
                     struct tr_buffer *error);

// The turn with its id.
tr_status tr_finish_turn(const char *turn,
                         size_t turn_len,
                         struct tr_buffer *out,
                         struct tr_buffer *error);

// `TR_OK` only if a turn's id fits its content and no signature in it fails. Otherwise the code of
// the first of the `reasons` in the report, `{ok, sound, id, reasons, ...}`. An encrypted message's
// signature is checked only if `turn` is `{turn, objects}`, as `tr_aweb_project` gives it.
//
// Anyone can make such a turn. To learn who did, use `tr_verify_signed_turn`, or for a message's
// own signature `tr_aweb_verification_status`.
tr_status tr_verify_turn(const char *turn,
                         size_t turn_len,
                         struct tr_buffer *out,
                         struct tr_buffer *error);

// As `tr_verify_turn`, and the envelope signature must be `did`'s. A turn that has none is
// `TR_UNVERIFIED`, and one that another key signed is `TR_BAD_SIGNATURE`.
tr_status tr_verify_signed_turn(const char *did,
                                size_t did_len,
                                const char *turn,
                                size_t turn_len,
                                struct tr_buffer *out,
                                struct tr_buffer *error);

// How two copies of a stream, each an array of turns, stand: `{action, shared}`. Copies that
// cannot be merged are `TR_DIVERGED`.
tr_status tr_merge_decide(const char *local,
                          size_t local_len,
                          const char *foreign,
                          size_t foreign_len,
                          struct tr_buffer *out,
                          struct tr_buffer *error);

// The record that an object of streams amounts to: `{visible, hidden, rejected}`. With any turn
// rejected, `TR_REFUSED`. `record_owner` may be null.
tr_status tr_merge_effective(const char *streams,
                             size_t streams_len,
                             const char *record_owner,
                             size_t record_owner_len,
                             struct tr_buffer *out,
                             struct tr_buffer *error);

// All that a turn says, with a newline between its parts. It may be empty.
tr_status tr_turn_text(const char *turn,
                       size_t turn_len,
                       struct tr_buffer *out,
                       struct tr_buffer *error);

// A row as `{turn, objects}`; `tr_record_append` takes that as it is. `kind` is `mail`,
// `chat` or null.
tr_status tr_aweb_project(const char *row,
                          size_t row_len,
                          const char *kind,
                          size_t kind_len,
                          struct tr_buffer *out,
                          struct tr_buffer *error);

// The row that a turn came from. `envelope` is null, or the object of an encrypted message.
tr_status tr_aweb_unproject(const char *turn,
                            size_t turn_len,
                            const char *envelope,
                            size_t envelope_len,
                            struct tr_buffer *out,
                            struct tr_buffer *error);

// A row's status as aweb gives it. `*out` is the text `verified` (`TR_OK`), `verified_legacy`
// (`TR_LEGACY_SIGNATURE`), `unverified` (`TR_UNVERIFIED`) or `failed` (`TR_BAD_SOURCE_SIGNATURE`).
tr_status tr_aweb_verification_status(const char *row,
                                      size_t row_len,
                                      struct tr_buffer *out,
                                      struct tr_buffer *error);

// The bytes that a sender signs, from an object of a message's fields.
tr_status tr_aweb_canonical_payload(const char *fields,
                                    size_t fields_len,
                                    struct tr_buffer *out,
                                    struct tr_buffer *error);

// The turn for an entry of `account`'s comm log.
tr_status tr_aweb_project_comm_log(const char *entry,
                                   size_t entry_len,
                                   const char *account,
                                   size_t account_len,
                                   struct tr_buffer *out,
                                   struct tr_buffer *error);

// The comm log entry that a turn came from.
tr_status tr_aweb_unproject_comm_log(const char *turn,
                                     size_t turn_len,
                                     struct tr_buffer *out,
                                     struct tr_buffer *error);

// The turn for an entry of an interaction log. `workspace` may be null.
tr_status tr_aweb_project_interaction_log(const char *entry,
                                          size_t entry_len,
                                          const char *account,
                                          size_t account_len,
                                          const char *workspace,
                                          size_t workspace_len,
                                          struct tr_buffer *out,
                                          struct tr_buffer *error);

// The interaction log entry that a turn came from.
tr_status tr_aweb_unproject_interaction_log(const char *turn,
                                            size_t turn_len,
                                            struct tr_buffer *out,
                                            struct tr_buffer *error);

// Validates a c2c message, and gives its v1 fields as c2c writes them.
tr_status tr_c2c_parse(const char *message,
                       size_t message_len,
                       struct tr_buffer *out,
                       struct tr_buffer *error);

// As `tr_c2c_parse`, followed by the members of `legacy`, an object or null.
tr_status tr_c2c_serialize(const char *message,
                           size_t message_len,
                           const char *legacy,
                           size_t legacy_len,
                           struct tr_buffer *out,
                           struct tr_buffer *error);

// What a c2c command printed, as `{messages, skipped, errors}`. With any error, `TR_REFUSED`.
tr_status tr_c2c_read(const char *output,
                      size_t output_len,
                      struct tr_buffer *out,
                      struct tr_buffer *error);

// The turn for a c2c message.
tr_status tr_c2c_project(const char *message,
                         size_t message_len,
                         struct tr_buffer *out,
                         struct tr_buffer *error);

// The c2c message that a turn came from.
tr_status tr_c2c_unproject(const char *turn,
                           size_t turn_len,
                           struct tr_buffer *out,
                           struct tr_buffer *error);

// The did:key that signed an encrypted envelope. Unless its signature holds,
// `TR_BAD_SOURCE_SIGNATURE`.
tr_status tr_aweb_verify_envelope(const char *envelope,
                                  size_t envelope_len,
                                  struct tr_buffer *out,
                                  struct tr_buffer *error);

// The bytes that the `signature` of an encrypted envelope covers.
tr_status tr_aweb_envelope_signed_bytes(const char *envelope,
                                        size_t envelope_len,
                                        struct tr_buffer *out,
                                        struct tr_buffer *error);

// `object` again, if it is exactly awid's canonical JSON of an object. Every parser reads from such
// text what was signed.
tr_status tr_aweb_parse_canonical(const char *object,
                                  size_t object_len,
                                  struct tr_buffer *out,
                                  struct tr_buffer *error);

// The bytes that an object's `signature` covers: awid's canonical JSON of its other members.
tr_status tr_aweb_object_signed_bytes(const char *object,
                                      size_t object_len,
                                      struct tr_buffer *out,
                                      struct tr_buffer *error);

// The object in canonical form, with a `signature` over its other members.
tr_status tr_aweb_sign_object(const void *seed,
                              size_t seed_len,
                              const char *object,
                              size_t object_len,
                              struct tr_buffer *out,
                              struct tr_buffer *error);

// As `tr_verify_signature`, for an object's `signature`.
tr_status tr_aweb_verify_object(const char *did,
                                size_t did_len,
                                const char *object,
                                size_t object_len,
                                struct tr_buffer *out,
                                struct tr_buffer *error);

// `TR_OK` only if `bundle` is a whole session, as the key `did` sealed it. The report is a
// BundleVerdict, as in docs/reference.md. To learn whose a bundle is, pass a null `did`: one that
// holds is then `TR_UNVERIFIED`, since anyone can make a key.
tr_status tr_verify_bundle(const void *bundle,
                           size_t bundle_len,
                           const char *did,
                           size_t did_len,
                           struct tr_buffer *out,
                           struct tr_buffer *error);

// What a seal says of a journal whose turns have the `ids` in this array: `{count, chain}`. They
// follow the head `after`, which is null at a journal's start.
tr_status tr_seals_chain(const char *ids,
                         size_t ids_len,
                         const char *after,
                         size_t after_len,
                         struct tr_buffer *out,
                         struct tr_buffer *error);

// The signed seal for `draft`, which is `{owner, ts, streams}`. It follows that owner's `earlier`
// seals: an array of which the last is enough, or null for the first seal.
tr_status tr_seals_make(const void *seed,
                        size_t seed_len,
                        const char *draft,
                        size_t draft_len,
                        const char *earlier,
                        size_t earlier_len,
                        struct tr_buffer *out,
                        struct tr_buffer *error);

// `TR_OK` only if the `turns` of `stream` are exactly those that its owner's `seals` give last, and
// only `keys` have signed those. All three are arrays. The report is `{ok, proved, reason}`. Turns
// that are not sealed yet are `TR_UNVERIFIED`.
tr_status tr_seals_verify(const char *keys,
                          size_t keys_len,
                          const char *stream,
                          size_t stream_len,
                          const char *turns,
                          size_t turns_len,
                          const char *seals,
                          size_t seals_len,
                          struct tr_buffer *out,
                          struct tr_buffer *error);

// What the tombstones in an object of `streams` do on the machine that has `policy`:
// `{hidden, erased}`. A turn that is not sound is a failure.
tr_status tr_policy_weigh(const char *policy,
                          size_t policy_len,
                          const char *streams,
                          size_t streams_len,
                          struct tr_buffer *out,
                          struct tr_buffer *error);

// What a sync under `rules` would do about `stream`: `{action, side, shared, up_to, reason}`.
// `copies` has arrays of turns: the `local` and the `other` copy, where there is one, and the `seals`
// of the stream's owner. `TR_OK` only if the action is `nothing` or `extend`.
tr_status tr_policy_next_step(const char *rules,
                              size_t rules_len,
                              const char *stream,
                              size_t stream_len,
                              const char *copies,
                              size_t copies_len,
                              struct tr_buffer *out,
                              struct tr_buffer *error);

// The fields of a turn that is given as JSON. One that is not sound gives only a status.
tr_status tr_turn_parse(const char *turn,
                        size_t turn_len,
                        const struct tr_turn **out,
                        struct tr_buffer *error);

// Frees a turn, with its strings and parts. Null is fine.
void tr_turn_free(const struct tr_turn *turn);

// How many parts there are. Null has none.
size_t tr_parts_count(const struct tr_parts *parts);

// The part at `index`, counted from 0, or null past the end. It lasts as long as its turn.
const struct tr_part *tr_parts_get(const struct tr_parts *parts, size_t index);

// Opens the record in the folder `root`, touching nothing yet. A null `root` or `owner` is chosen
// as the command chooses it, and an empty one is refused.
tr_status tr_record_open(const char *root,
                         size_t root_len,
                         const char *owner,
                         size_t owner_len,
                         struct tr_record **out,
                         struct tr_buffer *error);

// A second handle on `record`, which waits at most `seconds` for another writer and then gives
// `TR_LOCK_TIMEOUT`. Free each of the two.
tr_status tr_record_with_lock_timeout(const struct tr_record *record,
                                      double seconds,
                                      struct tr_record **out,
                                      struct tr_buffer *error);

// Frees the handle. What was read through it stays valid. Null is fine.
void tr_record_free(struct tr_record *record);

// Performs any operation in docs/reference.md that takes no bytes and gives one reply. `subject`
// is its argument, or null if it has none. `options` are its options or, for `append`, its turns.
tr_status tr_record_call(const struct tr_record *record,
                         const char *name,
                         size_t name_len,
                         const char *subject,
                         size_t subject_len,
                         const char *options,
                         size_t options_len,
                         const struct tr_progress *progress,
                         struct tr_buffer *out,
                         struct tr_buffer *error);

// An array of `tr_verify_turn`'s report on each item of an array, on all cores. If any item is not
// `TR_OK`, `TR_REFUSED`.
tr_status tr_verify_turns(const char *turns,
                          size_t turns_len,
                          const struct tr_progress *progress,
                          struct tr_buffer *out,
                          struct tr_buffer *error);

// An array of the status of each row of an array, on all cores. If any is not `verified`,
// `TR_REFUSED`.
tr_status tr_aweb_verification_statuses(const char *rows,
                                        size_t rows_len,
                                        const struct tr_progress *progress,
                                        struct tr_buffer *out,
                                        struct tr_buffer *error);

// Projects the rows of an exported file. Options: `kind`, `account`, `workspace`. A bad row is in
// the report's `errors` by position and makes the status `TR_REFUSED`. The rest land.
tr_status tr_record_import(const struct tr_record *record,
                           const char *file,
                           size_t file_len,
                           const char *options,
                           size_t options_len,
                           const struct tr_progress *progress,
                           struct tr_buffer *out,
                           struct tr_buffer *error);

// Stores an object, and gives its `sha256:` reference.
tr_status tr_record_put_object(const struct tr_record *record,
                               const void *object,
                               size_t object_len,
                               struct tr_buffer *out,
                               struct tr_buffer *error);

// An object's bytes, checked against its reference.
tr_status tr_record_get_object(const struct tr_record *record,
                               const char *reference,
                               size_t reference_len,
                               struct tr_buffer *out,
                               struct tr_buffer *error);

// Whether an object is stored. Either answer is `TR_OK`.
tr_status tr_record_has_object(const struct tr_record *record,
                               const char *reference,
                               size_t reference_len,
                               bool *out,
                               struct tr_buffer *error);

// A stream's turns as stored, with nothing hidden. A stream that does not exist has none.
tr_status tr_record_read_stream(const struct tr_record *record,
                                const char *stream,
                                size_t stream_len,
                                struct tr_turns **out,
                                struct tr_buffer *error);

// A thread's visible turns, in order. A thread that does not exist has none.
tr_status tr_record_thread(const struct tr_record *record,
                           const char *thread,
                           size_t thread_len,
                           struct tr_turns **out,
                           struct tr_buffer *error);

// As `tr_record_thread`, with the options of `thread`. It first indexes what is new, which
// `progress` can watch and cancel.
tr_status tr_record_thread_with(const struct tr_record *record,
                                const char *thread,
                                size_t thread_len,
                                const char *options,
                                size_t options_len,
                                const struct tr_progress *progress,
                                struct tr_turns **out,
                                struct tr_buffer *error);

// The next turn, as JSON. At the end, `TR_OK` with `out->data` null. If something was passed over,
// a status that says what comes once before that.
tr_status tr_turns_next(const struct tr_turns *turns,
                        struct tr_buffer *out,
                        struct tr_buffer *error);

// As `tr_turns_next`, but gives a struct, and null at the end. A stream's line that is not a sound
// turn gives only a status, and the next call goes on after it.
tr_status tr_turns_next_turn(const struct tr_turns *turns,
                             const struct tr_turn **out,
                             struct tr_buffer *error);

// Frees the iterator. The turns that it gave stay valid. Null is fine.
void tr_turns_free(struct tr_turns *turns);

// As `tr_record_search`, but gives structs. With `TR_INCOMPLETE` the list has what is sound.
tr_status tr_record_list_hits(const struct tr_record *record,
                              const char *query,
                              size_t query_len,
                              const char *options,
                              size_t options_len,
                              const struct tr_progress *progress,
                              struct tr_hits **out,
                              struct tr_buffer *error);

// How many hits there are. Null has none.
size_t tr_hits_count(const struct tr_hits *hits);

// The hit at `index`, counted from 0, or null past the end. It lasts as long as `hits`.
const struct tr_hit *tr_hits_get(const struct tr_hits *hits, size_t index);

// Frees the list, with every hit in it. Null is fine.
void tr_hits_free(struct tr_hits *hits);

// As `tr_record_sessions`, but gives structs. With `TR_INCOMPLETE` the list has what is sound.
tr_status tr_record_list_sessions(const struct tr_record *record,
                                  const char *options,
                                  size_t options_len,
                                  const struct tr_progress *progress,
                                  struct tr_sessions **out,
                                  struct tr_buffer *error);

// How many sessions there are, not counting their subagents. Null has none.
size_t tr_sessions_count(const struct tr_sessions *sessions);

// The session at `index`, counted from 0, or null past the end. It lasts as long as `sessions`.
const struct tr_session *tr_sessions_get(const struct tr_sessions *sessions, size_t index);

// Frees the list, with every session in it. Null is fine.
void tr_sessions_free(struct tr_sessions *sessions);

// Appends an array of turns durably, each id once: `{ids, appended, duplicates, errors}`. A bad
// turn is in `errors` by position and makes the status `TR_REFUSED`. The rest land. An item
// may be `{turn, objects}`, as a projection gives it.
tr_status tr_record_append(const struct tr_record *record,
                           const char *stream,
                           size_t stream_len,
                           const char *turns,
                           size_t turns_len,
                           const struct tr_progress *progress,
                           struct tr_buffer *out,
                           struct tr_buffer *error);

// The visible turn with this id or unique prefix, or the text `null`.
tr_status tr_record_get(const struct tr_record *record,
                        const char *id,
                        size_t id_len,
                        struct tr_buffer *out,
                        struct tr_buffer *error);

// The visible turn that was made from the message with this id, or the text `null`.
tr_status tr_record_get_by_origin(const struct tr_record *record,
                                  const char *message_id,
                                  size_t message_id_len,
                                  const char *options,
                                  size_t options_len,
                                  const struct tr_progress *progress,
                                  struct tr_buffer *out,
                                  struct tr_buffer *error);

// A page of turns: `{turns, next}`. The option `after` takes `next`, which is null on the last.
tr_status tr_record_turns(const struct tr_record *record,
                          const char *options,
                          size_t options_len,
                          const struct tr_progress *progress,
                          struct tr_buffer *out,
                          struct tr_buffer *error);

// An array of the ids of all streams.
tr_status tr_record_streams(const struct tr_record *record,
                            struct tr_buffer *out,
                            struct tr_buffer *error);

// An array of hits. `tr_record_list_hits` gives them as structs.
tr_status tr_record_search(const struct tr_record *record,
                           const char *query,
                           size_t query_len,
                           const char *options,
                           size_t options_len,
                           const struct tr_progress *progress,
                           struct tr_buffer *out,
                           struct tr_buffer *error);

// An array of sessions, newest first. `tr_record_list_sessions` gives them as structs.
tr_status tr_record_sessions(const struct tr_record *record,
                             const char *options,
                             size_t options_len,
                             const struct tr_progress *progress,
                             struct tr_buffer *out,
                             struct tr_buffer *error);

// One pass. If a file failed, `TR_PARTLY_DONE`. If none did but the index found damage,
// `TR_INCOMPLETE`.
tr_status tr_record_capture(const struct tr_record *record,
                            const char *options,
                            size_t options_len,
                            const struct tr_progress *progress,
                            struct tr_buffer *out,
                            struct tr_buffer *error);

// What `turn-record capture --status` shows. With any `problems`, `TR_INCOMPLETE`.
tr_status tr_record_status(const struct tr_record *record,
                           const struct tr_progress *progress,
                           struct tr_buffer *out,
                           struct tr_buffer *error);

// Writes a transcript.
tr_status tr_record_restore(const struct tr_record *record,
                            const char *thread,
                            size_t thread_len,
                            const char *options,
                            size_t options_len,
                            const struct tr_progress *progress,
                            struct tr_buffer *out,
                            struct tr_buffer *error);

// A transcript's bytes.
tr_status tr_record_transcript(const struct tr_record *record,
                               const char *thread,
                               size_t thread_len,
                               const char *options,
                               size_t options_len,
                               const struct tr_progress *progress,
                               struct tr_buffer *out,
                               struct tr_buffer *error);

// A session with the seal that covers it, for `tr_verify_bundle`.
tr_status tr_record_bundle(const struct tr_record *record,
                           const char *thread,
                           size_t thread_len,
                           const char *options,
                           size_t options_len,
                           const struct tr_progress *progress,
                           struct tr_buffer *out,
                           struct tr_buffer *error);

// Checks everything: `{ok, faults, ...}`. With any fault, `TR_UNSOUND_RECORD`.
tr_status tr_record_verify(const struct tr_record *record,
                           const char *options,
                           size_t options_len,
                           const struct tr_progress *progress,
                           struct tr_buffer *out,
                           struct tr_buffer *error);

// Writes tombstones. With any `problems`, `TR_PARTLY_DONE`. If it chose nothing,
// `TR_NOT_FOUND`.
tr_status tr_record_forget(const struct tr_record *record,
                           const char *options,
                           size_t options_len,
                           const struct tr_progress *progress,
                           struct tr_buffer *out,
                           struct tr_buffer *error);

// Removes what this machine has forgotten. With any `problems`, `TR_PARTLY_DONE`.
tr_status tr_record_compact(const struct tr_record *record,
                            const struct tr_progress *progress,
                            struct tr_buffer *out,
                            struct tr_buffer *error);

// Merges with the replica in `folder`. With any `problems`, `TR_PARTLY_DONE`.
tr_status tr_record_sync(const struct tr_record *record,
                         const char *folder,
                         size_t folder_len,
                         const char *options,
                         size_t options_len,
                         const struct tr_progress *progress,
                         struct tr_buffer *out,
                         struct tr_buffer *error);

// Builds the index anew, and gives its counts.
tr_status tr_record_reindex(const struct tr_record *record,
                            const struct tr_progress *progress,
                            struct tr_buffer *out,
                            struct tr_buffer *error);

// Makes the key that signs every later turn, and gives its did:key as a JSON string.
tr_status tr_record_keygen(const struct tr_record *record,
                           struct tr_buffer *out,
                           struct tr_buffer *error);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* TURNRECORD_H */
