//! What any search needs to make its machines.

use std::sync::Arc;
use std::time::Instant;

use lodestone_exec::{Bounds, Image, Machine, Signals};
use lodestone_solver::{Config, Exchange, Solver, Stages};

use super::Monitor;
use crate::{Options, World};

pub struct Session<'p> {
    pub image: Image<'p>,
    pub options: &'p Options,
    pub monitor: Monitor,
    /// A given input is run whole, however long the symbolic ones may be.
    concrete_world: World,
    exchange: Arc<Exchange>,
}

impl<'p> Session<'p> {
    /// The time limit counts from `started`.
    pub fn new(image: Image<'p>, options: &'p Options, started: Instant) -> Self {
        Session {
            image,
            options,
            monitor: Monitor::new(options.resources.clone(), started),
            concrete_world: World {
                max_length: u32::MAX,
                ..options.world.clone()
            },
            exchange: Arc::default(),
        }
    }

    pub fn machine(&'p self) -> Machine<'p> {
        let bounds = Bounds {
            max_depth: self.options.policy.max_depth,
            max_memory: self.options.resources.max_memory,
        };
        let signals = &self.monitor.signals;
        Machine::new(
            &self.image,
            &self.options.world,
            bounds,
            self.solver(signals),
            signals,
        )
    }

    /// For runs on given inputs. It goes on after a stop, until the grace is over.
    pub fn concrete_machine(&'p self) -> Machine<'p> {
        let bounds = Bounds {
            max_depth: None,
            max_memory: self.options.resources.max_memory,
        };
        let signals = &self.monitor.grace;
        Machine::new(
            &self.image,
            &self.concrete_world,
            bounds,
            self.solver(signals),
            signals,
        )
    }

    pub fn solver(&self, signals: &Signals) -> Solver {
        let Options {
            policy, resources, ..
        } = self.options;
        Solver::new(Config {
            smt_solver: resources.smt_solver.clone(),
            exchange: (resources.jobs.get() > 1).then(|| self.exchange.clone()),
            cross_check: resources.cross_check.clone(),
            query_timeout: policy.max_solver_time,
            // The other half is for states and terms.
            max_memory: self.monitor.memory_for_one().map(|bytes| bytes / 2),
            cancel: signals.stop.clone(),
            pause: signals.out_of_memory.clone(),
            quantifiers: Stages {
                diagram: policy.merging.diagram,
                strip: policy.merging.strip,
                duplicate: policy.merging.duplicate,
                repair: policy.merging.repair,
                native: policy.merging.native_quantifiers,
            },
            ..Config::default()
        })
    }
}
