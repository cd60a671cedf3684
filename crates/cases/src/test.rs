//! A test: the inputs that lead down one path, and how that path ends.

use lodestone_ir::TypeId;
use serde::{Deserialize, Serialize};

use crate::{Bug, Gap};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Test {
    /// In the order in which the path created them.
    pub inputs: Vec<Input>,
    /// For each input, its type in the program or that of its elements.
    pub types: Vec<Option<TypeId>>,
    pub ending: Ending,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Input {
    pub name: String,
    #[serde(with = "crate::hex_bytes")]
    pub bytes: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    /// The program exits with this status, as its parent sees it.
    Exit(u8),
    Bug(Box<Bug>),
    /// We could not follow the path beyond this point.
    Gap(Box<Gap>),
    /// The run stopped before the path ended.
    Unfinished,
}

impl Test {
    /// One of which only the inputs are known.
    pub fn unfinished(inputs: Vec<Input>) -> Test {
        Test {
            inputs,
            types: Vec::new(),
            ending: Ending::Unfinished,
        }
    }
}

impl Ending {
    pub fn bug(&self) -> Option<&Bug> {
        match self {
            Ending::Bug(bug) => Some(bug),
            _ => None,
        }
    }
}
