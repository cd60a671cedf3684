//! Training on a simulated device: run replay cases, record them, and learn.
//!
//! The runs are recorded back to back, as a board's training driver would run them, with a seed that
//! no other recording has.

use std::collections::HashSet;

use lodestone_device::{Channel, Core, Device, Firmware, Input, Replay};
use lodestone_signal::details::Training;
use lodestone_signal::sigmf::ProgramIdentity;
use lodestone_signal::train::{self, Trained};
use rayon::prelude::*;

use crate::cases::Cases;
use crate::tape::Tape;
use crate::{Error, Result, code, variations};

/// The default limit on a run that is captured.
pub const MAX_CYCLES: u32 = 50_000_000;
const CYCLES_A_RUN: u32 = 2_000_000;
/// At most this many variations of the inputs that were found are run, each for so many cycles.
const VARIATIONS: usize = 48;
const CYCLES_A_VARIATION: u32 = 40_000;

/// A program on a device, and the channel that records it.
pub struct Rig {
    pub identity: ProgramIdentity,
    pub firmware: Firmware,
    pub device: Device,
    pub channel: Channel,
}

pub struct Plan {
    /// Without them, only `inputs` are trained on.
    pub cases: Option<Cases>,
    pub inputs: Vec<Input>,
    pub window: Option<usize>,
}

pub enum Progress {
    Replaying { done: usize, all: usize },
    Learning,
}

pub struct Outcome {
    pub trained: Trained,
    pub totals: Training,
    /// Those of the whole program that were trained on. A test must not use them.
    pub inputs: HashSet<Input>,
}

impl Rig {
    pub fn new(name: String, firmware: Firmware, device: Device, channel: Channel) -> Self {
        Rig {
            identity: code::identity(name, firmware.graph()),
            firmware,
            device,
            channel,
        }
    }

    /// What kind of recordings it makes.
    pub fn origin(&self) -> &'static str {
        match self.device.core() {
            Core::BuiltIn => "simulated",
            Core::PicoRv32 => "RTL",
        }
    }

    pub fn train(&self, plan: &Plan, progress: &mut dyn FnMut(Progress)) -> Result<Outcome> {
        let graph = self.firmware.graph();
        let mut tape = Tape::default();
        let mut inputs: HashSet<Input> = plan.inputs.iter().cloned().collect();
        let mut warnings = Vec::new();
        let batch = 4 * rayon::current_num_threads();
        for inputs in plan.inputs.chunks(batch) {
            let runs: Vec<_> = inputs
                .par_iter()
                .map(|input| self.device.run(&self.firmware, input, CYCLES_A_RUN))
                .collect();
            runs.into_iter()
                .try_for_each(|run| run.map(|run| tape.add(graph, &run)))?;
        }
        let mut replayed = 0;
        if let Some(Cases {
            cases,
            markers,
            arguments,
            ..
        }) = &plan.cases
        {
            let mut replay = Replay::new(markers, arguments);
            replay.max_cycles = CYCLES_A_RUN;
            let (mut refusal, mut found) = (None, Vec::new());
            for (index, some) in cases.chunks(batch).enumerate() {
                progress(Progress::Replaying {
                    done: index * batch,
                    all: cases.len(),
                });
                let runs: Vec<_> = some
                    .par_iter()
                    .map(|case| self.device.replay(&self.firmware, case, &replay))
                    .collect();
                for (case, run) in some.iter().zip(runs) {
                    match run {
                        Ok(run) => {
                            tape.add(graph, &run);
                            found.extend(replay.input(case)?);
                            replayed += 1;
                        }
                        Err(error) => refusal = refusal.or(Some(error)),
                    }
                }
            }
            inputs.extend(self.vary(&found, &mut tape)?);
            inputs.extend(found);
            let refused = cases.len() - replayed;
            warnings.extend(refusal.map(|error| {
                format!("{refused} of the cases could not run on the device; the first: {error}")
            }));
        }
        if tape.blocks.is_empty() {
            return Err(Error::input(
                "training ran none of the program's code; raise --max-time, or give inputs to train on",
            ));
        }

        progress(Progress::Learning);
        let totals = Training {
            cases: replayed,
            inputs: plan.inputs.len(),
            cycles: tape.activity.len(),
            blocks: graph.blocks.len(),
            blocks_run: tape.blocks.len(),
        };
        let options = train::Options {
            clock: Some(self.channel.clock_hz),
            window: plan.window,
            ..train::Options::default()
        };
        let mut trained = train::from_sessions(
            &code::describe(graph),
            &[tape.record(&self.channel)],
            &options,
        )?;
        trained.model.program = Some(self.identity.clone());
        trained.model.origin = self.origin().into();
        trained.warnings.extend(warnings);
        Ok(Outcome {
            trained,
            totals,
            inputs,
        })
    }

    /// Records some variations of the inputs, and gives them.
    fn vary(&self, found: &[Input], tape: &mut Tape) -> Result<Vec<Input>> {
        let inputs: Vec<Input> = variations::of(found).take(VARIATIONS).collect();
        let run = |input| self.device.run(&self.firmware, input, CYCLES_A_VARIATION);
        let runs: Vec<_> = inputs.par_iter().map(run).collect();
        for run in runs {
            let (run, graph) = (run?, self.firmware.graph());
            // A run that crashed may have left the program's code.
            if run.trouble(graph).is_none() {
                tape.add(graph, &run);
            }
        }
        Ok(inputs)
    }
}
