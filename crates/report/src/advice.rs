//! What to do about a run that is not complete: where its time and paths went, and what would help.
//!
//! A line states only what the run has measured or recorded, and names only an option or a change that
//! bears on that.

use lodestone_cases::{
    Gap, GapReason, Harness, Hotspot, Manifest, Profile, Stop, Summary, Text, Topic,
};

use crate::text::{place_phrase, printable};

/// A smaller share of the paths or of the time is not worth a mention.
const NOTABLE: f64 = 0.05;
const HOTSPOTS: usize = 3;

/// For the gaps of one reason and topic.
const REMEDIES_OF_A_KIND: usize = 3;

/// With fewer samples than this, the shares of the time are mostly chance.
const FEWEST_SAMPLES: u64 = 10;

/// The lines that follow a run's verdict. There are none for a complete run.
pub fn advice_lines(summary: &Summary, profile: &Profile, manifest: &Manifest) -> String {
    let mut out = String::new();
    if was_cut_off(summary) {
        let samples: u64 = profile.time.iter().map(|hotspot| hotspot.count).sum();
        let time = if samples < FEWEST_SAMPLES {
            &[][..]
        } else {
            &profile.time
        };
        let time_title = match summary.statistics.fuzzed_inputs {
            0 => "Time went to",
            _ => "The symbolic search's time went to",
        };
        for (title, hotspots) in [("Paths forked in", &profile.forks[..]), (time_title, time)] {
            let notable = hotspots
                .iter()
                .take(HOTSPOTS)
                .filter(|spot| spot.share >= NOTABLE);
            for (index, spot) in notable.enumerate() {
                if index == 0 {
                    out += &format!("{title}:\n");
                }
                out += &format!("  {:3.0}%  {}\n", 100.0 * spot.share, hotspot_phrase(spot));
            }
        }
    }
    for suggestion in suggestions(summary, profile, manifest) {
        out += &format!("\x1b[1;36mhelp:\x1b[0m {suggestion}\n");
    }
    out
}

/// Of `run` alone, since `cover` shares out its time by itself.
fn was_cut_off(summary: &Summary) -> bool {
    summary.marker_paths.is_none() && matches!(summary.stop, Stop::Time | Stop::Interrupted)
}

fn hotspot_phrase(hotspot: &Hotspot) -> String {
    match &hotspot.callee {
        Some(callee) => format!(
            "{}, called by {}",
            printable(callee),
            place_phrase(&hotspot.place)
        ),
        None if hotspot.place.library && hotspot.place.function == "exit" => "ending paths".into(),
        None => place_phrase(&hotspot.place),
    }
}

pub(crate) fn suggestions(
    summary: &Summary,
    profile: &Profile,
    manifest: &Manifest,
) -> Vec<String> {
    let mut out = Vec::new();
    if was_cut_off(summary) {
        out.extend(about_time(summary, profile));
        out.extend(about_paths(summary, profile, manifest));
    } else if summary.stop == Stop::FirstBug && manifest.property.is_none() {
        out.push("To explore the other paths, leave out --stop-on-first-bug.".into());
    }
    let mut gaps: Vec<_> = summary.gaps.iter().collect();
    gaps.sort_by_key(|gap| std::cmp::Reverse(gap.count));
    let mut remedies = Vec::new();
    for gap in gaps {
        let kind = (gap.reason, Topic::of_detail(&gap.detail));
        let alike = remedies.iter().filter(|(other, _)| *other == kind).count();
        let remedy = remedy(gap).filter(|_| alike < REMEDIES_OF_A_KIND);
        let remedy = remedy.filter(|text| remedies.iter().all(|(_, other)| other != text));
        remedies.extend(remedy.map(|text| (kind, text)));
    }
    out.extend(remedies.into_iter().map(|(_, text)| text));
    out
}

fn about_time(summary: &Summary, profile: &Profile) -> Vec<String> {
    let (mut out, statistics) = (Vec::new(), &summary.statistics);
    let coverage = &summary.coverage;
    if coverage.instructions > 0 && coverage.instructions_covered == coverage.instructions {
        out.push(
            "All the code is covered, so more time can only explore other paths through it.".into(),
        );
    } else if let Some(milliseconds) = profile.last_progress_at {
        let (last, all) = (milliseconds as f64 / 1000.0, statistics.seconds);
        out.push(match last > 0.5 * all {
            true => format!("New code was still being reached after {last:.1} s of {all:.1} s, so more time may cover more."),
            false => format!("No new code was reached after {last:.1} s of {all:.1} s."),
        });
    }
    if let Some(share) = solver_share(summary, profile).filter(|&share| share > 0.5) {
        out.push(format!(
            "The solver took {:.0}% of the time. If a few hard queries took it, --max-solver-time 1s \
             gives them up, as gaps.",
            100.0 * share.min(1.0)
        ));
    }
    out
}

fn solver_share(summary: &Summary, profile: &Profile) -> Option<f64> {
    let available = summary.statistics.seconds * f64::from(profile.workers);
    (available > 0.0).then(|| summary.statistics.solver_seconds / available)
}

fn about_paths(summary: &Summary, profile: &Profile, manifest: &Manifest) -> Vec<String> {
    let mut out = Vec::new();
    let statistics = &summary.statistics;
    let between_forks = statistics.instructions / (statistics.forks + 1);
    if between_forks > 10_000_000 {
        out.push(format!(
            "Paths are long rather than many, with {} million instructions for each fork. The \
             program needs less work to do, or has a loop that never ends.",
            between_forks / 1_000_000
        ));
        return out;
    }
    if statistics.forks == 0 {
        return out;
    }
    if manifest.has_threads {
        out.push("For fewer schedules, start fewer threads, or give each less to do.".into());
    } else if profile.merging_was_off {
        out.push("Loops were not merged. Try --merge auto, without --tests all.".into());
    }
    if let Some(spot) = profile.forks.first().filter(|spot| spot.share > 0.3)
        && let Some(callee) = &spot.callee
        // These fork because the user has asked for a choice.
        && !callee.starts_with("klee_")
        && !callee.starts_with("__")
        // With threads, a call may fork over those.
        && !manifest.has_threads
    {
        let callee = printable(callee);
        out.push(match callee.contains("printf") {
            true => format!("{callee} forks on the values that it formats. If the text does not matter, leave the call out."),
            false => format!("{callee} forks on symbolic values. Give it fewer, or define a simpler {callee} in the harness."),
        });
    }
    if let Some(how) = how_to_shrink(manifest).filter(|_| statistics.has_inputs != Some(false)) {
        out.push(format!("For fewer paths, {how}."));
    }
    if summary.coverage.instructions_covered < summary.coverage.instructions
        && summary.target.is_none()
    {
        out.push(
            "For code that was not reached, try --target FILE:LINE or `lodestone cover`.".into(),
        );
    }
    out
}

/// A Test-Comp task's inputs are not the user's to change.
fn how_to_shrink(manifest: &Manifest) -> Option<&'static str> {
    const SIZED: [&[u8]; 4] = [
        b"--sym-socket",
        b"--sym-arg",
        b"--sym-files",
        b"--sym-stdin",
    ];
    let mut arguments = manifest.arguments.iter().map(Text::as_bytes);
    Some(match manifest.harness {
        Harness::TestComp => return None,
        Harness::LibFuzzer => "lower --max-len",
        _ if arguments.any(|argument| SIZED.iter().any(|name| argument.starts_with(name))) => {
            "lower the sizes in the --sym-* arguments"
        }
        _ if !manifest.parameters.is_empty() => {
            "lower --max-len if a parameter is an array, or narrow the parameters in a harness"
        }
        _ => "make fewer bytes symbolic, or narrow them with klee_assume",
    })
}

/// The gap's place is the innermost of the user's functions, which is seldom the thing to replace.
fn remedy(gap: &Gap) -> Option<String> {
    let (detail, function) = (printable(&gap.detail), printable(&gap.place.function));
    let place = place_phrase(&gap.place);
    let says = |words: &str| detail.contains(words);
    Some(match gap.reason {
        GapReason::UnknownFunction => format!(
            "Add the source of {detail} or a model of it, or pass --unknown-functions unconstrained."
        ),
        GapReason::UnknownVariable if detail.starts_with("0x") => format!(
            "Nothing is declared at the fixed address {detail}. If a device is there, pass --device-memory {detail}:SIZE."
        ),
        GapReason::UnknownVariable => {
            format!("Add the file that defines {detail}, or define it in the harness.")
        }
        GapReason::Unsupported => match refused_function(&detail) {
            Some(refused) => format!(
                "Lodestone's C library refuses this call of {refused}. Define a model of {refused} in \
                 the harness, which then takes its place."
            ),
            None => format!("Lodestone does not support {detail}. Avoid that in {place}."),
        },
        GapReason::SolverUnknown if says("timed out") => {
            "Raise --max-solver-time, or leave it out.".into()
        }
        GapReason::SolverUnknown if says("none was found") => {
            "Install Z3, or name another SMT solver with --solver.".into()
        }
        GapReason::SolverUnknown if says("SMT solver") => {
            "Check the SMT solver with `lodestone doctor`, or name another with --solver.".into()
        }
        GapReason::SolverUnknown => return None,
        GapReason::PinnedValue if says("forking is off") => {
            format!("To explore both sides in {function}, leave out klee_set_forking.")
        }
        GapReason::PinnedValue => format!(
            "To explore more than one value in {function}, choose among concrete ones in the harness."
        ),
        GapReason::Assumption if says("RandomState") => {
            "Use a BTreeMap or a hasher without keys, or accept the assumption with --assume random.".into()
        }
        GapReason::Assumption => match Topic::of_detail(&gap.detail) {
            Some(topic) => topic_remedy(topic),
            None => format!("Mend what {function} relies on, which C leaves open."),
        },
        GapReason::Capacity => "Raise --capacity, or bound the size with klee_assume.".into(),
        GapReason::Limit if says("memory limit") || says("does not fit in memory") => {
            "One path alone did not fit in memory. Raise --max-memory.".into()
        }
        GapReason::Limit if says("maximum depth") => "Raise --max-depth.".into(),
        GapReason::Limit if says("stack is full") => {
            format!(
                "Bound the depth of the calls, or the size of the local arrays, that lead to {place}."
            )
        }
        GapReason::Limit if says("seed that does not end") => {
            "Remove the seed that does not end.".into()
        }
        GapReason::Limit if says(" MiB") || says(" GiB") || says("symbolic size") => {
            format!("Make the object smaller in {place}, or bound its size with klee_assume.")
        }
        GapReason::Limit => return None,
        GapReason::NotReached => {
            format!("To spend the whole time on {function}, pass --function {function}.")
        }
        GapReason::Misuse if says("--sym-") || says("symbolic arguments") => {
            "Mend the --sym-* arguments.".into()
        }
        GapReason::Misuse => format!("Mend the call into klee.h in {place}."),
    })
}

/// The C library names a function that it refuses as in "fork: starting another process".
fn refused_function(detail: &str) -> Option<&str> {
    let (name, _) = detail.split_once(": ")?;
    (name
        .chars()
        .all(|it| it.is_ascii_alphanumeric() || it == '_'))
    .then_some(name)
}

fn topic_remedy(topic: Topic) -> String {
    let other = match topic {
        Topic::Clock => "Pass --sym-clock to explore every time",
        Topic::Random => "Pass --sym-random to explore all random bytes",
        Topic::Environment => "Give the variable with --env NAME=VALUE or --unset-env NAME",
        Topic::Process | Topic::Files | Topic::Terminal => {
            "Replace that call by a model that returns symbolic values"
        }
        Topic::Signals => "Call raise in the harness wherever the signal matters",
        Topic::UnknownFunctions => "Add the function's source or a model of it",
        Topic::Network => "Pass `-- --sym-socket N` for a peer that sends N symbolic bytes",
        Topic::Orderings => {
            "Order these with a lock, with sequentially consistent atomics or by masking interrupts"
        }
        Topic::Addresses => "Use indices in the place of addresses",
    };
    format!(
        "{other}, or accept the assumption with --assume {}.",
        topic.name()
    )
}

/// For the start of a run whose entry point's parameters are inputs.
pub fn parameter_lines(manifest: &Manifest) -> String {
    let lines = manifest.parameters.iter();
    let lines = String::from_iter(lines.map(|line| format!("  {}\n", printable(line))));
    format!(
        "Exploring {} with:\n{lines}",
        printable(&manifest.entry_point)
    )
}

/// For the start of a run, if its program can call a function that nothing defines.
pub fn unknown_functions_warning(manifest: &Manifest) -> Option<String> {
    let functions = manifest.unknown_functions.iter().filter(|it| !it.is_remote);
    let names = Vec::from_iter(functions.map(|function| printable(&function.name)));
    let effect = match manifest.unconstrained_results {
        true => "A call to one changes no memory and returns any value.",
        false => {
            "A call to one ends its path as a gap, unless you pass --unknown-functions unconstrained."
        }
    };
    let warning = || {
        format!(
            "nothing defines these functions: {}\n{effect}",
            names.join(", ")
        )
    };
    (!names.is_empty()).then(warning)
}
