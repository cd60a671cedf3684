//! The parts of training's runs that are worth recording, end to end.

use std::collections::{HashMap, HashSet};

use lodestone_device::{Channel, Graph, Run};
use lodestone_signal::recording::Recording;
use lodestone_signal::sigmf::Samples;
use lodestone_signal::train::{Execution, Session};

use crate::code;

/// The seeds of `trace capture` and `trace evaluate` are smaller.
const SEED: u64 = u64::MAX;
const STEPS_AT_ONCE: usize = 1024;
/// A stretch of a run is recorded if it takes a way that fewer stretches than this have taken.
const TIMES_A_WAY: usize = 16;

/// Its size follows the program's, and not the length of the runs.
#[derive(Default)]
pub struct Tape {
    pub activity: Vec<u16>,
    /// Their cycles are positions in `activity`. They have no anchors yet.
    executions: Vec<Execution>,
    /// How many stretches took each way, which is the last three jumps.
    ways: HashMap<[u32; 3], usize>,
    pub blocks: HashSet<u32>,
}

impl Tape {
    pub fn add(&mut self, graph: &Graph, run: &Run) {
        self.blocks.extend(run.path(graph));
        for unbroken in run.unbroken_stretches() {
            let steps = code::steps(graph, unbroken);
            let mut goes_on = false;
            for start in (0..steps.len().saturating_sub(1)).step_by(STEPS_AT_ONCE) {
                let stretch = &steps[start..steps.len().min(start + STEPS_AT_ONCE + 1)];
                let is_wanted = self.is_novel(stretch);
                if is_wanted {
                    self.append(stretch, &run.activity, goes_on);
                }
                goes_on = is_wanted;
            }
        }
    }

    fn is_novel(&mut self, stretch: &[(u32, u32)]) -> bool {
        let mut way = [stretch[0].0; 3];
        let mut ways = HashSet::from([way]);
        for pair in stretch.windows(2).filter(|pair| pair[1].0 != pair[0].0 + 1) {
            way = [way[2], pair[0].0, pair[1].0];
            ways.insert(way);
        }
        // Where a stretch happens to begin makes it no newer.
        let is_rare = |way: &[u32; 3]| self.ways.get(way).is_none_or(|&times| times < TIMES_A_WAY);
        let is_novel = ways
            .iter()
            .any(|way| is_rare(way) && (way[0] != stretch[0].0 || ways.len() <= 2));
        ways.into_iter()
            .for_each(|way| *self.ways.entry(way).or_default() += 1);
        is_novel
    }

    fn append(&mut self, stretch: &[(u32, u32)], activity: &[u16], goes_on: bool) {
        let (first, end) = (stretch[0].1, stretch[stretch.len() - 1].1);
        let here = self.activity.len() as u32;
        self.activity
            .extend(&activity[first as usize..end as usize]);
        let steps = stretch
            .iter()
            .map(|&(instruction, cycle)| (instruction, cycle - first + here));
        match self.executions.last_mut().filter(|_| goes_on) {
            Some(execution) => execution.steps.extend(steps.skip(1)),
            None => self.executions.push(Execution {
                steps: steps.collect(),
                anchors: Vec::new(),
            }),
        }
    }

    pub fn record(mut self, channel: &Channel) -> Session {
        let recorded = channel.record(&self.activity, SEED);
        for execution in &mut self.executions {
            let cycles = execution.steps.iter().step_by(16).map(|&(_, cycle)| cycle);
            execution.anchors = cycles
                .map(|cycle| (cycle, recorded.sample_of(cycle)))
                .collect();
        }
        Session {
            recording: Recording::in_memory(
                "the training recording",
                Samples::Real(&recorded.samples),
                recorded.sample_rate,
            ),
            executions: self.executions,
        }
    }
}
