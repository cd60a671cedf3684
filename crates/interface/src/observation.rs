//! What a caller can see after a call, and a unit test therefore asserts.

use crate::Number;

/// Of one call.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Observations {
    pub values: Vec<Observation>,
    /// What its callbacks have noted. `None` if that cannot be relied on.
    pub output: Option<Vec<u8>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Observation {
    pub subject: Subject,
    /// The member of the subject, such as `size.width`, if it is not the subject itself.
    pub member: Option<String>,
    pub seen: Seen,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    Result,
    /// What the argument at this position points to.
    Argument(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Seen {
    Number(Number, u64),
    IsNull(bool),
    Text(Vec<u8>),
    /// The first bytes of an array.
    Bytes(Vec<u8>),
}
