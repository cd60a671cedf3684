//! Which threads have been seen to use which objects, and which choices of a thread that makes needless.
//!
//! At a choice it is enough to try a *persistent set*: the first thread, every thread that may ever use what one in
//! the set is about to, and so on. What threads may use is not known in advance, so it is learnt from all paths. A
//! choice that is needless so far is kept, and is looked at again when more is known. When nothing more is learnt,
//! no thread can come to a use that is unknown, since the first such use would have been on an explored path.

use lodestone_exec::code::Site;
use lodestone_exec::threads::{Choice, ThreadSet, Use};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Default)]
pub struct Footprints {
    /// By word: the threads that use it, and those that write it.
    users: FxHashMap<u64, [ThreadSet; 2]>,
    /// The operations after which a path has ended early. Each cuts all the other threads off.
    endings: FxHashSet<Site>,
}

impl Footprints {
    /// Says whether it is news.
    pub fn add_use(&mut self, thread: usize, used: Use) -> bool {
        let [all, writers] = self.users.entry(used.word).or_default();
        all.insert(thread) | (!used.only_reads && writers.insert(thread))
    }

    pub fn add_ending(&mut self, site: Site) -> bool {
        self.endings.insert(site)
    }

    fn conflicting(&self, used: Use) -> ThreadSet {
        (self.users.get(&used.word))
            .map_or_else(ThreadSet::default, |it| it[usize::from(used.only_reads)])
    }

    /// The threads that still have to be tried at the choice.
    pub fn needed(&self, choice: &Choice) -> ThreadSet {
        let started = ThreadSet::from_iter(0..choice.next.len());
        let (mut set, mut waiting) = (ThreadSet::from_iter([choice.first]), vec![choice.first]);
        while let Some(thread) = waiting.pop() {
            let Some((used, site)) = choice.next[thread] else {
                continue;
            };
            if choice.concerns_all || self.endings.contains(&site) {
                return choice.untried;
            }
            let mut others = used.map(|used| self.conflicting(used)).unwrap_or_default();
            // A thread that does not exist yet needs one that starts it.
            if !others.without(started).is_empty() {
                others = others.union(self.conflicting(Use::SPAWN));
            }
            waiting.extend(others.intersection(started).without(set).iter());
            set = set.union(others);
        }
        set.intersection(choice.untried)
    }
}
