//! The exact set of a merged path's inputs, as a decision diagram over its counters and bytes.
//!
//! Once a string's counters have values, its conditions are about one byte each. So the diagram stays
//! small, a query is one walk over it, and a merge is a union. A path has one from its first merge that the
//! domains cannot hold, until a condition makes it too large. The other tiers then take over.

mod apply;
mod choices;
mod cofactor;
mod counters;
mod formula;
mod node;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::smallvec;
use triomphe::Arc;

use crate::path::{ByteSet, Change, Path, Support, Witness};
use crate::quantified::Merged;
use crate::solve::{Answer, Solver};
use crate::term::{Byte, Term, Terms};
use counters::{Definition, Ranks};
use node::{Diagram, Nodes, Rank};

/// The most edges and terms that one operation may visit.
const MOST_STEPS: u32 = 200_000;

/// A diagram grows with the product of its counters, and the quantified procedure does not. So that takes
/// over sooner once a loop has been longer than this.
pub const LONG_LOOP: u16 = 32;
const MOST_STEPS_AFTER_A_LONG_LOOP: u32 = 2000;

/// In about nanoseconds.
const WORK_PER_STEP: u64 = 200;
const WORK_PER_COUNTER: u64 = 300;

/// A path that has constrained more bytes than this has no diagram, since each model walks them all.
const MOST_BYTES: usize = 512;

/// Each model has to work them all out.
const MOST_COUNTERS: u32 = 512;

/// The tables start afresh at this many entries, or at one for so many bytes of the solver's memory.
const MOST_ENTRIES: u64 = 100_000;
const BYTES_PER_ENTRY: u64 = 2048;

/// The bytes of a word that a bound on it has made zero. They are put into a condition before the walk.
type Zeros = Arc<[Byte]>;

/// What a path has of a diagram.
#[derive(Clone, Default)]
pub(crate) enum Inputs {
    #[default]
    Unmerged,
    Known(Arc<Known>),
    GivenUp,
}

#[derive(Clone)]
pub(crate) struct Known {
    diagram: Diagram,
    zeros: Zeros,
    /// Those that the diagram tests, which it does on every way through it.
    counters: Ranks,
    definitions: Option<Arc<Definition>>,
    has_long_loop: bool,
}

enum Obstacle {
    TooHard,
    /// The condition names a counter that the diagram has left out.
    Missing(Rank),
}

#[derive(Default)]
pub(crate) struct Tables {
    nodes: Nodes,
    divisions: FxHashMap<(Diagram, Term), apply::Sides>,
    unions: FxHashMap<[Diagram; 2], Diagram>,
    intersections: FxHashMap<[Diagram; 2], Option<Diagram>>,
    cofactors: cofactor::Cofactors,
    formulas: FxHashMap<Term, Option<apply::Sides>>,
    lifted: FxHashMap<Term, Term>,
    substitutions: FxHashMap<Zeros, FxHashMap<Term, Term>>,
    /// A query that has failed is followed by the assumption of one of its sides, which would fail too.
    latest_failure: Option<Diagram>,
}

impl Tables {
    fn len(&self) -> usize {
        let diagrams =
            self.nodes.len() + self.divisions.len() + self.unions.len() + self.intersections.len();
        let terms = self.cofactors.len() + self.lifted.len() + self.substitutions.len();
        diagrams + terms + self.formulas.len()
    }
}

/// One operation under way.
struct Builder<'a> {
    solver: &'a mut Solver,
    terms: &'a mut Terms,
    tables: &'a mut Tables,
    steps: u32,
    most_steps: u32,
    /// At its start.
    work_of_terms: u64,
}

impl Solver {
    fn build<T>(
        &mut self,
        terms: &mut Terms,
        inputs: &Inputs,
        operation: impl FnOnce(&mut Builder) -> Result<T, Obstacle>,
    ) -> Option<T> {
        let room = (self.config().max_memory).map_or(u64::MAX, |bytes| bytes / BYTES_PER_ENTRY);
        let tables =
            (self.diagrams.take()).filter(|tables| tables.len() as u64 <= room.min(MOST_ENTRIES));
        let mut tables = tables.unwrap_or_default();
        let mut builder = Builder {
            solver: self,
            work_of_terms: terms.work(),
            terms,
            tables: &mut tables,
            steps: 0,
            most_steps: match inputs {
                Inputs::Known(known) if known.has_long_loop => MOST_STEPS_AFTER_A_LONG_LOOP,
                _ => MOST_STEPS,
            },
        };
        let (result, steps) = (operation(&mut builder), builder.steps);
        self.spend(WORK_PER_STEP * u64::from(1 + steps));
        self.diagrams = Some(tables);
        result.ok()
    }

    /// `None` if the path has no diagram, or the goal is too hard for it.
    pub(crate) fn decide_by_diagram(
        &mut self,
        terms: &mut Terms,
        path: &Path,
        goal: Term,
    ) -> Option<Answer> {
        let Inputs::Known(known) = &path.inputs else {
            return None;
        };
        let Some(found) =
            self.build(terms, &path.inputs, |builder| builder.meeting(known, goal))?
        else {
            return Some(Answer::Unsat);
        };
        let value_of = |byte| path.cell(byte).value;
        let mut changes = found.diagram.nearest(value_of);
        self.spend(WORK_PER_COUNTER * found.count_again(&mut changes, value_of)?);
        Some(Answer::Sat(Witness(Change::Many(changes.into()))))
    }

    #[inline]
    pub(crate) fn assume_in_diagram(
        &mut self,
        terms: &mut Terms,
        path: &mut Path,
        condition: Term,
    ) {
        if let Inputs::Known(known) = &path.inputs {
            let found = self.build(terms, &path.inputs, |builder| {
                builder.meeting(known, condition)
            });
            path.inputs = found.flatten().into();
        }
    }

    /// Whether a diagram can hold the path, so that to join it would make no query much dearer. If
    /// none can, the path remembers that.
    pub fn try_diagram(&mut self, terms: &mut Terms, path: &mut Path) -> bool {
        if matches!(path.inputs, Inputs::Unmerged) && !path.has_relations_of(&Path::default()) {
            let built = self.build(terms, &path.inputs, |builder| {
                builder.diagram_of(path, &zeros(path))
            });
            if built.is_none() {
                path.inputs = Inputs::GivenUp;
            }
        }
        !path.is_beyond_diagrams()
    }

    /// The inputs of all the members, which extend `root`.
    pub(crate) fn merge_diagrams(
        &mut self,
        terms: &mut Terms,
        root: &Path,
        members: &[&Path],
        merged: &Merged,
    ) -> Inputs {
        let zeros = match &root.inputs {
            Inputs::Known(known) => known.zeros.clone(),
            _ => zeros(root),
        };
        self.build(terms, &root.inputs, |builder| {
            builder.merge(members, zeros, merged)
        })
        .into()
    }
}

impl From<Option<Known>> for Inputs {
    fn from(known: Option<Known>) -> Inputs {
        known.map_or(Inputs::GivenUp, |known| Inputs::Known(Arc::new(known)))
    }
}

fn zeros(path: &Path) -> Zeros {
    let mut zeros = Vec::new();
    path.for_each_cell(|byte, cell| {
        if (1..8).contains(&byte.index()) && cell.domain == ByteSet::only(0) {
            zeros.push(byte);
        }
    });
    zeros.into()
}

impl Builder<'_> {
    #[inline]
    fn step(&mut self) -> Result<(), Obstacle> {
        self.steps += 1;
        (!self.is_spent()).then_some(()).ok_or(Obstacle::TooHard)
    }

    /// One step can rewrite a large term, so that work counts too.
    #[inline]
    fn is_spent(&self) -> bool {
        let on_terms = (self.terms.work() - self.work_of_terms) / WORK_PER_STEP;
        u64::from(self.steps).max(on_terms) > self.most_steps.into()
    }

    /// Those of the inputs that meet a condition.
    fn meeting(&mut self, known: &Known, condition: Term) -> Result<Option<Known>, Obstacle> {
        if self.tables.latest_failure.as_ref() == Some(&known.diagram) {
            return Err(Obstacle::TooHard);
        }
        let condition = self.with_zeros(&known.zeros, condition);
        let result = self.meeting_with_counters(known, condition);
        self.tables.latest_failure = result.is_err().then(|| known.diagram.clone());
        result
    }

    fn meeting_with_counters(
        &mut self,
        known: &Known,
        condition: Term,
    ) -> Result<Option<Known>, Obstacle> {
        if known.diagram.depth() > MOST_BYTES {
            return Err(Obstacle::TooHard);
        }
        match self.divide(&known.diagram, condition) {
            Err(Obstacle::Missing(counter)) => {
                let known = self.put_back(known, counter)?;
                self.meeting_with_counters(&known, condition)
            }
            sides => sides.map(|[holds, _]| {
                holds.map(|diagram| Known {
                    diagram,
                    ..known.clone()
                })
            }),
        }
    }

    fn with_zeros(&mut self, zeros: &Zeros, condition: Term) -> Term {
        let terms = &mut *self.terms;
        if let Some(copies) = self.tables.substitutions.get_mut(zeros) {
            return terms.substitute(condition, copies);
        }
        let copies = zeros
            .iter()
            .map(|&byte| (terms.byte(byte), terms.constant(8, 0)));
        self.tables
            .substitutions
            .insert(zeros.clone(), copies.collect());
        self.with_zeros(zeros, condition)
    }

    fn merge(
        &mut self,
        members: &[&Path],
        zeros: Zeros,
        merged: &Merged,
    ) -> Result<Known, Obstacle> {
        let members = members.iter().map(|member| self.diagram_of(member, &zeros));
        let members = members.collect::<Result<Vec<_>, _>>()?;
        let mut named = Support::default();
        if merged.counter.is_some() {
            for &term in merged.ground.iter().chain(&merged.bodies) {
                named.add_all(&self.solver.support(self.terms, term));
            }
        }
        // A new counter takes the place of those that its loop did not name.
        let kept: Ranks = (members[0].counters.iter().copied())
            .filter(|rank| members.iter().all(|member| member.counters.contains(rank)))
            .filter(|rank| merged.counter.is_none() || named.contains(rank.byte()))
            .collect();
        let mut done = FxHashMap::default();
        let diagrams = members.iter().map(|member| match member.counters == kept {
            true => Ok(member.diagram.clone()),
            false => self.leave_out(&member.diagram, &kept, &mut done),
        });
        let diagrams = diagrams.collect::<Result<Vec<_>, _>>()?;
        let mut known = Known {
            diagram: diagrams[0].clone(),
            zeros,
            counters: kept,
            definitions: members[0].definitions.clone(),
            has_long_loop: members[0].has_long_loop
                || (merged.counter.as_ref()).is_some_and(|(counter, _)| counter.max > LONG_LOOP),
        };
        if let Some((counter, counts)) = &merged.counter {
            let rank = Rank::of(Byte::variable(counter.ordinal, 0))
                .filter(|_| counter.width() == 8 && counter.ordinal <= MOST_COUNTERS);
            let members = counts.iter().map(|&count| count as u8).zip(diagrams);
            return self.define(known, rank.ok_or(Obstacle::TooHard)?, members);
        }
        for diagram in &diagrams[1..] {
            known.diagram = self.unite(&known.diagram, diagram)?;
        }
        Ok(known)
    }

    fn diagram_of(&mut self, path: &Path, zeros: &Zeros) -> Result<Known, Obstacle> {
        match &path.inputs {
            Inputs::Known(known) => return Ok(Known::clone(known)),
            Inputs::Unmerged => {}
            Inputs::GivenUp => return Err(Obstacle::TooHard),
        }
        let mut domains = Vec::new();
        path.for_each_cell(|byte, cell| {
            domains.extend((cell.domain != ByteSet::ALL).then(|| (Rank::of(byte), cell.domain)))
        });
        if domains.len() > MOST_BYTES {
            return Err(Obstacle::TooHard);
        }
        domains.sort_unstable_by_key(|&(rank, _)| rank);
        let mut known = Known {
            diagram: Diagram::default(),
            zeros: zeros.clone(),
            counters: Ranks::new(),
            definitions: None,
            has_long_loop: false,
        };
        for (rank, domain) in domains {
            let edges = smallvec![(domain, known.diagram)];
            let node = rank.and_then(|rank| self.tables.nodes.node(rank, edges));
            known.diagram = node.ok_or(Obstacle::TooHard)?;
            self.step()?;
        }
        let mut seen = FxHashSet::default();
        for relation in path.relations() {
            if seen.insert(relation) {
                known = self.meeting(&known, relation)?.ok_or(Obstacle::TooHard)?;
            }
        }
        Ok(known)
    }
}
