//! Sorts the recordings of `trace train --firmware` by their names: `input001.wav` is of the deployed
//! image on that input, `input001.probed.wav` of the probed one, and `input001.probed.cycles` its log.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lodestone_device::Kit;
use lodestone_signal::markers::Edge;
use lodestone_signal::recording::Recording;
use lodestone_trace::board::{Markers, Pair};

use super::marking::Marking;
use super::reading::Reading;
use crate::failure::{Failure, Result};

#[derive(Default)]
struct Files {
    deployed: Option<Recording>,
    probed: Option<Recording>,
    log: Option<PathBuf>,
}

/// There is at least one pair.
pub fn open(
    kit: &Kit,
    captures: &[PathBuf],
    reading: &Reading,
    marking: &Marking,
) -> Result<Vec<Pair>> {
    let mut sorted = BTreeMap::<usize, Files>::new();
    let mut named_logs = marking.cycle_log.iter();
    for capture in captures {
        let (input, is_probed) = classify(kit, capture)?;
        let files = sorted.entry(input).or_default();
        if capture
            .extension()
            .is_some_and(|extension| extension == "cycles")
        {
            files.log.get_or_insert(capture.clone());
            continue;
        }
        let recording = reading.open(capture)?;
        let place = if is_probed {
            &mut files.probed
        } else {
            &mut files.deployed
        };
        match place {
            // `input*` names both files of a SigMF recording.
            Some(earlier) if earlier.path == recording.path => continue,
            Some(earlier) => {
                return Err(Failure::input(format!(
                    "{} and {} are of the same input and image. The probed image's has `probed` in its name",
                    earlier.path.display(),
                    capture.display()
                )));
            }
            None => *place = Some(recording),
        }
        if is_probed && let Some(log) = named_logs.next() {
            files.log = Some(log.clone());
        }
    }
    if ![0, sorted.len()].contains(&marking.cycle_log.len()) {
        return Err(Failure::input(
            "give --cycle-log once for each probed recording, in their order",
        ));
    }
    sorted
        .into_iter()
        .map(|(input, files)| files.pair(kit, input, marking))
        .collect()
}

/// The position of the input that the file's name has in it, and whether the name says `probed`.
fn classify(kit: &Kit, capture: &Path) -> Result<(usize, bool)> {
    let name = capture
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let has = |wanted: &str| {
        name.split(|c: char| !c.is_alphanumeric())
            .any(|word| word == wanted)
    };
    let input = kit.inputs().iter().position(|input| has(&input.name)).ok_or_else(|| {
        Failure::input(format!(
            "{} is not named after one of the firmware's inputs. Name recordings as in input001.wav and input001.probed.wav",
            capture.display()
        ))
    })?;
    Ok((input, has("probed")))
}

impl Files {
    fn pair(self, kit: &Kit, input: usize, marking: &Marking) -> Result<Pair> {
        let input = kit.inputs()[input].clone();
        let lacking = |image: &str| {
            Failure::input(format!(
                "there is no recording of the {image} image on {}; each input needs both",
                input.name
            ))
        };
        let deployed = self.deployed.ok_or_else(|| lacking("deployed"))?;
        let probed = self.probed.ok_or_else(|| lacking("probed"))?;
        let markers = match (marking.pin_edges(&probed, Edge::Both)?, self.log) {
            (Some(edges), _) => Markers::Pin(edges),
            (None, Some(log)) => Markers::CycleLog(log),
            (None, None) if !probed.annotations.is_empty() => Markers::Annotations,
            (None, None) => {
                return Err(Failure::input(format!(
                    "{} has no annotations. Give its markers with --marker-channel, or as {}.probed.cycles",
                    probed.path.display(),
                    input.name
                )));
            }
        };
        Ok(Pair {
            input,
            deployed,
            probed,
            markers,
        })
    }
}
