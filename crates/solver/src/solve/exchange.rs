//! What the SAT solver has found, for the other workers, whose paths meet the same problems.
//!
//! Each has its own terms, so a condition is named by a 128-bit digest of its structure. Only a problem
//! that is about to be bit-blasted is looked up, which makes the digests and the lock cost next to nothing.

use std::hash::{Hash, Hasher};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

use super::cores::Cores;
use super::{Core, Model, Problem, Solver};
use crate::deep;
use crate::term::{Op, Term, Terms};

/// The models are dropped when they have this many bytes in all.
const MOST_BYTES: usize = 1 << 18;

type Digest = [u8; 16];

#[derive(Default)]
pub struct Exchange(Mutex<Stock>);

#[derive(Default)]
struct Stock {
    cores: Cores<Digest>,
    models: FxHashMap<Digest, Model>,
    bytes: usize,
}

impl std::fmt::Debug for Exchange {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("Exchange")
    }
}

impl Exchange {
    fn stock(&self) -> MutexGuard<'_, Stock> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Solver {
    /// A model, or `Some(None)` if there is none.
    pub(super) fn ask_others(&mut self, terms: &Terms, problem: &Problem) -> Option<Option<Model>> {
        let exchange = self.config.exchange.as_ref()?;
        let conditions = self.digests.of_all(terms, &problem.conditions);
        let (key, stock) = (key(&conditions, problem), exchange.stock());
        match stock.cores.refute(&conditions, problem) {
            true => Some(None),
            false => stock.models.get(&key).cloned().map(Some),
        }
    }

    pub(super) fn tell_core(&mut self, terms: &Terms, core: &Core) {
        if let Some(exchange) = &self.config.exchange {
            let core = Core {
                conditions: self.digests.of_all(terms, &core.conditions),
                domains: core.domains.clone(),
            };
            exchange.stock().cores.add(core);
        }
    }

    /// The model must have every byte that it depends on.
    pub(super) fn tell_model(&mut self, terms: &Terms, problem: &Problem, model: &Model) {
        if let Some(exchange) = &self.config.exchange {
            let key = key(&self.digests.of_all(terms, &problem.conditions), problem);
            let mut stock = exchange.stock();
            if stock.bytes > MOST_BYTES {
                (stock.models, stock.bytes) = Default::default();
            }
            stock.bytes += model.len() + 4;
            stock.models.insert(key, model.clone());
        }
    }
}

fn key(conditions: &[Digest], problem: &Problem) -> Digest {
    let mut sorted = conditions.to_vec();
    sorted.sort_unstable();
    let domains = problem.variables.iter().map(|one| (one.byte, one.domain));
    digest((sorted, Vec::from_iter(domains)))
}

/// Those of one store's terms.
#[derive(Default)]
pub(super) struct Digests(FxHashMap<Term, Digest>);

impl Digests {
    fn of_all(&mut self, terms: &Terms, list: &[Term]) -> Vec<Digest> {
        list.iter().map(|&term| self.of(terms, term)).collect()
    }

    fn of(&mut self, terms: &Terms, term: Term) -> Digest {
        if let Some(&known) = self.0.get(&term) {
            return known;
        }
        let (op, width, mut children) = (terms.op(term), terms.width(term), Vec::new());
        terms.for_each_child(op, |child| children.push(deep(|| self.of(terms, child))));
        // Ids mean nothing in another store.
        let found = match op {
            Op::LargeConstant(_) => digest((Op::LargeConstant(0), width, terms.as_number(term))),
            Op::Table(id) => digest((Op::Table(0), terms.bytes_of(id))),
            Op::Cells(_) => digest((Op::Cells(0), children)),
            _ => digest((op.map(|_| Term::from_bits(1)), width, children)),
        };
        self.0.insert(term, found);
        found
    }
}

fn digest(value: impl Hash) -> Digest {
    struct Bytes(Vec<u8>);
    impl Hasher for Bytes {
        fn write(&mut self, bytes: &[u8]) {
            self.0.extend(bytes);
        }
        fn finish(&self) -> u64 {
            unreachable!("only the bytes are wanted")
        }
    }
    let mut bytes = Bytes(Vec::with_capacity(128));
    value.hash(&mut bytes);
    let hash = blake3::hash(&bytes.0);
    *hash.as_bytes().first_chunk().expect("it has 32 bytes")
}
