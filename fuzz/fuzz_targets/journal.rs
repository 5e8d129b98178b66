//! Any bytes frame stably, and any object that can be finished reads back as the same turn.
#![no_main]

use turnrecord_core::messages::verify;
use turnrecord_core::plan::sync::Relation;
use turnrecord_core::trust::Claim;
use turnrecord_core::turn::journal::{Entry, frame, identity};
use turnrecord_core::{Json, Turn};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let lines: Vec<_> = bytes.split(|byte| *byte == b'\n').collect();
    let identities: Vec<_> = lines.iter().map(|line| identity(line)).collect();
    turnrecord_core::plan::repair::plan_mending(&identities, &identities[1..]);
    assert_eq!(
        turnrecord_core::plan::sync::decide(&mut lines.iter(), &mut lines.iter()).unwrap().action,
        Relation::Equal
    );
    if let Ok(framed) = frame(bytes) {
        let again = frame(&bytes[..framed.valid_end]).unwrap();
        assert_eq!((again.lines, again.torn), (framed.lines, false));
    }
    for turn in
        lines.iter().filter_map(|line| Turn::finish(Json::parse_bytes(line).ok()?, None).ok())
    {
        Claim::of(&turn);
        let line = turn.to_line();
        match Entry::read(line.trim_ascii_end()) {
            Entry::Turn(read) => assert_eq!(read.id(), turn.id()),
            Entry::Opaque | Entry::Rejected(_) => assert!(!verify::verify_turn(turn.json()).sound),
            Entry::Garbage => panic!("a line that we wrote is not JSON"),
        }
    }
});
