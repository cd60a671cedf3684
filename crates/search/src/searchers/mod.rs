//! Chooses which waiting state a worker runs next. The order never changes which paths exist.
//!
//! To add a searcher, implement `Searcher` and name it in `Search` and `new`.

mod balance;
mod distance;
mod guided;
mod preemptions;
mod promise;
mod queue;
mod tree;

pub use distance::Guide;

use serde::{Deserialize, Serialize};

use lodestone_merge::MergeState;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Search {
    Dfs,
    Bfs,
    RandomPath,
    /// Steers towards the target or towards new code, and takes turns with `RandomPath` so that no
    /// path starves.
    #[default]
    Coverage,
}

impl Search {
    /// As `--search` names them.
    pub const NAMES: &[(&str, Search)] = &[
        ("dfs", Search::Dfs),
        ("bfs", Search::Bfs),
        ("random-path", Search::RandomPath),
        ("coverage", Search::Coverage),
    ];
}

pub trait Searcher<'p> {
    /// Takes out the state to run next.
    fn select(&mut self) -> Option<MergeState<'p>>;

    /// Says how much work the last selected state's turn has taken, in about nanoseconds.
    fn charge(&mut self, _work: u64) {}

    /// Takes back the state that last ran, unless it has ended, with the states that it forked off.
    fn update(&mut self, current: Option<MergeState<'p>>, spawned: &mut Vec<MergeState<'p>>);

    /// Takes out a state that is likely to have much work below it.
    fn give_away(&mut self) -> Option<MergeState<'p>>;

    /// Takes out every state. Close relatives are near each other, and the most promising come last.
    fn drain(&mut self) -> Vec<MergeState<'p>> {
        std::iter::from_fn(|| self.give_away()).collect()
    }

    /// While memory is short, a searcher that can should finish paths rather than start more.
    fn set_frugal(&mut self, _frugal: bool) {}

    fn for_each(&self, visit: &mut dyn FnMut(&MergeState<'p>));
}

pub fn new<'p>(search: Search, seed: u64, guide: &'p Guide<'p>) -> Box<dyn Searcher<'p> + 'p> {
    let one = |_| of_one_schedule(search, seed, guide);
    match search {
        Search::Coverage if guide.image.starts_threads => {
            Box::new(preemptions::FewPreemptions::new(std::array::from_fn(one)))
        }
        _ => one(0),
    }
}

fn of_one_schedule<'p>(
    search: Search,
    seed: u64,
    guide: &'p Guide<'p>,
) -> Box<dyn Searcher<'p> + 'p> {
    match search {
        Search::Dfs => Box::new(queue::Queue::depth_first()),
        Search::Bfs => Box::new(queue::Queue::breadth_first()),
        Search::RandomPath => Box::new(guided::Guided::random_path(seed)),
        Search::Coverage => Box::new(guided::Guided::coverage(seed, guide)),
    }
}
