//! Which bugs a run looks for.

use crate::BugKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Checks {
    /// A bit for each kind.
    kinds: u64,
    /// Whether the sanitizers' rules hold, and not only KLEE's. Leaving a member is then `out-of-bounds`,
    /// passing an uninitialised value is a use of it, and a path goes on after a bug where it natively would.
    pub sanitize: bool,
    /// The one signed overflow that KLEE looks for: `abs` of the least integer.
    pub absolute_value: bool,
}

const fn bit(kind: BugKind) -> u64 {
    1 << kind as u32
}

impl Checks {
    /// The kinds after which no path can go on: those up to `User`, and the ways in which C++ and Rust abort.
    pub const BASIC: Checks = Checks {
        kinds: (2 * bit(BugKind::User) - 1) | bit(BugKind::UncaughtException) | bit(BugKind::Panic),
        sanitize: false,
        absolute_value: false,
    };

    pub const KLEE: Checks = Checks {
        absolute_value: true,
        ..Checks::BASIC
    };

    /// All but leaks, which many programs leave to their exit.
    pub const SANITIZERS: Checks = Checks {
        kinds: ((1 << BugKind::ALL.len()) - 1) & !bit(BugKind::Leak),
        sanitize: true,
        absolute_value: false,
    };

    #[inline]
    pub fn has(self, kind: BugKind) -> bool {
        self.kinds & bit(kind) != 0
    }

    pub fn set(&mut self, kind: BugKind, is_wanted: bool) {
        self.kinds = self.kinds & !bit(kind) | (bit(kind) * u64::from(is_wanted));
    }

    pub fn missing(self) -> Vec<BugKind> {
        BugKind::ALL
            .into_iter()
            .filter(|&kind| !self.has(kind))
            .collect()
    }
}

impl Default for Checks {
    fn default() -> Checks {
        Checks::BASIC
    }
}
