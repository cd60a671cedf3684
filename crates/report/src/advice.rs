//! What to do about a run that is not complete: where its time and paths went, and what would help.
//!
//! A line states only what the run has measured or recorded, and names only an option or a change that
//! bears on that.

use lodestone_cases::{Harness, Hotspot, Manifest, Profile, Stop, Summary, Text};

use crate::remedies::remedies;
use crate::text::{place_phrase, printable};

/// A smaller share of the paths or of the time is not worth a mention.
const NOTABLE: f64 = 0.05;
const HOTSPOTS: usize = 3;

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
    out.extend(remedies(summary));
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
