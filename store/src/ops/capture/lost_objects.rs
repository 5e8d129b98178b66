//! Stores side files again whose objects are damaged or have gone.

use turnrecord_core::harness::Kept;
use turnrecord_core::lineage::FileTurn;
use turnrecord_core::{ObjectRef, Problem, Result, set_aside};

use crate::snapshot::Snapshot;
use crate::sources::SideFileOnDisk;
use crate::transaction::Transaction;

/// Takes from `files` what a visible turn needs. Returns what was done.
pub fn store_objects_again(
    transaction: &Transaction<'_>,
    snapshot: &Snapshot<'_>,
    files: &[SideFileOnDisk],
    problems: &mut Vec<Problem>,
) -> Result<Vec<String>> {
    let (kept, mut done) = (snapshot.kept_files()?, Vec::new());
    for file in files {
        let lost_by = |turn: &FileTurn| match &turn.kept {
            Kept::File { path, object, .. } if *path == file.relative && !turn.is_hidden => {
                transaction.storage().check_object(*object).is_err().then_some(*object)
            }
            _ => None,
        };
        let turns = kept.turns.get(&file.session().thread).into_iter().flatten();
        let lost = Vec::from_iter(turns.filter_map(lost_by));
        if !lost.is_empty()
            && let Some(Some((bytes, _))) = set_aside(file.read(), file.path.display(), problems)?
            && lost.contains(&ObjectRef::of(&bytes))
        {
            let object = transaction.put_object(&bytes)?;
            done.push(format!("{object}: stored again from {}", file.path.display()));
        }
    }
    Ok(done)
}
