//! The emission model, and its file.
//!
//! The file is an envelope around the model in postcard's encoding.

mod consistency;
mod format1;

use std::io::Write;
use std::path::Path;

use lodestone_files::envelope::{self, Opened};
use serde::{Deserialize, Serialize};

use crate::code::Listing;
use crate::frames::FrontEnd;
use crate::guided::Network;
use crate::sigmf::ProgramIdentity;
use crate::stateless::Examples;
use crate::{Error, Result};

const MAGIC: &[u8] = b"lodestone model\n";
const VERSION: u32 = 2;

/// What one line of a path stands for: a basic block, or a label of the user's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Label {
    pub name: String,
    /// This and the place are empty for the user's labels.
    pub function: String,
    pub file: String,
    pub lines: Vec<u32>,
    /// Whether a marker stands here, so that an acyclic path begins.
    pub marked: bool,
    /// The function that those lines are in, if it was inlined into `function`.
    #[serde(default)]
    pub inlined: String,
}

/// What the device begins to do at some moment. The numbers are positions in `Model::labels`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Mark {
    /// It enters a block. These marks are the path.
    Enter(u32),
    /// It goes on with a block, after a call or after unknown code.
    Resume(u32),
    /// It runs code that is known but has no label, such as the C library.
    Library,
    Idle,
    /// It runs code that the model does not have.
    Unknown,
}

impl Mark {
    /// Its line in the path, unless it has none or is unknown.
    pub fn entered(self) -> Option<u32> {
        match self {
            Mark::Enter(label) => Some(label),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Model {
    /// Absent in a model of the user's labels.
    pub program: Option<ProgramIdentity>,
    /// Where the training recordings came from: `simulated`, `RTL` or `measured`.
    pub origin: String,
    pub front_end: FrontEnd,
    pub labels: Vec<Label>,
    /// Absent in a model of the user's labels, and in one of format 1.
    pub listing: Option<Listing>,
    pub(crate) examples: Examples,
    pub(crate) network: Network,
}

impl Model {
    /// The stateless decoder's window, in frames.
    pub fn window(&self) -> usize {
        self.examples.window
    }

    pub fn read(path: &Path) -> Result<Self> {
        let invalid = |problem: &str| Error::invalid(path, problem);
        let damaged = || invalid("is cut off or damaged; train it again");
        match envelope::open(path, MAGIC).map_err(Error::read(path))? {
            Opened::Whole {
                format: VERSION,
                contents,
            } => {
                let model = postcard::from_bytes(&contents).ok();
                model.filter(Model::is_consistent).ok_or_else(damaged)
            }
            Opened::Whole {
                format: 1,
                contents,
            } => {
                let model = postcard::from_bytes::<format1::Model>(&contents)
                    .ok()
                    .map(Model::from);
                model.filter(Model::is_consistent).ok_or_else(damaged)
            }
            Opened::Whole { format, .. } => Err(invalid(&format!(
                "is a model of format {format}, and this Lodestone reads formats up to {VERSION}"
            ))),
            Opened::Foreign(start) if start.is_empty() => Err(invalid("is empty")),
            Opened::Foreign(start) if !MAGIC.starts_with(&start) => Err(invalid(
                "is not a model; `lodestone trace train` writes those",
            )),
            Opened::Foreign(_) | Opened::Damaged => Err(damaged()),
        }
    }

    /// Refuses a path at which `write` would destroy anything but an earlier model.
    pub fn check_destination(path: &Path) -> Result<()> {
        let holds_data = path.metadata().is_ok_and(|file| file.len() > 0);
        if holds_data && matches!(envelope::open(path, MAGIC), Ok(Opened::Foreign(_)) | Err(_)) {
            return Err(Error::invalid(
                path,
                "exists and is not a model, so it is not overwritten",
            ));
        }
        crate::Output::create(path).map(drop)
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        Model::check_destination(path)?;
        let body = postcard::to_stdvec(self).expect("a model is plain data");
        let mut output = crate::Output::create(path)?;
        [envelope::preface(MAGIC, VERSION, &body), body]
            .iter()
            .try_for_each(|part| output.write_all(part))
            .map_err(Error::write(path))?;
        output.finish()
    }
}
