//! The folder that holds a training image, and all that training on its recording needs.

use std::fs;
use std::path::{Path, PathBuf};

use ihex::Record;
use lodestone_files::{MIB, read_within};
use serde::{Deserialize, Serialize};

use super::TrainingImage;
use crate::binary::{Binary, Cpu};
use crate::draft::DraftFolder;
use crate::error::{Error, Result};
use crate::linked::{Linked, Segment};
use crate::manifest;

const FORMAT: u32 = 1;
const MANIFEST: &str = "image.json";
const FIRMWARE: &str = "firmware.elf";
const EXECUTED: &str = "training.executed";

#[derive(Serialize, Deserialize)]
struct Manifest {
    format: u32,
    program: String,
    core: String,
    /// The fingerprint of the deployed firmware.
    firmware: String,
    driver_address: u32,
    driver: Vec<u8>,
}

pub struct ImageFolder {
    /// The deployed firmware, with the driver beside it.
    pub binary: Binary,
    /// The file of the instructions that the image executes.
    pub executed: PathBuf,
}

impl ImageFolder {
    pub fn is_one(folder: &Path) -> bool {
        folder.join(MANIFEST).exists()
    }

    pub fn write(folder: &DraftFolder, firmware: &Linked, image: &TrainingImage) -> Result<()> {
        let elf = &firmware.binary.path;
        folder.write(
            FIRMWARE,
            &fs::read(elf).map_err(Error::cannot("read", elf))?,
        )?;
        folder.write("training.bin", &image.flash.bytes)?;
        folder.write("training.hex", intel_hex(&image.flash).as_bytes())?;
        let addresses: Vec<String> = image
            .executed
            .iter()
            .map(|address| format!("{address:x}"))
            .collect();
        folder.write(EXECUTED, (addresses.join(" ") + "\n").as_bytes())?;
        let manifest = Manifest {
            format: FORMAT,
            program: elf.file_name().unwrap_or_default().to_string_lossy().into(),
            core: firmware.cpu().to_string(),
            firmware: firmware.binary.fingerprint(),
            driver_address: image.driver.address,
            driver: image.driver.bytes.clone(),
        };
        folder.write(
            MANIFEST,
            &serde_json::to_vec(&manifest).expect("it is plain data"),
        )
    }

    pub fn open(folder: &Path) -> Result<ImageFolder> {
        let path = folder.join(MANIFEST);
        let refuse = |problem: String| Error::Input(format!("{} {problem}", path.display()));
        let text = read_within(&path, MIB).map_err(Error::cannot("read", &path))?;
        let manifest: Manifest = manifest::parse(&path, &text, FORMAT)?;
        let cpus = [Cpu::CortexM0, Cpu::CortexM3, Cpu::CortexM4, Cpu::Rv32];
        let cpu = cpus
            .into_iter()
            .find(|cpu| cpu.to_string() == manifest.core);
        let mut binary = Binary::read(&folder.join(FIRMWARE), cpu, None)?;
        if binary.fingerprint() != manifest.firmware {
            return Err(refuse(format!(
                "describes another firmware than the {FIRMWARE} beside it"
            )));
        }
        binary.add_driver(manifest.driver_address, manifest.driver)?;
        // A model is named after the firmware.
        binary.path.set_file_name(manifest.program);
        Ok(ImageFolder {
            binary,
            executed: folder.join(EXECUTED),
        })
    }
}

fn intel_hex(image: &Segment) -> String {
    let (mut records, mut upper, mut address) = (Vec::new(), None, image.address);
    let mut rest = &image.bytes[..];
    while !rest.is_empty() {
        // No record crosses a multiple of 64 KiB.
        let (line, after) = rest.split_at(rest.len().min(16 - address as usize % 16));
        if upper.replace(address >> 16) != Some(address >> 16) {
            records.push(Record::ExtendedLinearAddress((address >> 16) as u16));
        }
        records.push(Record::Data {
            offset: address as u16,
            value: line.into(),
        });
        (address, rest) = (address + line.len() as u32, after);
    }
    records.push(Record::EndOfFile);
    ihex::create_object_file_representation(&records)
        .expect("the records are short, and end properly")
}
