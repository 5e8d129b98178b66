//! Every message that is read serializes to itself, and survives its projection.
#![no_main]

use turnrecord_core::messages::c2c;
use turnrecord_core::messages::c2c::Message;

libfuzzer_sys::fuzz_target!(|printed: &[u8]| {
    for message in c2c::read(printed).messages {
        assert_eq!(Message::parse(&message.to_text(None).unwrap()).unwrap(), message);
        let Ok(turn) = c2c::project(&message) else { continue };
        let mut kept = message.json().clone();
        kept.remove("source");
        kept.remove("delivery");
        assert_eq!(*c2c::unproject(turn.json()).unwrap().json(), kept);
    }
});
