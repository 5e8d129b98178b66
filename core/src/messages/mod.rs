//! Mail and chat: aweb's rows, the aw client's logs and c2c's messages, each to a turn and back.

pub mod aweb;
pub mod awlog;
pub mod c2c;
pub mod rows;
pub mod verify;
