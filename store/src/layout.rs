//! Where things lie in a record.

pub(crate) const JOURNAL_FILE: &str = "journal.jsonl";
