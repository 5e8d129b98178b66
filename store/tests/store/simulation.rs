//! Three replicas that append, capture, forget, compact and sync in a random order.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::sample::Index;

use crate::machine::{Machine, append, progress, said, seeded, write};

#[derive(Clone, Debug)]
enum Step {
    Append,
    CaptureOptions,
    ForgetOptions(Index),
    Compact,
    SyncWithNext,
    SyncWithPrevious,
    DropIndex,
}

fn steps() -> impl Strategy<Value = Vec<(usize, Step)>> {
    let step = prop_oneof![
        3 => Just(Step::Append),
        3 => Just(Step::CaptureOptions),
        3 => any::<Index>().prop_map(Step::ForgetOptions),
        3 => Just(Step::Compact),
        2 => Just(Step::SyncWithNext),
        2 => Just(Step::SyncWithPrevious),
        1 => Just(Step::DropIndex),
    ];
    prop::collection::vec((0..3_usize, step), 20..50)
}

/// What a replica has been told of.
#[derive(Clone, Default)]
struct Model {
    written: BTreeSet<String>,
    forgotten: BTreeSet<String>,
}

impl Model {
    fn visible(&self) -> Vec<String> {
        self.written.difference(&self.forgotten).cloned().collect()
    }

    fn joined(&self, other: &Self) -> Self {
        Self {
            written: &self.written | &other.written,
            forgotten: &self.forgotten | &other.forgotten,
        }
    }
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn replicas_converge_lose_nothing_and_never_remember_again(steps in steps()) {
        let machines = ["a", "b", "c"].map(Machine::new);
        for machine in &machines {
            write(&machine.transcript(machine.owner), "");
            std::fs::create_dir(machine.record.layout().root()).unwrap();
        }
        let mut models = <[Model; 3]>::default();
        let settle = [(0, Step::SyncWithNext), (1, Step::SyncWithNext), (0, Step::SyncWithNext)];
        for (number, (who, step)) in steps.into_iter().chain(settle).enumerate() {
            let (machine, text) = (&machines[who], format!("word n{number}x"));
            match step {
                Step::Append => _ = (machine.add_note(&text), models[who].written.insert(text)),
                Step::CaptureOptions => {
                    append(&machine.transcript(machine.owner), said(&text));
                    prop_assert_eq!(machine.capture(), 1);
                    models[who].written.insert(text);
                }
                Step::ForgetOptions(choice) => {
                    let hits = machine.record.search("word", &Default::default(), &progress()).unwrap().hits;
                    let ids: BTreeMap<_, _> = hits.into_iter().map(|hit| (hit.snip, hit.id)).collect();
                    if let Some((text, id)) = ids.iter().nth(choice.index(ids.len().max(1))) {
                        machine.forget(*id);
                        models[who].forgotten.insert(text.clone());
                    }
                }
                Step::Compact => _ = machine.compact(),
                Step::DropIndex => machine.record.drop_index().unwrap(),
                Step::SyncWithNext | Step::SyncWithPrevious => {
                    let other = (who + if matches!(step, Step::SyncWithNext) { 1 } else { 2 }) % 3;
                    machine.sync(&machines[other]);
                    models[who] = models[who].joined(&models[other]);
                    models[other] = models[who].clone();
                    prop_assert_eq!(machines[other].find("word"), models[other].visible());
                }
            }
            prop_assert_eq!(machine.find("word"), models[who].visible());
        }

        // Once each owner adopts and compacts, what was forgotten is in no byte anywhere.
        for machine in &machines {
            machine.compact().unadopted.into_iter().for_each(|id| machine.forget(id));
            machine.compact();
        }
        [(0, 1), (1, 2), (0, 1)].into_iter().for_each(|(who, other)| _ = machines[who].sync(&machines[other]));
        for machine in &machines {
            prop_assert_eq!(machine.journals(), machines[0].journals());
            prop_assert_eq!((machine.find("word"), machine.faults()), (models[0].visible(), vec![]));
            prop_assert!(models[0].forgotten.iter().all(|text| machine.files_with(text).is_empty()));
        }
    }
}
