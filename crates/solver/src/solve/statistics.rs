//! Counts which tier settled each query. Each side of a branch is one query. The stages of the
//! quantified procedure ask plain queries of their own, which count too.

#[derive(Copy, Clone, PartialEq)]
pub(crate) enum Tier {
    Simplifier,
    Model,
    ByteDomain,
    Diagram,
    Cache,
    Core,
    Order,
    Intervals,
    Linear,
    Guess,
    Enumeration,
    Sat,
    Smt,
    Strip,
    Duplicate,
    Repair,
    FallBack,
    Unknown,
}

const NAMES: [&str; Tier::Unknown as usize + 1] = [
    "simplifier",
    "model",
    "byte-domain",
    "diagram",
    "cache",
    "core",
    "order",
    "intervals",
    "linear",
    "guess",
    "enumeration",
    "sat",
    "smt",
    "quantified-strip",
    "quantified-duplicate",
    "quantified-repair",
    "quantified-fall-back",
    "unknown",
];

#[derive(Copy, Clone, Default, Debug)]
pub struct Statistics {
    counts: [u64; NAMES.len()],
    /// Wall time in the SAT and SMT solvers.
    pub seconds: f64,
}

impl Statistics {
    /// Each tier's name and the queries that it settled, cheapest first.
    pub fn tiers(&self) -> impl Iterator<Item = (&'static str, u64)> + use<> {
        NAMES.into_iter().zip(self.counts)
    }

    #[inline]
    pub(super) fn count(&mut self, tier: Tier) {
        self.counts[tier as usize] += 1;
    }
}
