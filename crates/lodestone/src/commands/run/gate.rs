//! The options that say which results make the command fail.

use std::path::PathBuf;

use lodestone_cases::Suppression;
use lodestone_runner::GateOptions;

#[derive(clap::Args)]
#[command(next_help_heading = "Continuous integration")]
pub struct Gate {
    /// List the bugs that this earlier output folder has as known, so that only new ones give status 1
    #[arg(long, value_name = "DIR")]
    baseline: Option<PathBuf>,
    /// Suppress the bugs that fit all parts of a rule such as kind=leak,file=vendor/*,function=parse_*
    #[arg(long, value_name = "RULE")]
    suppress: Vec<Suppression>,
    /// Read such rules from a file, one on each line
    #[arg(long, value_name = "FILE")]
    suppressions: Vec<PathBuf>,
    /// Exit with status 4 if the run is not complete
    #[arg(long)]
    require_complete: bool,
}

impl Gate {
    pub fn apply(self, gate: &mut GateOptions) {
        gate.baseline = self.baseline.or(gate.baseline.take());
        gate.suppressions.extend(self.suppress);
        gate.files.extend(self.suppressions);
        gate.requires_complete |= self.require_complete;
    }
}
