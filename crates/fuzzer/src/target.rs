//! A program that is ready to be fuzzed. All workers share it.

use lodestone_exec::{Image, Maths, World};

use crate::branches::{self, Branch};
use crate::child::jumps::LAND;
use crate::code::Code;
use crate::exchange::{CHECK_COUNTERS, MOST_COUNTERS};
use crate::layout::{HEAP, UNCOMPILED};
use crate::statics::Statics;
use crate::{Error, Result};

pub struct Target<'p> {
    pub(crate) image: &'p Image<'p>,
    pub(crate) world: &'p World,
    pub(crate) statics: Statics,
    pub(crate) branches: Vec<Branch>,
    /// By function.
    pub(crate) maths: Vec<Option<Maths>>,
    /// The address of `errno`.
    pub(crate) errno: Option<u64>,
    /// Whether anything in the program can throw.
    pub(crate) unwinds: bool,
    pub(crate) edge_count: usize,
    /// The most bytes that one run may allocate.
    pub(crate) heap_size: u64,
    pub(crate) code: Code,
}

impl<'p> Target<'p> {
    /// It compiles nothing yet. `max_memory` is each worker's, most of which its states need.
    pub fn new(image: &'p Image<'p>, world: &'p World, max_memory: Option<u64>) -> Result<Self> {
        let (program, edge_count) = (image.program, image.edges.count() as usize);
        if edge_count + 2 * CHECK_COUNTERS > MOST_COUNTERS
            || program.functions.len() > UNCOMPILED.count()
        {
            return Err(Error::TooLarge("code"));
        }
        let statics = Statics::new(program, world).ok_or(Error::TooLarge("variables"))?;
        let errno = program
            .globals
            .iter()
            .find(|(_, it)| it.name == "__lodestone_errno");
        // Its shadow is as large.
        let heap_size =
            (max_memory.unwrap_or(u64::MAX) / 16).clamp(16 << 20, HEAP.end - HEAP.start);
        Ok(Target {
            image,
            world,
            branches: branches::all(program, &image.edges),
            maths: (program.functions.values())
                .map(|it| Maths::find(&it.name).filter(|_| it.body.is_none()))
                .collect(),
            errno: errno.map(|(id, _)| statics.address(lodestone_ir::Symbol::Global(id))),
            statics,
            unwinds: program.functions.values().any(|it| it.symbol == LAND),
            edge_count,
            heap_size,
            code: Code::new(program, world)?,
        })
    }

    /// With those of the checks, and a multiple of the cache's lines.
    pub(crate) fn counters(&self) -> usize {
        (self.edge_count + CHECK_COUNTERS).next_multiple_of(64)
    }

    /// What even an empty run takes, in about nanoseconds. Most of it clears and compares the counters.
    pub(crate) fn work_per_run(&self) -> u64 {
        150 + self.counters() as u64 / 12
    }
}
