//! Reads the `.ktest` files whose paths a run explores first.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use lodestone_cases::{Input, KTest};

use crate::console;
use crate::failure::{Failure, Result};

pub fn read(files: &[PathBuf], folders: &[PathBuf]) -> Result<Vec<Vec<Input>>> {
    let mut paths = files.to_vec();
    for folder in folders {
        let found = tests_in(folder).map_err(|error| {
            Failure::input(format!("cannot read {}: {error}", folder.display()))
        })?;
        if found.is_empty() {
            console::warn(format!("{} holds no .ktest files", folder.display()));
        }
        paths.extend(found);
    }
    paths
        .iter()
        .map(|path| Ok(modernise(KTest::read(path)?.inputs)))
        .collect()
}

fn tests_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?
        .map(|entry| Ok(entry?.path()))
        .collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| {
        path.extension()
            .is_some_and(|extension| extension == "ktest")
    });
    paths.sort();
    Ok(paths)
}

/// Before version 3.0, KLEE wrote a `model_version` object and had dashes in the names of files.
fn modernise(mut inputs: Vec<Input>) -> Vec<Input> {
    inputs.retain(|input| input.name != "model_version");
    for Input { name, .. } in &mut inputs {
        let of_file = matches!(name.get(1..), Some("-data" | "-data-stat"));
        if of_file || name == "stdin-stat" || name == "stdout-stat" {
            *name = name.replace('-', "_");
        }
    }
    inputs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_names_are_brought_up_to_date() {
        let inputs = [
            "A-data",
            "A-data-stat",
            "stdin-stat",
            "model_version",
            "my-data",
        ]
        .map(|name| Input {
            name: name.into(),
            bytes: vec![0],
        });
        let names: Vec<_> = modernise(inputs.into())
            .into_iter()
            .map(|input| input.name)
            .collect();
        assert_eq!(names, ["A_data", "A_data_stat", "stdin_stat", "my-data"]);
    }
}
