//! What a harness needs in order to go on with a session.

/// Where a harness would look for a session, and the command that resumes it.
pub struct Placement {
    /// Relative to the first of the harness's roots that applies.
    pub path: String,
    /// The program and its arguments.
    pub resume: Vec<String>,
}

/// Gives a session back to its harness.
pub trait Resume {
    /// Where the session `id`, begun at `ts`, belongs when its working folder is `folder`.
    fn place(&self, id: &str, ts: &str, folder: &str) -> Placement;
}
