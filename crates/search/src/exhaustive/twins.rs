//! The race between merged states and their twins.
//!
//! A merged state may finish what no other could, but its turns are slow, and a run that will not finish
//! is judged by what it covers. So once a speculation has had a head start, twins explore the same paths
//! with joins alone. Whichever side ends first has its paths counted, and the other is dropped.

use std::sync::{Arc, Weak};

use lodestone_exec::{Counts, Machine};
use lodestone_merge::{MergeState, Merger, Speculation};
use rustc_hash::FxHashSet;

use super::inventory::ListedTwins;

#[derive(Default)]
pub struct Twins<'p> {
    groups: Vec<Group<'p>>,
    /// The speculations that have a group. Its weak pointer keeps the address from being used again.
    known: FxHashSet<*const Speculation<'p>>,
}

/// The twins of one speculation on this worker.
struct Group<'p> {
    speculation: Weak<Speculation<'p>>,
    states: usize,
    ended: Counts,
    /// Several workers may have a group for one speculation. Only the first one's paths show in the totals.
    is_counted: bool,
}

impl<'p> Group<'p> {
    /// The speculation, while the race is on.
    fn rival(&self) -> Option<Arc<Speculation<'p>>> {
        (self.speculation.upgrade()).filter(|speculation| speculation.is_open() && self.states > 0)
    }
}

impl<'p> Twins<'p> {
    /// The first twin of a speculation, unless it has had one.
    pub fn start(
        &mut self,
        machine: &mut Machine<'p>,
        speculation: &Arc<Speculation<'p>>,
    ) -> Option<MergeState<'p>> {
        self.known.insert(Arc::as_ptr(speculation)).then_some(())?;
        let (root, is_counted) =
            speculation.first_twin(&mut machine.terms, self.groups.len() as u32)?;
        self.groups.push(Group {
            speculation: Arc::downgrade(speculation),
            states: 1,
            ended: Counts::default(),
            is_counted,
        });
        Some(root)
    }

    pub fn is_racing(&self, group: u32) -> bool {
        self.groups[group as usize].rival().is_some()
    }

    /// Moves the paths that a twin's turn has ended from the machine's counts to its group's.
    /// `successors` is how many states the twin has become.
    pub fn note_turn(
        &mut self,
        machine: &mut Machine<'p>,
        merger: &mut Merger<'p>,
        group: u32,
        ended: Counts,
        successors: usize,
    ) {
        machine.counts = machine.counts - ended;
        let group = &mut self.groups[group as usize];
        let rival = group.rival();
        group.ended += ended;
        group.states = group.states + successors - 1;
        if let Some(rival) = rival.filter(|_| group.states == 0) {
            merger.yield_to_twins(machine, &rival, group.ended);
        }
    }

    /// Ends every race, in favour of the merged states.
    pub fn withdraw(&mut self) {
        self.groups.iter_mut().for_each(|group| group.states = 0);
    }

    /// The paths that twins have ended in races that are still on.
    pub fn ended(&self) -> Counts {
        let mut total = Counts::default();
        let racing =
            (self.groups.iter()).filter(|group| group.is_counted && group.rival().is_some());
        racing.for_each(|group| total += group.ended);
        total
    }

    /// By group: an empty list for those whose merged states are losing.
    pub fn ahead(&self, merger: &mut Merger<'p>) -> Vec<Option<ListedTwins<'p>>> {
        let list = |group: &Group<'p>| {
            let speculation = group.rival().filter(|_| group.is_counted)?;
            merger.is_losing(&speculation).then(|| ListedTwins {
                speculation,
                traces: Vec::new(),
                ended: group.ended,
            })
        };
        self.groups.iter().map(list).collect()
    }
}
