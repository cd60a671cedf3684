//! What of its program a model's training has not seen.

use std::collections::{BTreeSet, HashSet};

use lodestone_signal::code::Listing;
use lodestone_signal::{Label, Model};

pub struct Coverage<'a> {
    pub blocks: Count,
    pub functions: Count,
    /// The ways of the branches that ran.
    pub ways: Count,
    /// The first block of each function of which nothing ran.
    pub unseen_functions: Vec<&'a Label>,
    pub unseen_ways: Vec<UnseenWay<'a>>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Count {
    pub seen: usize,
    pub all: usize,
}

/// A branch that ran, and a way that it never went.
pub struct UnseenWay<'a> {
    pub address: u32,
    pub from: &'a Label,
    pub to: &'a Label,
    /// Whether that block ran all the same, by some other way.
    pub is_known: bool,
}

impl<'a> Coverage<'a> {
    /// A model of the user's labels has no code, and one of format 1 does not keep it.
    pub fn of(model: &'a Model) -> Option<Self> {
        let Listing { code, ran, ways } = model.listing.as_ref()?;
        let label = |at: u32| {
            code.instructions[at as usize]
                .label
                .map(|label| &model.labels[label as usize])
        };
        let positions = || (0..).zip(ran);
        let blocks = |only_seen: bool| -> BTreeSet<u32> {
            positions()
                .filter(|&(_, &ran)| ran || !only_seen)
                .filter_map(|(at, _): (usize, _)| code.instructions[at].label)
                .collect()
        };
        let (all, seen) = (blocks(false), blocks(true));
        let mut named: HashSet<&str> = seen
            .iter()
            .map(|&label| &*model.labels[label as usize].function)
            .collect();
        let functions_seen = named.len();
        let firsts = all.iter().map(|&label| &model.labels[label as usize]);
        let unseen_functions: Vec<&Label> = firsts
            .filter(|label| named.insert(&label.function))
            .collect();

        let (mut unseen_ways, mut ways_seen) = (Vec::new(), 0);
        for (at, _) in positions().filter(|&(_, &ran)| ran) {
            let at = at as u32;
            let Some(from) = label(at) else { continue };
            // A call through a pointer may reach any function, and those are listed already.
            let is_way = |&next: &u32| {
                code.instructions[at as usize].targets().len() == 1
                    || label(next)
                        .is_some_and(|to| to.function == from.function && to.name != to.function)
            };
            let nexts: Vec<u32> = code.successors(at).into_iter().filter(is_way).collect();
            for &next in nexts.iter().filter(|_| nexts.len() > 1) {
                match label(next).filter(|_| !ways.contains(&(at, next))) {
                    Some(to) => unseen_ways.push(UnseenWay {
                        address: code.instructions[at as usize].address,
                        from,
                        to,
                        is_known: ran[next as usize],
                    }),
                    None => ways_seen += 1,
                }
            }
        }
        Some(Coverage {
            blocks: Count {
                seen: seen.len(),
                all: all.len(),
            },
            functions: Count {
                seen: functions_seen,
                all: named.len(),
            },
            ways: Count {
                seen: ways_seen,
                all: ways_seen + unseen_ways.len(),
            },
            unseen_functions,
            unseen_ways,
        })
    }
}
