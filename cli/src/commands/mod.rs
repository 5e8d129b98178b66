//! Each command calls the store and prints what came of it.

pub mod bundle;
pub mod capture;
pub mod export;
pub mod find;
pub mod forget;
mod hook_event;
pub mod ignore;
pub mod import;
pub mod maintain;
pub mod oats;
pub mod recall;
pub mod remote;
pub mod restore;
pub mod resume;
pub mod secrets;
pub mod sessions;
pub mod show;
pub mod stats;
pub mod status;
pub mod sync;
pub mod trust;
