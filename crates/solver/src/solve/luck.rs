//! Decides whether long guessing pays, from how it has fared on this worker's earlier problems.
//!
//! A guess that fails costs about as much as an easy SAT query, and on some programs nearly all fail.
//! Work is counted in about nanoseconds, never timed.

/// The most credit that is saved up.
const MOST_CREDIT: i64 = 5_000_000;

/// Long guesses may always cost this fraction of what the complete solvers do.
const SHARE_OF_SOLVING: u64 = 16;

pub(super) struct Luck {
    credit: i64,
    /// A running mean of what a complete solver takes.
    solving: u64,
}

impl Default for Luck {
    fn default() -> Luck {
        Luck {
            credit: MOST_CREDIT,
            solving: 1_000_000,
        }
    }
}

impl Luck {
    pub fn allows_long_guess(&self) -> bool {
        self.credit > 0
    }

    pub fn note_long_guess(&mut self, work: u64, has_found_model: bool) {
        let saved = if has_found_model { self.solving } else { 0 };
        self.earn(saved as i64 - work as i64);
    }

    pub fn note_solving(&mut self, work: u64) {
        self.solving = (7 * self.solving + work) / 8;
        self.earn((work / SHARE_OF_SOLVING) as i64);
    }

    fn earn(&mut self, work: i64) {
        self.credit = self.credit.saturating_add(work).min(MOST_CREDIT);
    }
}
