//! Quantified constraints, which merged states have, and the procedure that decides queries on them.
//!
//! A quantifier is a kind of constraint, never a term, so it cannot be nested or negated. Its counter
//! has a concrete maximum, so it equals a finite conjunction and needs no solver's support.
//!
//! On a path with counters, the quantifiers and the conditions that read an array at a symbolic index
//! are *deferred*: the domains and relations leave them out, and so are weaker than the path. The
//! model satisfies them all the same. The procedure follows Trabish, Rinetzky, Shoham and Sharma,
//! "State Merging with Quantifiers in Symbolic Execution" (2023).

mod abstraction;
mod corners;
mod generalise;
mod instances;
mod procedure;
mod repair;
mod shape;

pub use generalise::Generaliser;
pub(crate) use instances::Instances;
pub use shape::Shapes;

use triomphe::Arc;

use crate::diagram::{Inputs, LONG_LOOP};
use crate::path::{List, Path, Support, Witness};
use crate::simplify::conjuncts;
use crate::solve::{Answer, Solver};
use crate::term::{Byte, Comparison, Term, Terms};

/// The number of times that a merged loop went round: an unknown from 0 to `max`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Counter {
    /// From 1 on, and not used before on the path.
    pub ordinal: u32,
    pub max: u16,
}

/// The ordinal of the variable that every quantifier binds.
const BOUND: u32 = 0;

impl Counter {
    /// It leaves room for one more than `max`.
    pub fn width(self) -> u32 {
        if self.max < 255 { 8 } else { 16 }
    }

    pub fn term(self, terms: &mut Terms) -> Term {
        terms.variable(self.ordinal, self.width())
    }

    /// The variable `i` of a quantifier over this counter.
    pub fn bound(self) -> Counter {
        Counter {
            ordinal: BOUND,
            ..self
        }
    }

    pub(crate) fn bytes(self) -> impl Iterator<Item = Byte> {
        (0..self.width() / 8).map(move |index| Byte::variable(self.ordinal, index))
    }

    /// `term` with `value` in the counter's place.
    pub(crate) fn substitute(self, terms: &mut Terms, term: Term, value: Term) -> Term {
        let replacements: Vec<_> = (0..)
            .zip(self.bytes())
            .map(|(index, byte)| (terms.byte(byte), terms.extract(value, 8 * index, 8)))
            .collect();
        terms.substitute(term, &mut replacements.into_iter().collect())
    }

    pub fn instantiate(self, terms: &mut Terms, term: Term, value: u16) -> Term {
        let value = terms.constant(self.width(), value.into());
        self.substitute(terms, term, value)
    }
}

/// `body` holds for each value of the bound variable from 1 to the counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Quantifier {
    pub counter: Counter,
    pub body: Term,
}

impl Quantifier {
    /// That the body holds at `value` if that is in range. It follows from the quantifier for any term.
    pub fn guard(self, terms: &mut Terms, value: Term, body: Term) -> Term {
        let (one, counter) = (
            terms.constant(self.counter.width(), 1),
            self.counter.term(terms),
        );
        let earlier = terms.sub(value, one);
        let out_of_range = terms.compare(Comparison::Ule, counter, earlier);
        terms.or(out_of_range, body)
    }
}

/// What a path keeps out of its domains and relations.
#[derive(Clone, Default)]
pub(crate) struct Deferred {
    /// Each with its expansion, which stands for it among the path's constraints.
    pub quantifiers: Vec<(Quantifier, Term)>,
    pub ground: List,
    pub support: Support,
    /// The bytes that choose which cells the deferred constraints are about, in order.
    pub selectors: Vec<Byte>,
}

impl Deferred {
    pub fn for_each_term(&self, mut visit: impl FnMut(Term)) {
        self.ground
            .iter()
            .chain(
                self.quantifiers
                    .iter()
                    .flat_map(|&(quantifier, expansion)| [quantifier.body, expansion]),
            )
            .for_each(&mut visit);
    }

    pub fn map_terms(&self, mut f: impl FnMut(Term) -> Term) -> Deferred {
        let quantifiers = self.quantifiers.iter().map(|&(quantifier, expansion)| {
            (
                Quantifier {
                    body: f(quantifier.body),
                    ..quantifier
                },
                f(expansion),
            )
        });
        Deferred {
            quantifiers: quantifiers.collect(),
            ground: self.ground.map(f),
            ..self.clone()
        }
    }
}

/// What a merged state assumes beyond the path that its members share.
#[derive(Clone, Debug, Default)]
pub struct Merged {
    /// With its value in each member.
    pub counter: Option<(Counter, Vec<u16>)>,
    pub ground: Vec<Term>,
    /// The bodies of the quantifiers over the counter.
    pub bodies: Vec<Term>,
}

impl Solver {
    /// Extends `root` by the merged constraints. The members extend `root` too, and have exactly the inputs
    /// that meet them. The first one's model is taken.
    pub fn assume_merged(
        &mut self,
        terms: &mut Terms,
        root: &Path,
        members: &[&Path],
        merged: &Merged,
    ) -> Path {
        let always = (terms.boolean(true), true);
        self.refereed(
            terms,
            |solver, terms| {
                let mut path = solver.merged_path(terms, root, members[0], merged);
                let is_plain =
                    matches!(root.inputs, Inputs::Unmerged) && path.has_relations_of(root);
                if solver.config().quantifiers.diagram && !is_plain {
                    path.inputs = solver.merge_diagrams(terms, root, members, merged);
                }
                path
            },
            |referee, terms, path| referee.answer(terms, path, always, &Answer::ALREADY),
        )
    }

    fn merged_path(
        &mut self,
        terms: &mut Terms,
        root: &Path,
        member: &Path,
        merged: &Merged,
    ) -> Path {
        let mut path = root.clone();
        path.inputs = Inputs::Unmerged;
        path.adopt(&Witness::between(root, member));
        if let Some((counter, ref counts)) = merged.counter {
            for (byte, value) in counter.bytes().zip(counts[0].to_le_bytes()) {
                path.set_value(byte, value);
            }
            path.deferred.get_or_insert_default();
            let (term, max) = (
                counter.term(terms),
                terms.constant(counter.width(), counter.max.into()),
            );
            let in_range = terms.compare(Comparison::Ule, term, max);
            self.assume(terms, &mut path, in_range, &Witness::default());
        }
        for &condition in &merged.ground {
            self.assume(terms, &mut path, condition, &Witness::default());
        }
        if let Some((counter, _)) = merged.counter {
            let parts: Vec<Term> = merged
                .bodies
                .iter()
                .flat_map(|&body| conjuncts(terms, body))
                .collect();
            for body in parts {
                self.assume_quantifier(terms, &mut path, Quantifier { counter, body });
            }
        }
        path
    }

    fn assume_quantifier(&mut self, terms: &mut Terms, path: &mut Path, quantifier: Quantifier) {
        let counter = quantifier.counter;
        let instances = self.instances.guarded(terms, quantifier);
        let expansion = instances
            .into_iter()
            .rfold(terms.boolean(true), |rest, instance| {
                terms.and(instance, rest)
            });
        path.record(expansion);

        if self.config().quantifiers.strip {
            for lemma in self.instances.boundary_lemmas(terms, quantifier) {
                if self.instances.reads(terms, lemma).is_empty() {
                    self.assume_implied(terms, path, lemma);
                }
            }
            // A bound such as `n > i - 1` says no more than its last instance does.
            if self.instances.reads(terms, quantifier.body).is_empty() {
                let anywhere = counter.bound().term(terms);
                let holds = quantifier.guard(terms, anywhere, quantifier.body);
                let fails = terms.not(holds);
                if self.instances.is_one_exception(terms, quantifier)
                    || (counter.max > LONG_LOOP
                        && matches!(self.check(terms, &path.weakened(), fails), Answer::Unsat))
                {
                    return;
                }
            }
        }
        let counter_term = counter.term(terms);
        self.note_deferred(terms, path, counter_term);
        self.note_deferred(terms, path, quantifier.body)
            .quantifiers
            .push((quantifier, expansion));
    }

    /// Keeps a condition out of the relations if it reads at a symbolic index, and says whether it did.
    pub(crate) fn defer(&mut self, terms: &mut Terms, path: &mut Path, condition: Term) -> bool {
        let is_deferred = !self.instances.reads(terms, condition).is_empty();
        if is_deferred {
            self.note_deferred(terms, path, condition)
                .ground
                .push(condition);
        }
        is_deferred
    }

    fn note_deferred<'a>(
        &mut self,
        terms: &mut Terms,
        path: &'a mut Path,
        term: Term,
    ) -> &'a mut Deferred {
        let deferred = Arc::make_mut(path.deferred.get_or_insert_default());
        deferred.support.add_all(&self.support(terms, term));
        deferred
            .selectors
            .extend(self.instances.selectors(terms, term).iter());
        deferred.selectors.sort_unstable();
        deferred.selectors.dedup();
        deferred
    }
}
