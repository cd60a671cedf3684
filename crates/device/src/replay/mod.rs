//! Runs replay cases on the deployed machine code.
//!
//! Nothing is compiled for a case. Its state is put in registers and memory as a debugger would put
//! it, and a stub is a breakpoint. The run is labelled by what it really did, so one that strays
//! from the case is as true as any other.

mod convention;
mod locals;
mod scaffold;

use lodestone_cases::{Case, CaseEnding, Markers, Scene, Start, SymbolicArguments};
use lodestone_ir::{Cursor, Point, Splitter};
use rustc_hash::FxHashMap;

use self::scaffold::Scaffold;
use crate::error::{Error, Result};
use crate::processor::Processor;
use crate::session::Session;
use crate::{Ending, Firmware, Input, Run};

/// What the cases of one `cover` have in common.
pub struct Replay {
    /// By the function's symbol.
    splitters: FxHashMap<String, Splitter>,
    arguments: Vec<Vec<u8>>,
    /// No case runs for longer.
    pub max_cycles: u32,
}

impl Replay {
    /// `arguments` are those that `cover` gave the program, from its name to any `--sym-*` options.
    pub fn new(markers: &Markers, arguments: &[Vec<u8>]) -> Replay {
        let mut paths = vec![Vec::new(); markers.functions.len()];
        for (number, path) in (0..).zip(&markers.paths) {
            paths[path.function as usize].push((number, &path.points[..]));
        }
        let splitters = (markers.functions.iter().zip(paths))
            .map(|(function, paths)| (function.symbol.clone(), Splitter::new(paths)));
        Replay {
            splitters: splitters.collect(),
            arguments: arguments.to_vec(),
            max_cycles: 4_000_000,
        }
    }

    /// The input of a case that runs the whole program.
    pub fn input(&self, case: &Case) -> Result<Option<Input>> {
        let Start::Program(inputs) = &case.start else {
            return Ok(None);
        };
        let options = SymbolicArguments::parse(&self.arguments).map_err(Error::Input)?;
        let scene = Scene::new(&options, inputs).map_err(|cause| {
            Error::Input(format!(
                "a case does not fit the program's arguments: {cause}"
            ))
        })?;
        Ok(Some(scene.into()))
    }

    pub(crate) fn run<'a>(
        &self,
        firmware: &'a Firmware,
        processor: Box<dyn Processor + 'a>,
        case: &Case,
    ) -> Result<Run> {
        let input = self.input(case)?.unwrap_or_default();
        let mut session = Session::boot(&firmware.executable, processor, &input, self.max_cycles)?;
        let mut scaffold = match &case.start {
            Start::Program(_) => None,
            Start::Fragment(fragment) => Some(Scaffold::enter(firmware, &mut session, fragment)?),
        };
        let mut follower = Follower {
            replay: self,
            firmware,
            case,
            frames: Vec::new(),
            passed: 0,
            strayed: false,
        };
        let ending = loop {
            if follower.has_finished_at(session.address) {
                break Ending::Stopped;
            }
            let stepped = session.step();
            let intercepted = |()| {
                scaffold
                    .as_mut()
                    .map_or(Ok(()), |scaffold| scaffold.intercept(&mut session))
            };
            if let Err(ending) = stepped.and_then(intercepted) {
                break ending;
            }
        };
        let faithful = !follower.strayed && follower.passed == case.markers.len();
        Ok(Run {
            faithful,
            ..session.finish(ending)
        })
    }
}

/// Compares the marker paths of a run with those of its case.
struct Follower<'a> {
    replay: &'a Replay,
    firmware: &'a Firmware,
    case: &'a Case,
    /// The function and the cursor of each call that has not returned.
    frames: Vec<(u32, Cursor)>,
    passed: usize,
    strayed: bool,
}

impl Follower<'_> {
    /// A run that has strayed may loop for ever, so it gets only this many marker paths more.
    const GRACE: usize = 256;

    fn has_finished_at(&mut self, address: u32) -> bool {
        let Some(points) = self.firmware.places.points.get(&address) else {
            return false;
        };
        let allowed = match self.case.ending {
            CaseEnding::Stop | CaseEnding::Bug(_) => self.case.markers.len(),
            CaseEnding::Return | CaseEnding::Exit(_) => self.case.markers.len() + Self::GRACE,
        };
        points.iter().any(|&(function, point)| {
            if let Some(path) = self.pass(function, point) {
                self.strayed |= self.case.markers.get(self.passed) != Some(&path);
                self.passed += 1;
            }
            self.passed >= allowed
        })
    }

    fn pass(&mut self, function: u32, point: Point) -> Option<u32> {
        let is_entry = matches!(point, Point::Enter(block) if block.as_u32() == 0);
        // After a `longjmp`, the frame is not the last.
        match self
            .frames
            .iter()
            .rposition(|frame| frame.0 == function)
            .filter(|_| !is_entry)
        {
            Some(depth) => self.frames.truncate(depth + 1),
            None => self.frames.push((function, Cursor::default())),
        }
        let symbol = &self.firmware.graph().functions[function as usize].symbol;
        let cursor = &mut self.frames.last_mut()?.1;
        let ended = self
            .replay
            .splitters
            .get(symbol)
            .and_then(|splitter| splitter.pass(cursor, point));
        if matches!(point, Point::Return(_)) {
            self.frames.pop();
        }
        ended
    }
}
