//! Settles which kinds of bug a job looks for.

use lodestone_cases::{BugKind, Checks, Harness, Manifest};
use lodestone_frontend::Evidence;

use crate::{Error, Result};

/// The user's changes to the kinds that are looked for by default.
#[derive(Clone, Debug, Default)]
pub struct CheckChoices {
    pub added: Vec<BugKind>,
    pub removed: Vec<BugKind>,
}

/// Beyond the basic kinds, these need none of the sanitizers' rules.
const OPTIONAL: [BugKind; 3] = [
    BugKind::SignedOverflow,
    BugKind::Leak,
    BugKind::Uninitialised,
];

impl CheckChoices {
    /// Fails if the choices make no sense for a job that has these checks by default.
    pub(crate) fn validate(&self, default: Checks) -> Result<()> {
        if let Some(kind) = self.added.iter().find(|kind| self.removed.contains(kind)) {
            return Err(Error::input(format!(
                "both --check and --no-check name {}",
                kind.name()
            )));
        }
        match (self.added.iter()).find(|&&kind| !default.has(kind) && !OPTIONAL.contains(&kind)) {
            Some(kind) => Err(Error::input(format!(
                "--check {} cannot go with --property",
                kind.name()
            ))),
            None => Ok(()),
        }
    }

    /// Notes the checks in a manifest that has its harness, and gives them.
    pub(crate) fn apply(
        &self,
        mut checks: Checks,
        evidence: Evidence,
        manifest: &mut Manifest,
    ) -> Checks {
        if checks.sanitize && manifest.harness == Harness::LibFuzzer {
            checks.set(BugKind::Leak, true);
        }
        self.added.iter().for_each(|&kind| checks.set(kind, true));
        self.removed
            .iter()
            .for_each(|&kind| checks.set(kind, false));
        manifest.look_for(checks);
        manifest.partly_checked = (BugKind::ALL.into_iter())
            .filter(|&kind| checks.sanitize && checks.has(kind) && !is_fully_seen(kind, evidence))
            .collect();
        checks
    }
}

fn is_fully_seen(kind: BugKind, evidence: Evidence) -> bool {
    use BugKind::*;
    match kind {
        // Temporaries have no scope that we can see, and a standard library's templates are optimised.
        UseAfterScope | SignedOverflow if !evidence.is_all_c => false,
        Shift | SignedOverflow | ArrayLength | InvalidArgument => {
            evidence.has_hints && evidence.is_unoptimised
        }
        UseAfterScope => evidence.has_debug_information && evidence.is_unoptimised,
        OutOfBounds | Uninitialised | Misaligned | ConversionOverflow | PointerOverflow
        | InvalidBool => evidence.is_unoptimised,
        _ => true,
    }
}

/// The kinds that the program could have, and that are not looked for.
pub(crate) fn unchecked(manifest: &Manifest) -> Vec<BugKind> {
    let mut kinds = manifest.looked_for().missing();
    kinds.retain(|&kind| kind != BugKind::Exit || manifest.harness == Harness::LibFuzzer);
    kinds.retain(|&kind| kind != BugKind::DataRace || manifest.has_threads);
    kinds
}
