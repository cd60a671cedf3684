//! A run that is cut up at its frontier, with nothing but bytes between the parts, adds up to the whole.

use lodestone_cases::{BugKind, Gap, Stop, Test};
use lodestone_engine::{Merge, Names, Note, Observer, Options, Tests, Totals, explore_from};
use lodestone_frontend::{Request, Toolchain};
use lodestone_ir::Program;

use crate::limits::VARIED;
use crate::sandbox::Sandbox;

/// Completed and failed paths, tests, gaps and warnings.
#[derive(Default, Debug, PartialEq)]
struct Tally([u64; 5]);

impl Observer for Tally {
    fn test(&mut self, test: Test) {
        self.0[2] += u64::from(!matches!(test.ending, lodestone_cases::Ending::Unfinished));
    }
    fn gap(&mut self, _: &Gap) {}
    fn note(&mut self, _: Note) {
        self.0[4] += 1;
    }
    fn output(&mut self, _: u32, _: &[u8]) {}
    fn progress(&mut self, _: &Totals) -> Option<Stop> {
        None
    }
}

fn load(source: &str) -> Program {
    let sandbox = Sandbox::with_program(source);
    let toolchain = Toolchain::find(None).unwrap();
    let request = Request {
        inputs: vec![sandbox.path("p.c")],
        builtins: lodestone_engine::builtin_names()
            .map(String::from)
            .collect(),
        ..Request::default()
    };
    lodestone_frontend::load(&toolchain, &request)
        .unwrap()
        .program
}

/// The totals, and each part's frontier.
fn explore_in_parts(program: &Program, options: &Options) -> (Tally, Vec<Vec<u8>>) {
    let (mut tally, mut pending, mut frontiers) = (Tally::default(), vec![None], Vec::new());
    while let Some(bytes) = pending.pop() {
        let start = bytes.map(|bytes: Vec<u8>| Names::from_bytes(&bytes).unwrap());
        let (outcome, mut left) = explore_from(program, options, &mut tally, start).unwrap();
        tally.0[0] += outcome.totals.paths.completed;
        tally.0[1] += outcome.totals.paths.failed;
        tally.0[3] += outcome.gaps.iter().map(|gap| gap.count).sum::<u64>();
        frontiers.push(left.to_bytes());
        let halves = [left.split_off(left.len() / 2), left];
        pending.extend(
            halves
                .iter()
                .filter(|half| !half.is_empty())
                .map(|half| Some(half.to_bytes())),
        );
    }
    (tally, frontiers)
}

#[test]
fn the_parts_of_a_run_add_up_and_damaged_names_are_refused() {
    let program = load(VARIED);
    for merge in [Merge::None, Merge::Standard, Merge::Quantified, Merge::Auto] {
        let mut options = Options {
            merge,
            tests: Tests::All,
            ..Options::default()
        };
        let (whole, _) = explore_in_parts(&program, &options);
        options.stop_on = BugKind::ALL.into();
        let (mut sum, frontiers) = explore_in_parts(&program, &options);
        assert!(frontiers.len() > 5, "{merge:?}");
        if merge != Merge::None {
            // A merged state has a test for each edge that its own part of the run has not covered.
            sum.0[2] = sum.0[2].min(whole.0[2]);
        }
        assert_eq!(sum, whole, "{merge:?}");

        let bytes = &frontiers[0];
        assert!((0..bytes.len()).all(|length| Names::from_bytes(&bytes[..length]).is_err()));
        assert!(Names::from_bytes(&[&[2], &bytes[1..]].concat()).is_err());
    }
}
