//! The cases of `cover` take, on the deployed machine code, the marker paths that the engine saw.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::time::Duration;

use lodestone_cases::{CaseEnding, Strategy};
use lodestone_device::{Core, Device, Ending, Replay};
use lodestone_search::{CoverOptions, Options, Resources, Status, World, cover};

use crate::{build, program};

#[test]
fn every_strategy_replays_on_both_cores() {
    let built = build("clang-19", program("fragments.c"), false);
    let arguments =
        ["p", "--sym-args", "0", "1", "2", "--sym-stdin", "1"].map(|word| word.as_bytes().to_vec());
    let options = Options {
        world: World {
            arguments: arguments.to_vec(),
            ..World::default()
        },
        resources: Resources {
            jobs: NonZeroUsize::MIN,
            max_time: Some(Duration::from_secs(120)),
            ..Resources::default()
        },
        ..Options::default()
    };
    let covered = cover(
        &built.loaded.program,
        &options,
        &CoverOptions::default(),
        Default::default(),
        &mut |_: &Status| None,
    )
    .unwrap();
    let strategies: BTreeSet<Strategy> = covered.cases.iter().map(|case| case.strategy).collect();
    assert_eq!(strategies, Strategy::ALL.into());

    let replay = Replay::new(&covered.markers, &arguments);
    let devices = [Core::BuiltIn, Core::PicoRv32].map(|core| Device::open(core).unwrap());
    let graph = built.firmware.graph();
    let (mut seams, mut entered) = (0, BTreeSet::new());
    for case in &covered.cases {
        let [run, other] = devices
            .each_ref()
            .map(|device| device.replay(&built.firmware, case, &replay).unwrap());
        let path: Vec<&str> = run
            .path(graph)
            .map(|block| &*graph.blocks[block as usize].label)
            .collect();
        assert!(run.faithful, "{case:?} took {path:?} to {:?}", run.ending);
        let expected = match case.ending {
            CaseEnding::Return => Ending::Returned,
            CaseEnding::Exit(status) => Ending::Exit(status),
            CaseEnding::Stop | CaseEnding::Bug(_) => Ending::Stopped,
        };
        assert_eq!(run.ending, expected, "{case:?}");
        assert_eq!((&run.steps, &run.seams), (&other.steps, &other.seams));
        seams += run.seams.len();
        entered.extend(run.path(graph));
    }
    assert!(seams > 0);
    assert_eq!(entered.len(), graph.blocks.len());
}
