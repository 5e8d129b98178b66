//! Which reports tell of a failure, and which reads may have passed over something.

use schemars::JsonSchema;
use serde::Serialize;
use turnrecord_core::conversation::Conversation;
use turnrecord_core::messages::rows::Failure;
use turnrecord_core::{Code, Error, ObjectRef, Owner, Problem, StreamId, Turn, error};
use turnrecord_store::{
    Appended, Around, CaptureStatus, Captured, Compacted, Forgotten, Found, Ignored, Imported,
    Lookup, OwnerSummary, PutBack, RecordOverview, Restored, Resumption, Sealed, SearchResults,
    Secrets, SessionList, Stats, Synced, ThreadList, TurnPage, Verified,
};

use crate::reply::{Report, listing};

impl Report for bool {}
impl Report for String {}
impl Report for Owner {}
impl Report for ObjectRef {}
impl Report for Vec<StreamId> {}
impl Report for OwnerSummary {}
impl Report for Vec<OwnerSummary> {}

/// A turn that was looked up.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline)]
pub struct MaybeTurn {
    /// The turn, if there is a visible one.
    pub turn: Option<Turn<'static>>,
    /// What had to be passed over. If no turn was found, it may be there.
    #[serde(skip)]
    pub problems: Vec<Problem>,
}

impl From<Lookup> for MaybeTurn {
    fn from(lookup: Lookup) -> Self {
        Self { turn: lookup.turn.ok(), problems: lookup.problems }
    }
}

macro_rules! reads {
    ($($type:ty),+) => {$(
        impl Report for $type {
            fn passed_over(&self) -> &[Problem] {
                &self.problems
            }
        }
    )+};
}

reads!(Around, Conversation, Found, MaybeTurn, Restored, SearchResults, SessionList, Stats);
reads!(ThreadList, TurnPage);

impl Report for Resumption {
    fn passed_over(&self) -> &[Problem] {
        &self.problems
    }

    fn failure(&self) -> Option<Error> {
        let streams = Vec::from_iter(self.choices.iter().map(|choice| choice.stream.as_str()));
        let (thread, listed) = (&self.thread, streams.join(", "));
        (!streams.is_empty()).then(|| {
            error!(Diverged, "{thread} went on in several ways; give one as stream: {listed}")
        })
    }
}

impl Report for PutBack {
    fn failure(&self) -> Option<Error> {
        listing(Code::PartlyDone, &self.problems)
    }
}

impl Report for Appended {
    fn failure(&self) -> Option<Error> {
        refusing(&self.errors)
    }
}

impl Report for Imported {
    fn failure(&self) -> Option<Error> {
        refusing(&self.errors)
    }
}

impl Report for Verified {
    fn failure(&self) -> Option<Error> {
        listing(Code::UnsoundRecord, &self.faults)
    }
}

impl Report for Captured {
    fn failure(&self) -> Option<Error> {
        listing(Code::PartlyDone, &self.failed).or_else(|| listing(Code::Incomplete, &self.damaged))
    }
}

impl Report for CaptureStatus {
    fn failure(&self) -> Option<Error> {
        listing(Code::Incomplete, &self.problems)
    }
}

impl Report for RecordOverview {
    fn failure(&self) -> Option<Error> {
        self.status.failure()
    }
}

impl Report for Forgotten {
    /// Choosing nothing is a failure, or a misspelt secret would pass for a forgotten one.
    fn failure(&self) -> Option<Error> {
        listing(Code::PartlyDone, &self.problems)
            .or_else(|| self.is_miss.then(|| error!(NotFound, "nothing was found to forget")))
    }
}

impl Report for Compacted {
    fn failure(&self) -> Option<Error> {
        listing(Code::PartlyDone, &self.problems)
    }
}

impl Report for Secrets {
    fn failure(&self) -> Option<Error> {
        listing(Code::PartlyDone, &self.problems)
    }
}

impl Report for Ignored {
    fn failure(&self) -> Option<Error> {
        listing(Code::PartlyDone, &self.problems)
    }
}

impl Report for Sealed {
    fn failure(&self) -> Option<Error> {
        listing(Code::PartlyDone, &self.problems)
    }
}

impl Report for Synced {
    fn failure(&self) -> Option<Error> {
        listing(Code::PartlyDone, &self.problems)
    }
}

fn refusing(items: &[Failure]) -> Option<Error> {
    Error::refusing(items.iter().map(|item| (item.index, &item.error)))
}
