//! What merging works out from a function's code: where regions can open, and where their paths can join.
//!
//! No choice here can lose an input or change a value.

mod area;
mod branch;
mod calls;
mod dead_memory;
mod hot;
mod order;

use std::sync::OnceLock;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use fixedbitset::FixedBitSet;
use lodestone_exec::Image;
use lodestone_exec::code::Code;
use lodestone_ir::{BlockId, Body, FunctionId, GlobalId, Loop};

pub use area::{Area, Kind};
pub use branch::ShortBranch;
use calls::Effects;
pub use hot::Hot;
pub use order::Order;

/// The plan of each function, made when it is first needed. All threads share it.
pub struct Plans<'p> {
    image: &'p Image<'p>,
    plans: PrimaryMap<FunctionId, OnceLock<Box<Plan<'p>>>>,
    read_globals: OnceLock<FixedBitSet>,
}

impl<'p> Plans<'p> {
    pub fn new(image: &'p Image<'p>) -> Self {
        let plans = image.program.functions.keys().map(|_| OnceLock::new());
        Plans {
            image,
            plans: plans.collect(),
            read_globals: OnceLock::new(),
        }
    }

    #[inline]
    pub(crate) fn of(&self, code: &Code) -> &Plan<'p> {
        self.plans[code.function]
            .get_or_init(|| Box::new(Plan::new(self.image, self.image.body_of(code))))
    }

    /// Whether nothing in the program can read the variable.
    pub(crate) fn is_dead(&self, global: GlobalId) -> bool {
        let read =
            (self.read_globals).get_or_init(|| dead_memory::read_globals(self.image.program));
        !read.contains(global.as_u32() as usize)
    }
}

pub struct Plan<'p> {
    image: &'p Image<'p>,
    body: &'p Body,
    all_loops: Vec<Loop>,
    /// The loops that can be regions, outer ones first.
    pub loops: Vec<Area>,
    /// By the block that ends in the branch.
    short_branches: Vec<OnceLock<Option<ShortBranch>>>,
    /// Whether a loop that calls it can be a region.
    pub is_plain: bool,
    pub whole: Option<Area>,
    /// The blocks where paths meet.
    pub is_join: SecondaryMap<BlockId, bool>,
    pub order: Order,
    hot: OnceLock<Hot>,
}

impl<'p> Plan<'p> {
    fn new(image: &'p Image<'p>, body: &'p Body) -> Self {
        let (all_loops, predecessors) = (body.loops(), body.predecessors());
        let mut is_join = SecondaryMap::new();
        for (block, predecessors) in predecessors.iter() {
            is_join[block] = predecessors.len() > 1;
        }
        Plan {
            image,
            body,
            loops: (all_loops.iter())
                .filter_map(|found| Area::of_loop(image, body, found, &all_loops))
                .collect(),
            short_branches: body.blocks.keys().map(|_| OnceLock::new()).collect(),
            is_plain: Effects::of_function(image, body).is_some(),
            whole: Area::of_function(body),
            is_join,
            order: Order::new(body, &all_loops),
            all_loops,
            hot: OnceLock::new(),
        }
    }

    /// The blocks through which the sides of a branch soon meet again, if they do.
    #[inline]
    pub fn short_branch(&self, block: BlockId) -> Option<&ShortBranch> {
        let find = || {
            branch::short_branch(
                self.body,
                &self.order,
                block,
                self.loops.iter().rfind(|area| area.contains(block)),
            )
        };
        (self.short_branches[block.as_u32() as usize].get_or_init(find)).as_ref()
    }

    /// What is hot in one of its loops, or else anywhere in the function.
    pub fn hot<'a>(&'a self, in_loop: Option<&'a Area>) -> &'a Hot {
        match in_loop {
            Some(area) => (area.hot).get_or_init(|| Hot::in_loop(self.image, self.body, area)),
            None => (self.hot).get_or_init(|| Hot::in_function(self.body, &self.all_loops)),
        }
    }
}
