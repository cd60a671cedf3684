//! `lodestone trace firmware`: from sources alone, the images, the marker map and the training inputs
//! for a real board. With an ELF file among the inputs, it makes a training image of that instead.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use lodestone_device::{
    Board, Contents, Core, Device, DraftFolder, Firmware, Input, Kit, Replay, Run,
};
use lodestone_ir::Program;
use lodestone_report::{count, grouped};
use lodestone_search::Preset;
use lodestone_trace::capture::exit_status;
use lodestone_trace::inputs::parse_inputs;
use lodestone_trace::rehearsal;

use super::target::{Bench, Source};
use super::training_image::ImageArguments;
use crate::case_search::{self, Search};
use crate::failure::{Failure, Result};
use crate::{console, values};

/// An input that the search finds is left out if it runs for longer: it has to be recorded twice.
const LONGEST_FOUND: u32 = 200_000;

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder that is new or empty
    #[arg(short, long = "output-dir", alias = "output", value_name = "DIR")]
    output: PathBuf,
    /// Build for the board.c and memory.ld in this folder [default: the simulated board's]
    #[arg(long, value_name = "FOLDER")]
    board: Option<PathBuf>,
    /// How long the search for training inputs or cases may take
    #[arg(long, value_name = "TIME", default_value = "20s", value_parser = values::positive_duration)]
    max_time: Duration,
    /// Train on these inputs as well: one command line a line, such as `'a b' 3 < in.txt`
    #[arg(long, value_name = "FILE")]
    train_inputs: Option<PathBuf>,
    /// Train on --train-inputs alone
    #[arg(long, requires = "train_inputs", conflicts_with_all = ["max_time", "arguments"])]
    no_cover: bool,
    /// Also write into DIR the recordings that a board would deliver, from the simulated device
    #[arg(long)]
    simulate: bool,
    #[command(flatten)]
    source: Source,
    /// The program's arguments while inputs are found, with --sym-arg, --sym-stdin and the like
    /// [default: symbolic arguments and standard input]
    #[arg(last = true, value_name = "ARGS", help_heading = None)]
    arguments: Vec<OsString>,
    #[command(flatten)]
    bench: Bench,
    #[command(flatten)]
    image: ImageArguments,
}

pub fn execute(arguments: Arguments) -> Result<ExitCode> {
    let Arguments {
        output,
        source,
        bench,
        ..
    } = &arguments;
    DraftFolder::check_destination(output)?;
    if let Some(firmware) = source.firmware()? {
        if arguments.board.is_some()
            || arguments.train_inputs.is_some()
            || !arguments.arguments.is_empty()
        {
            return Err(Failure::input(
                "a training image calls the firmware's functions, so it takes no --board, --train-inputs or ARGS",
            ));
        }
        let simulated = arguments.simulate.then(|| bench.channel());
        bench.require_default_core()?;
        return arguments
            .image
            .write(firmware, source, arguments.max_time, simulated, output);
    }
    arguments.image.require_unused()?;
    let board = arguments
        .board
        .as_deref()
        .map_or(Ok(Board::simulated()), Board::read)?;
    if arguments.simulate && !board.has_simulated_ports() {
        return Err(Failure::input(
            "--simulate needs the simulated board's board.c, as it has no other peripherals",
        ));
    }
    let stand_in = arguments.simulate.then(|| bench.device()).transpose()?;
    let (toolchain, loaded) = source.load()?;
    let deployed = Firmware::build(&toolchain, &loaded, &board)?;
    deployed.require_main()?;
    let probed = Firmware::build_probed(&toolchain, &loaded, &board)?;

    let device = Device::open(Core::BuiltIn)?;
    let mut inputs = arguments.given_inputs(&device, &deployed)?;
    if !arguments.no_cover {
        let found = arguments.found_inputs(&loaded.program, &deployed)?;
        add_what_is_new(&mut inputs, found, &device, &deployed);
    }
    if inputs.is_empty() {
        return Err(Failure::input(format!(
            "found no input on which the program exits within {} cycles. Raise --max-time, or give some with --train-inputs",
            grouped(LONGEST_FOUND.into())
        )));
    }

    let contents = Contents {
        program: source.name(),
        board: &board,
        deployed: &deployed,
        probed: &probed,
        inputs: &inputs,
    };
    let draft = DraftFolder::new(output)?;
    let kit = Kit::write(draft.path(), contents)?;
    if let Some(device) = &stand_in {
        rehearsal::record(
            &kit,
            device,
            &bench.channel(),
            &draft.path().join("recordings"),
        )?;
    }
    draft.finish()?;
    let graph = kit.graph();
    let blocks: HashSet<u32> = inputs.iter().flat_map(|(_, run)| run.path(graph)).collect();
    console::print(format_args!(
        "Wrote the firmware ({}), a probed image with {}, and {} to {}.\nThe inputs run {} of the program's {}.\n",
        count(deployed.rom().len() as u64, "byte"),
        count(deployed.markers().len() as u64, "marker"),
        count(inputs.len() as u64, "training input"),
        output.display(),
        grouped(blocks.len() as u64),
        count(graph.blocks.len() as u64, "block"),
    ));
    let recordings = output.join("recordings");
    if stand_in.is_none() {
        console::print(format_args!(
            "Record each input on both images, under names such as input001.wav and input001.probed.wav.\n"
        ));
    }
    console::print(format_args!(
        "Next: lodestone trace train --firmware {} {} -o MODEL\n",
        output.display(),
        if arguments.simulate {
            format!("{}/*", recordings.display())
        } else {
            "--clock HZ CAPTURE...".into()
        },
    ));
    Ok(ExitCode::SUCCESS)
}

impl Arguments {
    /// Each must exit on the device.
    fn given_inputs(&self, device: &Device, firmware: &Firmware) -> Result<Vec<(Input, Run)>> {
        let Some(file) = &self.train_inputs else {
            return Ok(Vec::new());
        };
        let check = |(line, input)| {
            let run = device
                .run(firmware, &input, self.bench.max_cycles)
                .map_err(lodestone_trace::Error::from);
            let exited = run.and_then(|run| exit_status(firmware, &run).map(|_| (input, run)));
            exited
                .map_err(|failure| Failure::input(format!("{}:{line}: {failure}", file.display())))
        };
        parse_inputs(&self.source.name(), file)?
            .into_iter()
            .map(check)
            .collect()
    }

    /// A board is given whole inputs only, as a fragment would need a debugger.
    fn found_inputs(&self, program: &Program, firmware: &Firmware) -> Result<Vec<Input>> {
        let search = Search {
            preset: Preset::Classic,
            max_time: self.max_time,
            arguments: case_search::arguments(&self.source.name(), &self.arguments),
        };
        let found =
            case_search::find(program, &firmware.graph().fingerprint, &search, &mut |_| {})?;
        let replay = Replay::new(&found.markers, &found.arguments);
        let inputs = found
            .cases
            .iter()
            .filter_map(|case| replay.input(case).transpose());
        Ok(inputs.collect::<Result<_, _>>()?)
    }
}

/// Takes, one at a time, the input that exits and makes the most jumps that none so far has made.
fn add_what_is_new(
    chosen: &mut Vec<(Input, Run)>,
    found: Vec<Input>,
    device: &Device,
    firmware: &Firmware,
) {
    let moves = |run: &Run| -> HashSet<(u32, u32)> {
        run.steps
            .windows(2)
            .map(|pair| (pair[0].address, pair[1].address))
            .collect()
    };
    let mut known: HashSet<_> = chosen.iter().flat_map(|(_, run)| moves(run)).collect();
    let try_out = |input: Input| {
        let run = device.run(firmware, &input, LONGEST_FOUND).ok()?;
        exit_status(firmware, &run)
            .is_ok()
            .then(|| (moves(&run), (input, run)))
    };
    let mut candidates: Vec<_> = found.into_iter().filter_map(try_out).collect();
    loop {
        candidates
            .iter_mut()
            .for_each(|(moves, _)| moves.retain(|pair| !known.contains(pair)));
        candidates.retain(|(moves, _)| !moves.is_empty());
        let Some(best) = (0..candidates.len()).max_by_key(|&index| candidates[index].0.len())
        else {
            return;
        };
        let (moves, input) = candidates.remove(best);
        known.extend(moves);
        chosen.push(input);
    }
}
