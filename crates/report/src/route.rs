//! The way that a test takes through the source, short enough to read.
//!
//! Of a loop only the last pass is kept, and a long call that has returned is one step.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use lodestone_cases::Place;
use lodestone_ir::{
    Block, BlockId, Body, Departure, FunctionId, LocationId, Program, Stretch, source_path,
};

use crate::coverage::{destination, locations};
use crate::text::{count, grouped};

const MOST_STEPS_OF_A_CALL: usize = 12;

/// How many steps are kept at the start and at the end of a long route.
const FIRST_STEPS: usize = 20;
const LAST_STEPS: usize = 180;

#[derive(Default)]
pub struct Route {
    pub steps: Vec<Step>,
    /// Every line that ran, by the path that its file had when it was compiled.
    pub lines: BTreeMap<PathBuf, BTreeSet<u32>>,
}

pub struct Step {
    pub place: Place,
    /// How many of the user's calls are under way.
    pub depth: u32,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Branch {
    function: FunctionId,
    block: BlockId,
    depth: u32,
}

enum Action {
    Start,
    Call(FunctionId),
    Branch {
        from: Branch,
        to: BlockId,
        pass: u64,
    },
}

struct Event {
    function: FunctionId,
    location: Option<LocationId>,
    depth: u32,
    action: Action,
}

pub struct RouteBuilder<'p> {
    program: &'p Program,
    events: Vec<Event>,
    /// For each call under way, its `Stretch::depth` and the number of events at its start.
    calls: Vec<(u32, usize)>,
    /// Where each branch was last put. It may have been dropped since.
    latest: HashMap<Branch, usize>,
    /// The stretch that made the innermost call under way, at each depth.
    callers: Vec<Stretch>,
    stretches: HashSet<(FunctionId, BlockId, u32, u32)>,
}

impl<'p> RouteBuilder<'p> {
    pub fn new(program: &'p Program) -> Self {
        RouteBuilder {
            program,
            events: Vec::new(),
            calls: Vec::new(),
            latest: HashMap::new(),
            callers: Vec::new(),
            stretches: HashSet::new(),
        }
    }

    fn body(&self, function: FunctionId) -> &'p Body {
        let body = self.program.functions[function].body.as_ref();
        body.expect("a stretch lies in a body")
    }

    fn block(&self, function: FunctionId, block: BlockId) -> &'p Block {
        &self.body(function).blocks[block]
    }

    pub fn add(&mut self, stretch: &Stretch) {
        let Stretch {
            function,
            block,
            depth,
            ..
        } = *stretch;
        (self.stretches).insert((function, block, stretch.first, stretch.last));
        let innermost = depth - u32::from(stretch.begins_function());
        while let Some((_, start)) = self.calls.pop_if(|call| call.0 > innermost) {
            if self.events.len() > start + MOST_STEPS_OF_A_CALL {
                self.events.truncate(start);
            }
        }
        while self.callers.pop_if(|call| call.depth >= depth).is_some() {}
        if stretch.begins_function() {
            self.enter(function);
            self.calls.push((depth, self.events.len()));
        }
        let is_jump = self
            .block(function, block)
            .terminator
            .fall_through()
            .is_some();
        match stretch.departure {
            Departure::Call => self.callers.push(*stretch),
            Departure::Jump(target) if !is_jump => self.branch(
                Branch {
                    function,
                    block,
                    depth,
                },
                target,
            ),
            _ => {}
        }
    }

    fn enter(&mut self, callee: FunctionId) {
        let event = match self.callers.last() {
            Some(call) => Event {
                function: call.function,
                location: (locations(self.block(call.function, call.block)))
                    .nth(call.last as usize)
                    .flatten(),
                depth: self.calls.len().saturating_sub(1) as u32,
                action: Action::Call(callee),
            },
            None => Event {
                function: callee,
                location: self.program.functions[callee].location,
                depth: 0,
                action: Action::Start,
            },
        };
        self.events.push(event);
    }

    fn branch(&mut self, branch: Branch, to: BlockId) {
        let call_start = self.calls.last().map_or(0, |call| call.1);
        let mut passes = 0;
        if let Some(&index) = self.latest.get(&branch).filter(|&&at| at >= call_start)
            && let Some(Action::Branch { from, pass, .. }) =
                self.events.get(index).map(|event| &event.action)
            && *from == branch
        {
            passes = *pass;
            self.events.truncate(index);
        }
        self.latest.insert(branch, self.events.len());
        self.events.push(Event {
            function: branch.function,
            location: self
                .block(branch.function, branch.block)
                .terminator_location,
            depth: self.calls.len().saturating_sub(1) as u32,
            action: Action::Branch {
                from: branch,
                to,
                pass: passes + 1,
            },
        });
    }

    pub fn finish(self) -> Route {
        let sources = &self.program.sources;
        let mut steps: Vec<Step> = Vec::new();
        let mut run: Option<(Place, u64)> = None;
        for event in &self.events {
            let Some(location) = event.location.map(|at| &sources.locations[at]) else {
                continue;
            };
            let file = &sources.files[location.file];
            let name = |function: FunctionId| &self.program.functions[function].name;
            let place = Place {
                file: file.name.clone(),
                directory: file.directory.clone(),
                line: location.line,
                column: location.column,
                function: name(event.function).clone(),
                library: false,
            };
            let earlier = run.take();
            let text = match event.action {
                Action::Start => format!("Start in {}", place.function),
                Action::Call(callee) => format!("Call {}", name(callee)),
                Action::Branch { from, to, mut pass } => {
                    // The parts of `a && b` are one step.
                    let line = Place {
                        column: 0,
                        ..place.clone()
                    };
                    if let Some((_, passes)) = earlier.filter(|(earlier, _)| *earlier == line) {
                        pass = pass.max(passes);
                        steps.pop();
                    }
                    run = Some((line, pass));
                    let body = self.body(from.function);
                    let target = destination(self.program, body, &body.blocks[from.block], to);
                    let target = target.map_or(0, |at| sources.locations[at].line);
                    branch_text(target, place.line, pass)
                }
            };
            let depth = event.depth;
            steps.push(Step { place, depth, text });
        }
        Route::new(steps, self.lines())
    }

    fn lines(&self) -> BTreeMap<PathBuf, BTreeSet<u32>> {
        let sources = &self.program.sources;
        let mut by_file: BTreeMap<_, BTreeSet<u32>> = BTreeMap::new();
        for &(function, block, first, last) in &self.stretches {
            let all = locations(self.block(function, block));
            let entry = self.program.functions[function].location;
            for at in all
                .take(last as usize + 1)
                .skip(first as usize)
                .chain([entry])
                .flatten()
            {
                let location = &sources.locations[at];
                by_file
                    .entry(location.file)
                    .or_default()
                    .insert(location.line);
            }
        }
        let mut lines: BTreeMap<_, BTreeSet<u32>> = BTreeMap::new();
        for (file, numbers) in by_file {
            let file = &sources.files[file];
            let path = source_path(&file.directory, &file.name);
            lines.entry(path).or_default().extend(numbers);
        }
        lines
    }
}

fn branch_text(target: u32, line: u32, pass: u64) -> String {
    let action = match target {
        0 => "Branch".into(),
        _ if target == line => "Branch within the line".into(),
        _ => format!("Branch to line {target}"),
    };
    match pass {
        1 => action,
        _ => format!("{action}, on pass {}", grouped(pass)),
    }
}

impl Route {
    /// Leaves out the middle of a long route, and says so in the step after it.
    pub fn new(mut steps: Vec<Step>, lines: BTreeMap<PathBuf, BTreeSet<u32>>) -> Route {
        if steps.len() > FIRST_STEPS + LAST_STEPS {
            let dropped = steps.drain(FIRST_STEPS..steps.len() - LAST_STEPS).len();
            let step = &mut steps[FIRST_STEPS].text;
            *step = format!("{step} (after {} not shown)", count(dropped as u64, "step"));
        }
        Route { steps, lines }
    }

    /// What a call stack, innermost first, says about the way to it.
    pub fn from_stack(stack: &[Place]) -> Route {
        let calls = stack.windows(2).rev();
        let calls = calls.filter(|call| !call[0].library && !call[1].library);
        let steps = (0..).zip(calls).map(|(depth, call)| Step {
            place: call[1].clone(),
            depth,
            text: format!("Call {}", call[0].function),
        });
        Route {
            steps: steps.collect(),
            ..Route::default()
        }
    }
}
