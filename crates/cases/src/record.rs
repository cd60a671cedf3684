//! A line of `tests.jsonl`: how one test ends.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::{Bug, Ending, Grounds, ListedBug, Manifest, ReachedFrom, Standing};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    /// The name of the test's file.
    #[serde(deserialize_with = "crate::entries::test_name")]
    pub test: String,
    pub ending: Ending,
    #[serde(default, skip_serializing_if = "Quotes::is_empty")]
    pub quotes: Quotes,
    /// With a test for every path, what tells this path from the others.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// Whether it was the first to reach the run's target.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reaches_target: bool,
    /// Of its bug, if it is the first test of that.
    #[serde(default, skip_serializing_if = "Standing::is_new")]
    pub standing: Standing,
    #[serde(flatten)]
    pub grounds: Grounds,
}

impl Record {
    /// One that has no name yet.
    pub fn new(ending: Ending) -> Record {
        Record {
            test: String::new(),
            ending,
            quotes: Quotes::default(),
            path: None,
            reaches_target: false,
            standing: Standing::New,
            grounds: Grounds::default(),
        }
    }

    /// Whether its test is a C program that calls a library, and not a `.ktest` file.
    pub fn is_program(&self) -> bool {
        crate::entries::is_program(&self.test)
    }

    /// Whether it is such a program, and may misuse the library.
    pub fn is_doubtful(&self) -> bool {
        self.grounds.cause.is_some()
    }

    /// The bug that it ends in, if that is one that users are told of.
    pub fn bug(&self, manifest: &Manifest) -> Option<&Bug> {
        manifest
            .bug_of(&self.ending)
            .filter(|_| !self.is_doubtful())
    }

    pub fn listed(&self) -> Option<ListedBug> {
        Some(ListedBug {
            bug: self.ending.bug()?.clone(),
            test: self.test.clone(),
            reached_from: if self.is_program() {
                ReachedFrom::Interface
            } else {
                ReachedFrom::Entry
            },
            standing: self.standing.clone(),
            grounds: self.grounds.clone(),
        })
    }
}

/// A bug's source lines as they were during the run, so that its report outlives edits and moves.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Quotes {
    pub fault: Option<Quote>,
    pub allocated: Option<Quote>,
    pub freed: Option<Quote>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub others: Vec<Option<Quote>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Quote {
    pub text: String,
    /// The bytes of `text` to underline.
    pub span: Range<usize>,
}

impl Quotes {
    fn is_empty(&self) -> bool {
        *self == Quotes::default()
    }
}
