//! Chooses turns by their ids.

use turnrecord_core::harness::turn_text;
use turnrecord_core::plan::forget::Chosen;
use turnrecord_core::trust::Claim;
use turnrecord_core::{Code, Result, Turn, bail};

use super::chooser::Chooser;
use crate::snapshot::id_range;

/// Each sample makes the search of the harnesses' files slower to set up.
const MOST_SAMPLES: usize = 200;
const SAMPLE_CHARS: usize = 60;
/// Shorter text is in most files by chance.
const SHORTEST_SAMPLE: usize = 4;

pub fn choose(chooser: &mut Chooser<'_>, prefixes: &[String]) -> Result<()> {
    let (snapshot, mut streams) = (chooser.snapshot, chooser.damaged_streams()?);
    let (index, mut chosen, mut unseen) = (snapshot.index()?, Chosen::default(), Vec::new());
    for prefix in prefixes {
        let ids = id_range(prefix)?;
        streams.extend(index.with_ids(&ids)?.into_iter().map(|found| found.stream.clone()));
        let mut unread = Vec::new();
        let found = snapshot.find_turn(prefix, &mut unread)?;
        // A damaged copy is found below, and named there.
        chooser.choice.problems.extend(unread.into_iter().filter(|it| it.code == Code::Io));
        match found {
            Some(turn) => {
                streams.extend(index.copies_of(&turn)?.into_iter().map(|it| it.stream.clone()));
                chosen.add_turn(&turn);
                if chooser.choice.samples.len() < MOST_SAMPLES {
                    chooser.choice.samples.extend(sample_of(&turn));
                }
            }
            None if ids.start() == ids.end() => unseen.push(*ids.start()),
            None => match snapshot.tombstoned_id(prefix)? {
                Some(id) => unseen.push(id),
                None => bail!(NotFound, "no turn {prefix}"),
            },
        }
    }
    chooser.add_copies(&chosen, &streams)?;
    // A whole id may still be found in a damaged line, or in quarantine.
    for id in unseen {
        let (known_fragments, mut alone) = (chooser.choice.fragments.len(), Chosen::default());
        alone.add(id, None);
        chooser.add_copies(&alone, &streams)?;
        if chooser.choice.turns.has(&id) {
            continue;
        }
        if chooser.choice.fragments.len() > known_fragments {
            let claim = Claim { targets: vec![id], ..Claim::by(&chooser.writer.owner) };
            chooser.choice.other_claims.push(claim);
        } else if snapshot.tombstoned_id(&id.to_string())?.is_none() {
            // One that is tombstoned and erased already needs nothing more.
            bail!(NotFound, "no turn {id}");
        }
    }
    Ok(())
}

fn sample_of(turn: &Turn<'_>) -> Option<String> {
    let text = turn_text(turn.json());
    let start: String = text.trim().lines().next()?.chars().take(SAMPLE_CHARS).collect();
    (start.len() >= SHORTEST_SAMPLE).then_some(start)
}
