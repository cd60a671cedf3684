//! The memory that a worker shares with its child. They take turns in it.
//!
//! Every field is made of plain numbers, so nothing that a broken child writes is invalid.

use crate::branches::Branch;
use crate::layout;

/// After the program's edges come so many counters for checks that failed and did not end the run.
pub const CHECK_COUNTERS: usize = 1024;
pub const FAULT_SITES: usize = 1 << 16;
pub const MOST_COUNTERS: usize = 1 << 20;

/// A longer input is not mutated.
pub const LONGEST_INPUT: usize = 1 << 20;
pub const MOST_RUNS: usize = 4096;
pub const MOST_WATCHED: usize = 128;
pub const MOST_STRINGS: usize = 128;
pub const LONGEST_STRING: usize = 32;
const MOST_CHECKSUMS: usize = 16;
pub const MOST_LEVELS: usize = 1 << 16;

#[repr(C)]
pub struct Exchange {
    pub registers: Registers,
    pub order: Order,
    pub runs: [Run; MOST_RUNS],
    /// The runs' inputs, each of which the child may shorten or mend.
    pub bytes: [u8; 4 * LONGEST_INPUT],
    pub trace: Trace,
    /// How often the last run took each edge, modulo 256.
    pub counters: [u8; MOST_COUNTERS],
    /// For runs that exit and for all others: the greatest counts that are nothing new.
    pub known: [[u8; MOST_COUNTERS]; 2],
    /// The sites at which runs have ended without exiting.
    pub known_sites: [u8; FAULT_SITES],
    /// At a branch's first edge: the operands of its last comparison, or the value of its `switch`.
    pub operands: [[u64; 2]; MOST_COUNTERS],
}

const _: () = assert!(layout::EXCHANGE + size_of::<Exchange>() as u64 <= layout::FUNCTIONS);

impl Exchange {
    /// Whether no run has taken the edge.
    pub fn is_open(&self, edge: usize) -> bool {
        self.known[0][edge] == 0 && self.known[1][edge] == 0
    }

    pub fn has_open_edge(&self, branch: &Branch) -> bool {
        branch.edges().any(|edge| self.is_open(edge))
    }

    /// Whether the last run came to the branch.
    pub fn has_reached(&self, branch: &Branch) -> bool {
        self.counters[branch.edges()].iter().any(|&it| it != 0)
    }
}

/// What the compiled code and the built-ins pass to each other.
#[repr(C)]
pub struct Registers {
    /// The work that is left, in about nanoseconds.
    pub fuel: i64,
    /// The lowest address of the program's stack that is in use.
    pub stack: u64,
    /// Where the arguments of the last variadic call lie.
    pub arguments: u64,
    /// The number of the function that is being called, unless it has a body.
    pub callee: u64,
    /// The last place at which the user's code called the C library.
    pub site: u64,
    pub is_tracing: u64,
    /// The results of a call after its first word, and the operands of rare arithmetic.
    pub words: [u64; 64],
    /// How many calls with a landing are under way, which is the level of the innermost.
    pub level: u64,
    /// The level that an exception is on its way to, or zero.
    pub unwinds_to: u64,
    /// The address of the unwinder's table for each level.
    pub tables: [u32; MOST_LEVELS],
}

#[repr(C)]
pub struct Order {
    pub runs: u32,
    /// How many of them the child has done.
    pub done: u32,
    /// The child leaves out the other runs once it has done this much.
    pub work: u64,
    /// The branches whose operands each run is compared on.
    pub watched: List<Watched, MOST_WATCHED>,
    /// The branches whose operands are made equal in an input that fails there.
    pub checksums: List<Checksum, MOST_CHECKSUMS>,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Watched {
    pub first_edge: u32,
    pub outcomes: u32,
    pub operands: [u64; 2],
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Checksum {
    pub first_edge: u32,
    /// The edge of a mismatch.
    pub failing_edge: u32,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Run {
    pub start: u32,
    pub length: u32,
    pub fuel: u64,
    /// Whether the child mends its checksums.
    pub mends: u8,
    /// A `Stop`.
    pub stop: u8,
    pub status: u8,
    pub is_new: u8,
    /// Unless it exited: a hash of where it ended.
    pub site: u32,
    /// The fuel that the program took, the last time that it ran.
    pub program_work: u64,
    /// All that the child has done for it.
    pub work: u64,
    /// A bit for each watched branch that was reached with other operands.
    pub changed: u128,
}

impl Run {
    /// Where its input lies among the exchange's bytes.
    pub fn bytes(&self) -> std::ops::Range<usize> {
        self.start as usize..self.start as usize + self.length as usize
    }
}

/// What is noted of a run that is examined.
#[repr(C)]
pub struct Trace {
    pub inputs: List<TracedInput, { 1 << 19 }>,
    /// The inputs' names and bytes.
    pub bytes: List<u8, { 16 * LONGEST_INPUT }>,
    pub strings: List<[TracedString; 2], MOST_STRINGS>,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct TracedInput {
    pub name_length: u32,
    pub length: u32,
    /// A `Source`.
    pub source: u32,
}

/// Where an input's bytes come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Stream,
    /// It is the number of bytes that the stream has left.
    Length,
    /// The program gave them itself.
    Program,
    /// It is no input, but a byte that the next one took from the stream.
    Part,
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub struct TracedString {
    pub length: u8,
    pub bytes: [u8; LONGEST_STRING],
}

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Exited,
    /// It may be a bug.
    Fault,
    OutOfFuel,
    /// By `klee_assume`.
    Excluded,
    /// It did what the compiled code cannot, or used up the heap.
    Unsupported,
}

impl Stop {
    pub fn from_number(number: u8) -> Stop {
        use Stop::*;
        let all = [Exited, Fault, OutOfFuel, Excluded, Unsupported];
        all.get(usize::from(number)).copied().unwrap_or(Fault)
    }
}

/// What the parent sends to wake the child.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Command {
    /// Do the order's runs, and say which are new.
    Run,
    /// Trace the first run.
    Examine,
    /// The same, after making it as short as keeps what is new in it. One that is not new is left alone.
    Trim,
    /// Trace the first run, whose bytes are those of all the inputs of a test.
    Import,
    /// The function that was asked for is compiled.
    Resume,
}

impl Command {
    pub fn from_number(number: u8) -> Command {
        use Command::*;
        [Run, Examine, Trim, Import, Resume][usize::from(number)]
    }
}

/// The child's answers. Any other is the number of a function that it needs.
pub const DONE: u32 = u32::MAX;
pub const NO_MEMORY: u32 = DONE - 1;
pub const NO_SANDBOX: u32 = DONE - 2;

#[repr(C)]
pub struct List<T, const N: usize> {
    length: usize,
    items: [T; N],
}

impl<T: Copy, const N: usize> List<T, N> {
    pub fn items(&self) -> &[T] {
        &self.items[..self.length.min(N)]
    }

    pub fn clear(&mut self) {
        self.length = 0;
    }

    pub fn room(&self) -> usize {
        N - self.items().len()
    }

    /// Those that do not fit are left out.
    pub fn extend(&mut self, items: &[T]) {
        let (start, count) = (self.items().len(), items.len().min(self.room()));
        self.items[start..start + count].copy_from_slice(&items[..count]);
        self.length = start + count;
    }
}

/// The child's address of a field.
macro_rules! address_of {
    ($($field:ident).+) => {
        crate::layout::EXCHANGE + std::mem::offset_of!(crate::exchange::Exchange, $($field).+) as u64
    };
}
pub(crate) use address_of;
