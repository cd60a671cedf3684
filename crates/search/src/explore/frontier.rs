//! A worker's waiting states, in lanes that share its time.
//!
//! A merged state that `auto` has bet on may finish what no other could, but its turns are slow, and
//! a run that will not finish is judged by what it covers. So such states get a lane of their own,
//! and *scouts* explore the same paths one by one meanwhile. Whichever side ends first has its
//! paths counted, and the other is dropped.

use std::sync::{Arc, Weak};

use lodestone_cases::GapReason;
use rustc_hash::FxHashSet;

use super::census::{Scouts, Share};
use super::hard::HardStates;
use crate::Options;
use crate::decisions::Name;
use crate::interpret::{Counts, Machine};
use crate::merge::Account;
use crate::search::{self, Searcher, Waiting};
use crate::state::State;

/// The work, in about nanoseconds, that merged states may do before they have to share.
const HEAD_START: f64 = 1e8;

/// Merged work for each unit of other work: while merging seems to lose or the other lanes find new
/// code, and otherwise.
const SMALL_SHARE: f64 = 0.25;
const LARGE_SHARE: f64 = 4.0;

/// The other lanes count as discovering until they have done this many times the work of their last find.
const PATIENCE: f64 = 3.0;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Lane {
    Plain,
    Merged,
    Scouts,
}

const LANES: [Lane; 3] = [Lane::Plain, Lane::Merged, Lane::Scouts];

pub struct Frontier<'p> {
    /// States that a seed test leads to. They go before all others.
    seeded: Vec<Waiting<'p>>,
    lanes: [Box<dyn Searcher<'p> + 'p>; 3],
    hard: HardStates<'p>,
    is_frugal: bool,
    /// By lane, since the first merged state.
    work: [f64; 3],
    work_at_last_find: f64,
    /// What the merged lane may still do before another has a turn.
    merged_allowance: f64,
    merged_is_in_debt: bool,
    parties: Vec<Party<'p>>,
    /// The bets that have a party. Its weak pointer keeps the address from being used again.
    shadowed: FxHashSet<*const Account<'p>>,
}

fn lane_of(state: &State) -> Lane {
    match (state.scouts_for, &state.account) {
        (Some(_), _) => Lane::Scouts,
        (None, Some(_)) => Lane::Merged,
        (None, None) => Lane::Plain,
    }
}

/// The scouts that explore what one bet's merged states do.
struct Party<'p> {
    account: Weak<Account<'p>>,
    scouts: usize,
    ended: Counts,
    /// Several workers may have a party for one bet. Only the first one's paths show in the totals.
    is_counted: bool,
}

impl<'p> Party<'p> {
    /// The bet, while it is on.
    fn rival(&self) -> Option<Arc<Account<'p>>> {
        self.account
            .upgrade()
            .filter(|account| account.is_open() && self.scouts > 0)
    }
}

impl<'p> Frontier<'p> {
    pub fn new(options: &Options, seed: u64) -> Self {
        Frontier {
            seeded: Vec::new(),
            lanes: LANES.map(|_| search::new(options.policy.search, seed)),
            hard: HardStates::default(),
            is_frugal: false,
            work: [0.0; 3],
            work_at_last_find: 0.0,
            merged_allowance: HEAD_START,
            merged_is_in_debt: false,
            parties: Vec::new(),
            shadowed: FxHashSet::default(),
        }
    }

    fn lane(&mut self, lane: Lane) -> &mut (dyn Searcher<'p> + 'p) {
        &mut *self.lanes[lane as usize]
    }

    /// How many states the run still owes an answer for.
    pub fn len(&self) -> usize {
        self.easy_len() + self.hard.len()
    }

    /// Whether a state should run, even if the worker could fetch an evicted one instead.
    pub fn has_one_due(&self) -> bool {
        self.easy_len() > 0 || self.hard.is_due()
    }

    fn easy_len(&self) -> usize {
        self.seeded.len()
            + self.lanes[Lane::Plain as usize].len()
            + self.lanes[Lane::Merged as usize].len()
    }

    pub fn for_each(&self, visit: &mut dyn FnMut(&State<'p>)) {
        self.seeded.iter().for_each(|state| visit(state));
        self.lanes.iter().for_each(|lane| lane.for_each(visit));
        self.hard.for_each(visit);
    }

    pub fn is_frugal(&self) -> bool {
        self.is_frugal
    }

    #[inline]
    pub fn set_frugal(&mut self, frugal: bool) {
        if std::mem::replace(&mut self.is_frugal, frugal) != frugal {
            self.lanes
                .iter_mut()
                .for_each(|lane| lane.set_frugal(frugal));
        }
    }

    pub fn give_away(&mut self) -> Option<Waiting<'p>> {
        self.hard
            .take()
            .or_else(|| self.lane(Lane::Merged).give_away())
            .or_else(|| self.lane(Lane::Plain).give_away())
    }

    /// Takes out every state, scouts too, with those that should run soonest last.
    pub fn drain(&mut self) -> Vec<Waiting<'p>> {
        self.parties.iter_mut().for_each(|party| party.scouts = 0);
        let mut states: Vec<_> = std::iter::from_fn(|| self.hard.take()).collect();
        for lane in LANES.into_iter().rev() {
            states.append(&mut self.lane(lane).drain());
        }
        states.append(&mut self.seeded);
        states
    }

    /// The paths that scouts have ended for bets that are still open.
    pub fn scouted(&self) -> Counts {
        let mut total = Counts::default();
        self.parties
            .iter()
            .filter(|party| party.is_counted && party.rival().is_some())
            .for_each(|party| total += party.ended);
        total
    }

    /// Lists the waiting states, and the scouts of those bets that are in debt.
    pub fn add_to(&self, share: &mut Share<'p>, machine: &mut Machine<'p>) {
        let mut parties: Vec<Option<Scouts>> = (self.parties.iter())
            .map(|party| {
                let account = party.rival().filter(|_| party.is_counted)?;
                machine.is_in_debt(&account).then(|| Scouts {
                    account,
                    names: Vec::new(),
                    ended: party.ended,
                })
            })
            .collect();
        self.for_each(&mut |state| match state.scouts_for {
            None => share.add(state, Counts::default()),
            Some(party) => {
                if let Some(scouts) = &mut parties[party as usize] {
                    scouts.names.push(Name::of(state));
                }
            }
        });
        share.scouts.extend(parties.into_iter().flatten());
    }

    /// Gives one state a turn, and says whether there was any. `has_evicted` says that more wait elsewhere.
    pub fn run_one(&mut self, machine: &mut Machine<'p>, fuel: u64, has_evicted: bool) -> bool {
        let is_retry = self.hard.len() > 0 && (self.hard.is_due() || self.easy_len() == 0);
        let (lane, state) = if is_retry {
            (Lane::Plain, self.hard.take())
        } else if let Some(state) = self.seeded.pop() {
            (Lane::Plain, Some(state))
        } else {
            let lane = self.next_lane();
            (lane, self.lane(lane).select())
        };
        let Some(mut state) = state else { return false };

        // The states of a bet have its limit, and a state that is alone keeps nobody waiting.
        let has_limit = state.account.is_none() && (has_evicted || self.len() > 0);
        let turn = self.hard.begin_turn(machine, &mut state, has_limit);
        let mut state = match lane == Lane::Plain && self.lanes[Lane::Merged as usize].len() == 0 {
            true => machine.advance(state, fuel),
            false => self.run_shared(machine, lane, state, fuel),
        };
        self.hard.end_turn(machine, turn, is_retry, &mut state);
        self.file(machine, lane, state);
        true
    }

    fn next_lane(&self) -> Lane {
        let has = |lane: Lane| self.lanes[lane as usize].len() > 0;
        if !has(Lane::Merged) {
            return Lane::Plain;
        }
        let others = [Lane::Plain, Lane::Scouts]
            .into_iter()
            .filter(|&lane| self.merged_allowance <= 0.0 && has(lane));
        others
            .min_by(|&a, &b| self.work[a as usize].total_cmp(&self.work[b as usize]))
            .unwrap_or(Lane::Merged)
    }

    fn run_shared(
        &mut self,
        machine: &mut Machine<'p>,
        lane: Lane,
        state: Waiting<'p>,
        fuel: u64,
    ) -> Option<Waiting<'p>> {
        let party = state.scouts_for.map(|party| party as usize);
        if party.is_some_and(|party| self.parties[party].rival().is_none()) {
            return None;
        }
        let account = state.account.clone();
        let (counts, work, finds) = (
            machine.counts,
            machine.work(),
            machine.image.edges.taken_count(),
        );
        let state = machine.advance(state, fuel);
        if let Some(party) = party {
            let ended = (machine.counts - counts).endings();
            machine.counts = machine.counts - ended;
            let party = &mut self.parties[party];
            let rival = party.rival();
            party.ended += ended;
            party.scouts = party.scouts + machine.spawned.len() - usize::from(state.is_none());
            if let Some(rival) = rival.filter(|_| party.scouts == 0) {
                machine.concede_to_scouts(&rival, party.ended);
            }
        }

        let work = (machine.work() - work) as f64;
        self.work[lane as usize] += work;
        if let Some(account) = account {
            self.merged_is_in_debt = machine.is_in_debt(&account);
            // Time that no other state was there to use is not owed.
            self.merged_allowance = self.merged_allowance.max(0.0) - work;
            if self.merged_is_in_debt {
                self.merged_allowance = self.merged_allowance.min(-work);
            }
            if self.merged_allowance <= 0.0 {
                self.send_scouts(machine, &account);
            }
        } else {
            let unmerged = self.work[Lane::Plain as usize] + self.work[Lane::Scouts as usize];
            if machine.image.edges.taken_count() > finds {
                self.work_at_last_find = unmerged;
            }
            let is_discovering = unmerged <= PATIENCE * self.work_at_last_find;
            self.merged_allowance += work
                * if is_discovering || self.merged_is_in_debt {
                    SMALL_SHARE
                } else {
                    LARGE_SHARE
                };
        }
        state
    }

    fn send_scouts(&mut self, machine: &mut Machine<'p>, account: &Arc<Account<'p>>) {
        let outermost = Account::outermost(account);
        if self.shadowed.insert(Arc::as_ptr(outermost))
            && let Some((mut root, is_counted)) = outermost.root_for_scouts(&mut machine.terms)
        {
            root.scouts_for = Some(self.parties.len() as u32);
            self.parties.push(Party {
                account: Arc::downgrade(outermost),
                scouts: 1,
                ended: Counts::default(),
                is_counted,
            });
            machine.spawned.push(root);
        }
    }

    pub fn add(&mut self, machine: &mut Machine<'p>, state: Waiting<'p>) {
        machine.spawned.push(state);
        self.file(machine, Lane::Plain, None);
    }

    /// Puts the state that ran in `lane`, and those that it forked off, where they wait.
    fn file(&mut self, machine: &mut Machine<'p>, lane: Lane, mut current: Option<Waiting<'p>>) {
        let options = machine.options;
        if !options.policy.seed_tests.is_empty() {
            let is_seeded = |state: &mut Waiting| !state.history().seeds.is_empty();
            self.seeded.extend(
                machine
                    .spawned
                    .extract_if(.., is_seeded)
                    .chain(current.take_if(is_seeded)),
            );
            if options.policy.only_seed_tests {
                for state in std::mem::take(&mut machine.spawned)
                    .into_iter()
                    .chain(current.take())
                {
                    machine.note_gap(&state, GapReason::Limit, "a path that no seed test takes");
                }
            }
        }
        if machine.spawned.iter().any(|state| lane_of(state) != lane) {
            for other in LANES.into_iter().filter(|&other| other != lane) {
                let mut states = machine
                    .spawned
                    .extract_if(.., |state| lane_of(state) == other)
                    .collect();
                self.lane(other).update(None, &mut states);
            }
        }
        self.lane(lane).update(current, &mut machine.spawned);
    }
}
