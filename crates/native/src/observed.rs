//! How a native run ended, and whether that confirms its record.
//!
//! A bug is confirmed only by a symptom that its kind can cause.

use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use lodestone_cases::{BugKind, Ending};
use lodestone_report::printable;
use signal_hook::consts::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Observed {
    Exit(i32),
    Signal(i32),
    TimedOut,
    /// A check that we compiled in failed. This is the name of its kind of bug.
    Fault(String),
    /// A sanitizer's name for what it found.
    Sanitizer(String),
    /// The program went on to where the test has nothing more to say, for this reason.
    PastRecord(String),
    /// The program asked for another input than the test has next.
    Diverged(String),
    /// It ended otherwise, but the test needs this, which we cannot arrange.
    Unreplayable(&'static str),
}

impl Observed {
    pub(crate) const WITHOUT_SANITIZER: Self =
        Observed::Unreplayable("MemorySanitizer or ThreadSanitizer for a 32-bit program");

    /// `status` is `None` after a time-out.
    pub(crate) fn new(status: Option<ExitStatus>, report: &str) -> Self {
        if let Some(observed) = report.lines().find_map(Observed::from_report) {
            return observed;
        }
        match status.map(|status| (status.code(), status.signal())) {
            Some((Some(code), _)) => Observed::Exit(code),
            Some((_, Some(signal))) => Observed::Signal(signal),
            _ => Observed::TimedOut,
        }
    }

    fn from_report(line: &str) -> Option<Self> {
        if let Some(ours) = line.strip_prefix("lodestone replay: ") {
            return match ours.split_once(": ")? {
                ("fault", kind) => Some(Observed::Fault(kind.into())),
                ("stopped", reason) => Some(Observed::PastRecord(reason.into())),
                (_, reason) => Some(Observed::Diverged(reason.into())),
            };
        }
        let (_, finding) = line.strip_prefix("SUMMARY: ")?.split_once("Sanitizer: ")?;
        Some(match finding.split(' ').next()? {
            _ if finding.contains(" leaked in ") => Observed::Sanitizer("leak".into()),
            _ if finding.starts_with("data race") => Observed::Sanitizer("data race".into()),
            "SEGV" => Observed::Signal(SIGSEGV),
            "BUS" => Observed::Signal(SIGBUS),
            "FPE" => Observed::Signal(SIGFPE),
            name => Observed::Sanitizer(name.into()),
        })
    }

    pub fn confirms(&self, ending: &Ending) -> bool {
        match ending {
            Ending::Exit(status) => *self == Observed::Exit((*status).into()),
            // A check of `_FORTIFY_SOURCE` aborts.
            Ending::Bug(bug)
                if *self == Observed::Signal(SIGABRT)
                    && (bug.stack.iter())
                        .any(|frame| frame.library && frame.function.ends_with("_chk")) =>
            {
                true
            }
            Ending::Bug(bug) => self.is_symptom_of(bug.kind),
            Ending::Gap(_) | Ending::Unfinished => !matches!(self, Observed::Diverged(_)),
        }
    }

    pub(crate) fn is_symptom_of(&self, kind: BugKind) -> bool {
        use BugKind::*;
        let causes: &[BugKind] = match self {
            Observed::Fault(name) if name == "a misuse of the C++ library" => {
                &[OutOfBounds, NullDereference, Assertion]
            }
            Observed::Fault(name) if name == "an abort after a panic" => &[Panic, Abort],
            Observed::Fault(name) => return name == kind.name(),
            Observed::TimedOut => &[Hang, Deadlock],
            Observed::Signal(SIGSEGV | SIGBUS) => &[
                OutOfBounds,
                NullDereference,
                ReadOnlyWrite,
                InvalidFree,
                StackOverflow,
                Misaligned,
            ],
            Observed::Signal(SIGFPE) => &[DivisionByZero, DivisionOverflow],
            // The C library aborts on a failed assertion, and on some bad calls of `free`.
            Observed::Signal(SIGABRT) => &[Abort, Assertion, DoubleFree, InvalidFree],
            Observed::Signal(SIGILL | SIGTRAP) => &[Abort, Unreachable],
            Observed::Sanitizer(name) => match name.as_str() {
                "heap-buffer-overflow"
                | "stack-buffer-overflow"
                | "stack-buffer-underflow"
                | "dynamic-stack-buffer-overflow"
                | "global-buffer-overflow"
                | "use-after-poison"
                | "container-overflow"
                | "unknown-crash" => &[OutOfBounds],
                // A copy from just below a null pointer wraps around.
                "negative-size-param" => &[OutOfBounds, NullDereference],
                "heap-use-after-free" => &[UseAfterFree],
                "stack-use-after-return" => &[UseAfterReturn],
                "stack-use-after-scope" => &[UseAfterScope, UseAfterReturn],
                "stack-overflow" => &[StackOverflow],
                name if name.ends_with("-param-overlap") => &[Overlap],
                "double-free" => &[DoubleFree],
                "bad-free" => &[InvalidFree],
                "alloc-dealloc-mismatch" | "new-delete-type-mismatch" => &[MismatchedFree],
                "leak" => &[Leak],
                "data race" => &[DataRace],
                // A check that the user compiled in with -fsanitize.
                "undefined-behavior" => &[
                    User,
                    OutOfBounds,
                    Shift,
                    SignedOverflow,
                    Misaligned,
                    ArrayLength,
                    ConversionOverflow,
                    PointerOverflow,
                    InvalidArgument,
                    InvalidBool,
                    CallType,
                ],
                "use-of-uninitialized-value" => &[Uninitialised],
                _ => &[],
            },
            _ => &[],
        };
        causes.contains(&kind)
    }
}

/// Completes "expected ..., but ...".
impl fmt::Display for Observed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Observed::Exit(status) => write!(f, "it exited with status {status}"),
            Observed::Signal(signal) => match signal_hook::low_level::signal_name(*signal) {
                Some(name) => write!(f, "it died of {name}"),
                None => write!(f, "it died of signal {signal}"),
            },
            Observed::Unreplayable(need) => write!(f, "a replay cannot arrange {need}"),
            Observed::TimedOut => write!(f, "it timed out"),
            Observed::Fault(kind) => write!(f, "it ended with {}", printable(kind)),
            Observed::Sanitizer(name) => write!(f, "the sanitizer reported {}", printable(name)),
            Observed::PastRecord(reason) | Observed::Diverged(reason) => {
                write!(f, "{}", printable(reason))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_counts_for_more_than_the_exit_status() {
        let status = Some(ExitStatus::from_raw(1 << 8));
        let report = "==1==ERROR\nSUMMARY: AddressSanitizer: heap-use-after-free (/x+0x1)\n";
        let observed = Observed::new(status, report);
        assert!(!observed.confirms(&Ending::Exit(1)));
        assert!(observed.is_symptom_of(BugKind::UseAfterFree));
        assert!(!observed.is_symptom_of(BugKind::OutOfBounds));
        assert!(Observed::new(status, "").confirms(&Ending::Exit(1)));
    }

    #[test]
    fn an_unfinished_test_may_end_anyhow_but_not_diverge() {
        assert!(Observed::new(None, "").confirms(&Ending::Unfinished));
        let diverged = Observed::new(None, "lodestone replay: diverged: it asked for `x`\n");
        assert!(!diverged.confirms(&Ending::Unfinished));
    }
}
