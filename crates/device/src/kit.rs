//! The folder that `trace firmware` writes for a real board, and from which it is later trained.
//!
//! It is complete in itself. The images in it can be simulated again without the sources, which is
//! how a marker's time in a recording becomes a time for every instruction.

use std::fs;
use std::path::{Path, PathBuf};

use lodestone_files::{GIB, read_text, read_within};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::firmware::Executable;
use crate::manifest::{self, damaged};
use crate::{Board, Device, Firmware, Graph, Input, Marker, Run};

const FORMAT: u32 = 1;
const MANIFEST: &str = "firmware.json";

/// Which of the two builds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Build {
    Deployed,
    Probed,
}

impl Build {
    pub const BOTH: [Build; 2] = [Build::Deployed, Build::Probed];

    /// The stem of its files.
    pub fn name(self) -> &'static str {
        match self {
            Build::Deployed => "firmware",
            Build::Probed => "probed",
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Manifest {
    format: u32,
    program: String,
    /// Whether `board.c` is the simulated board's.
    simulated_ports: bool,
    inputs: Vec<TrainingInput>,
    markers: Vec<Marker>,
    graph: Graph,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TrainingInput {
    /// The stem of its file in `inputs`.
    pub name: String,
    /// Of the deployed image on the built-in core.
    pub cycles: u32,
    /// How many the probed image reports.
    pub markers: u32,
}

pub struct Kit {
    folder: PathBuf,
    manifest: Manifest,
    deployed: Executable,
    probed: Executable,
}

/// What goes into the folder.
pub struct Contents<'a> {
    pub program: String,
    pub board: &'a Board,
    pub deployed: &'a Firmware,
    pub probed: &'a Firmware,
    /// Each with its run on the deployed image.
    pub inputs: &'a [(Input, Run)],
}

impl Kit {
    pub fn write(folder: &Path, contents: Contents) -> Result<Kit> {
        let write = |name: &str, bytes: &[u8]| {
            let path = folder.join(name);
            let made = fs::create_dir_all(path.parent().unwrap_or(folder));
            made.and_then(|()| fs::write(&path, bytes))
                .map_err(Error::cannot("write", &path))
        };
        for (build, firmware) in Build::BOTH
            .into_iter()
            .zip([contents.deployed, contents.probed])
        {
            write(&format!("{}.elf", build.name()), firmware.elf())?;
            write(&format!("{}.bin", build.name()), &firmware.rom())?;
        }
        for (name, bytes) in contents.board.files() {
            write(&format!("board/{name}"), bytes)?;
        }
        let markers = contents.deployed.markers();
        let mut inputs = Vec::new();
        for (number, (input, run)) in (1..).zip(contents.inputs) {
            let name = format!("input{number:03}");
            write(&format!("inputs/{name}.bin"), &input.encode())?;
            let (cycles, markers) = (run.activity.len() as u32, passed(markers, run).len() as u32);
            inputs.push(TrainingInput {
                name,
                cycles,
                markers,
            });
        }
        let manifest = Manifest {
            format: FORMAT,
            program: contents.program,
            simulated_ports: contents.board.has_simulated_ports(),
            inputs,
            markers: markers.to_vec(),
            graph: contents.deployed.graph().clone(),
        };
        write(
            MANIFEST,
            &serde_json::to_vec(&manifest).expect("it is plain data"),
        )?;
        Kit::open(folder)
    }

    pub fn open(folder: &Path) -> Result<Kit> {
        let path = folder.join(MANIFEST);
        let text = read_text(&path, GIB).map_err(|error| {
            Error::Input(format!(
                "{} is not a folder from `trace firmware`: cannot read {}: {error}",
                folder.display(),
                path.display()
            ))
        })?;
        let manifest: Manifest = manifest::parse(&path, text.as_bytes(), FORMAT)?;
        let [deployed, probed] = Build::BOTH.map(|build| {
            let path = folder.join(build.name()).with_extension("elf");
            let elf = read_within(&path, GIB).map_err(Error::cannot("read", &path))?;
            Executable::new(&elf, manifest.simulated_ports).map_err(|error| damaged(&path, error))
        });
        let (deployed, probed) = (deployed?, probed?);
        if deployed.image.fingerprint() != manifest.graph.fingerprint {
            return Err(Error::Input(format!(
                "firmware.elf is not the image that {} describes",
                path.display()
            )));
        }
        if !manifest.graph.is_consistent() {
            return Err(damaged(
                &path,
                "its graph names parts that it does not have",
            ));
        }
        Ok(Kit {
            folder: folder.into(),
            manifest,
            deployed,
            probed,
        })
    }

    pub fn program(&self) -> &str {
        &self.manifest.program
    }

    pub fn graph(&self) -> &Graph {
        &self.manifest.graph
    }

    pub fn inputs(&self) -> &[TrainingInput] {
        &self.manifest.inputs
    }

    /// A real board's own functions are cut out of the run, which leaves a seam for each call.
    pub fn run(&self, device: &Device, build: Build, input: &TrainingInput) -> Result<Run> {
        let path = self
            .folder
            .join("inputs")
            .join(&input.name)
            .with_extension("bin");
        let file = read_within(&path, GIB).map_err(Error::cannot("read", &path))?;
        let decoded = Input::decode(&file)
            .ok_or_else(|| Error::Input(format!("{} is cut off or damaged", path.display())))?;
        let (executable, longest) = match build {
            Build::Deployed => (&self.deployed, input.cycles),
            // Far more than a probe takes.
            Build::Probed => (
                &self.probed,
                input
                    .cycles
                    .saturating_add(input.markers.saturating_mul(1000)),
            ),
        };
        let run = device.execute(executable, &decoded, longest.saturating_mul(2))?;
        if build == Build::Deployed && run.activity.len() != input.cycles as usize {
            return Err(Error::Input(format!(
                "{} is not the input that {MANIFEST} describes",
                path.display()
            )));
        }
        Ok(run)
    }

    /// The number and the cycle of each marker that a run of the deployed image passes.
    pub fn markers_in(&self, run: &Run) -> Vec<(u32, u32)> {
        passed(&self.manifest.markers, run)
    }
}

fn passed(markers: &[Marker], run: &Run) -> Vec<(u32, u32)> {
    // A function's markers are listed by kind, and at one address they are passed in that order.
    let mut numbers = FxHashMap::<u32, Vec<u32>>::default();
    for (number, marker) in (0..).zip(markers) {
        marker
            .addresses
            .iter()
            .for_each(|&address| numbers.entry(address).or_default().push(number));
    }
    let at = |step: &crate::Step| {
        let cycle = step.cycle;
        numbers
            .get(&step.address)
            .into_iter()
            .flatten()
            .map(move |&number| (number, cycle))
    };
    run.steps.iter().flat_map(at).collect()
}
