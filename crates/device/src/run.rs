//! What a core did: plain data, which holds for as far as the run went, however it ended.

use crate::Graph;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    /// For each cycle, how many bits toggled.
    pub activity: Vec<u16>,
    /// Every instruction, in order.
    pub steps: Vec<Step>,
    /// The cycles at which a stub was cut out. The step that starts at one does not follow from
    /// the step before it.
    pub seams: Vec<u32>,
    /// What a probed image reported.
    pub probes: Vec<Probe>,
    pub ending: Ending,
    /// Whether a replay case took the marker paths that it records. True of any other run.
    pub faithful: bool,
    pub output: Vec<u8>,
    pub errors: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    pub address: u32,
    /// The instruction's first cycle.
    pub cycle: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Probe {
    /// A position in `Firmware::markers`.
    pub marker: u32,
    /// When the marker pin toggled.
    pub cycle: u32,
    /// What the probe read from the cycle counter.
    pub logged: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Exit(u8),
    /// A replay case's function returned.
    Returned,
    /// A replay case had no more to say.
    Stopped,
    /// What the program did, such as "aborts".
    Fault(String),
    Timeout,
}

impl Run {
    /// The blocks of the user's code that it entered, as positions in `Graph::blocks`.
    pub fn path<'a>(&'a self, graph: &'a Graph) -> impl Iterator<Item = u32> + 'a {
        self.steps
            .iter()
            .filter_map(|step| graph.block_entered(step.address))
    }

    /// Its steps, cut at each seam.
    pub fn unbroken_stretches(&self) -> impl Iterator<Item = &[Step]> {
        self.steps
            .chunk_by(|_, next| self.seams.binary_search(&next.cycle).is_err())
    }

    /// If it faulted or never ended: what happened and where, as a sentence without its subject.
    pub fn trouble(&self, graph: &Graph) -> Option<String> {
        let what = match &self.ending {
            Ending::Fault(what) => what.clone(),
            Ending::Timeout => format!("is still running after {} cycles", self.activity.len()),
            Ending::Exit(_) | Ending::Returned | Ending::Stopped => return None,
        };
        let mut steps = self.steps.iter().rev();
        let Some(block) = steps.find_map(|step| graph.segment_at(step.address)?.block) else {
            return Some(what);
        };
        let block = &graph.blocks[block as usize];
        let (function, file) = (
            &graph.functions[block.function as usize].symbol,
            &block.file,
        );
        Some(match (block.lines.iter().min(), block.lines.iter().max()) {
            (Some(first), Some(last)) if first < last => {
                format!("{what}, in `{function}` at {file}:{first}-{last}")
            }
            (Some(line), _) => format!("{what}, in `{function}` at {file}:{line}"),
            _ => format!("{what}, in `{function}`"),
        })
    }
}
