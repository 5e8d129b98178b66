//! Chooses whatever holds a secret.

use std::collections::HashSet;
use std::sync::OnceLock;

use turnrecord_core::plan::forget::{self, Breadth, Reached};
use turnrecord_core::trust::{Claim, Secret, says};
use turnrecord_core::{ObjectRef, Problem, Result, error, set_aside};

use super::chooser::Chooser;
use super::files::note_outputs_in_copies;
use super::scanning::file_holds;
use crate::fs::is_draft;
use crate::parallel::parallel_map;

pub fn choose<'c>(chooser: &mut Chooser<'c>, secret: &'c Secret) -> Result<()> {
    chooser.breadth = Breadth::Everywhere(secret);
    let mut tainted = objects_holding(chooser, secret)?;
    let as_credential = OnceLock::new();
    chooser.search(
        |_| true,
        |line, _| {
            let reached = forget::matching(line, secret, &tainted);
            if let (Some(Reached::Turn(turn)), None) = (&reached, as_credential.get()) {
                says(turn.json(), |text| {
                    secret.as_credential_in(text).is_some_and(|it| as_credential.set(it).is_ok())
                });
            }
            reached
        },
    )?;
    let choice = &mut chooser.choice;
    choice.credentials.extend(secret.credentials().iter().chain(as_credential.get()));
    let against = |object: &ObjectRef| Claim::against_object(*object, &chooser.writer.owner);
    choice.other_claims.extend(tainted.iter().map(against));
    for object in choice.turns.iter().flat_map(|(_, claim)| &claim.objects) {
        tainted.remove(&ObjectRef(*object));
    }
    choice.objects.extend(tainted);
    note_outputs_in_copies(chooser, secret)?;
    // Damage may have hit the text in one copy of a turn, and left its id.
    chooser.add_copies(&chooser.chosen(), &HashSet::new())
}

/// The objects that hold `secret`, or of which a conflict copy does.
fn objects_holding(chooser: &mut Chooser<'_>, secret: &Secret) -> Result<HashSet<ObjectRef>> {
    let (snapshot, problems) = (chooser.snapshot, &mut chooser.choice.problems);
    let (files, mut tainted) = (snapshot.store.storage.object_files()?, HashSet::new());
    let answers = parallel_map(&files, |file| file_holds(&file.path, secret, snapshot.progress));
    for (file, holds_it) in files.iter().zip(answers) {
        if set_aside(holds_it, file.path.display(), problems)? != Some(true) {
            continue;
        }
        tainted.extend(file.named);
        // Compaction removes every draft.
        if file.named.is_none() && !is_draft(&file.path) {
            let stray = error!(CorruptObject, "it holds the text, and is no object; delete it");
            problems.push(Problem::new(file.path.display(), &stray));
        }
    }
    Ok(tainted)
}
