//! Training on the simulated device, and its options, which `trace train` and `trace evaluate` share.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use indicatif::ProgressFinish;
use lodestone_report::{count, grouped};
use lodestone_trace::cases::Cases;
use lodestone_trace::inputs;
use lodestone_trace::training::{Outcome, Plan, Progress, Rig};

use super::target::{Bench, Source};
use crate::case_search::{self, Search};
use crate::commands::cover::Preset;
use crate::failure::Result;
use crate::{console, values};

#[derive(clap::Args)]
#[command(next_help_heading = "Training")]
pub struct Training {
    /// The program's arguments while cases are found, with --sym-arg, --sym-stdin and the like
    /// [default: symbolic arguments and standard input]
    #[arg(last = true, value_name = "ARGS", help_heading = None)]
    arguments: Vec<OsString>,
    /// How long the search for replay cases may take
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = values::positive_duration)]
    max_time: Duration,
    /// The strategies that find the cases, as for `cover`
    #[arg(long, value_enum, default_value_t)]
    preset: Preset,
    /// Keep the cases in FILE; if it exists, take them from there and skip the search
    #[arg(long, value_name = "FILE")]
    pub cases: Option<PathBuf>,
    /// Train on these inputs as well: one command line a line, such as `'a b' 3 < in.txt`
    #[arg(long, value_name = "FILE")]
    pub train_inputs: Option<PathBuf>,
    /// Train on --train-inputs alone
    #[arg(long, requires = "train_inputs", conflicts_with_all = ["cases", "max_time", "preset", "arguments"])]
    no_cover: bool,
    /// The stateless decoder's window, in frames [default: the best on held-out training data]
    #[arg(long, value_name = "N")]
    pub window: Option<usize>,
}

impl Training {
    /// Trains on the simulated device, showing the progress and then what was trained on.
    pub fn run(&self, source: &Source, bench: &Bench) -> Result<(Rig, Outcome)> {
        let name = source.name();
        let inputs = (self.train_inputs.as_deref()).map(|file| inputs::parse_inputs(&name, file));
        let inputs = inputs.transpose()?.into_iter().flatten();
        let (rig, program) = source.rig(bench.device()?, bench.channel())?;
        let search = Search {
            preset: self.preset.into(),
            max_time: self.max_time,
            arguments: case_search::arguments(&name, &self.arguments),
        };
        let line = console::progress_line().with_finish(ProgressFinish::AndClear);
        let firmware = &rig.identity.firmware;
        let find = || {
            case_search::find(&program, firmware, &search, &mut |now| {
                line.set_message(case_search::progress_phrase(now));
            })
        };
        let kept = |file| {
            let markers = lodestone_runner::case_search::markers(&program);
            Cases::kept_or_found(file, &markers, find)
        };
        let cases = (!self.no_cover).then(|| self.cases.as_deref().map_or_else(find, kept));
        let cases = cases.transpose()?;
        if cases.as_ref().is_some_and(|it| !it.are_for(firmware)) {
            console::warn(
                "the cases were found for another build of this program. If its source has changed, \
                 remove their file to find new ones",
            );
        }
        let plan = Plan {
            cases,
            inputs: inputs.map(|(_, input)| input).collect(),
            window: self.window,
        };
        let outcome = rig.train(&plan, &mut |progress| {
            line.set_message(match progress {
                Progress::Replaying { done, all } => format!("{done} of {all} cases replayed"),
                Progress::Learning => "learning the emissions".into(),
            });
        })?;
        line.finish_and_clear();
        summarise(&rig, &outcome);
        Ok((rig, outcome))
    }
}

fn summarise(rig: &Rig, outcome: &Outcome) {
    let totals = &outcome.totals;
    let sources = [(totals.cases, "replay case"), (totals.inputs, "input")]
        .into_iter()
        .filter(|&(number, _)| number > 0);
    let sources: Vec<String> = sources
        .map(|(number, noun)| count(number as u64, noun))
        .collect();
    console::print(format_args!(
        "Trained on {} {} cycles of {}, which ran {} of the program's {}.\n",
        grouped(totals.cycles as u64),
        rig.origin(),
        sources.join(" and "),
        grouped(totals.blocks_run as u64),
        count(totals.blocks as u64, "block"),
    ));
}
