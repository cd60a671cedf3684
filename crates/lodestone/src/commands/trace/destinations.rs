//! Keeps the commands of `trace` from writing over what they read.

use std::path::{Path, PathBuf};

use crate::failure::{Failure, Result};

/// Refuses to write over one of the `kept` files, or twice to one file.
pub fn check_destinations<'a>(
    destinations: impl Iterator<Item = &'a Path>,
    kept: &[&Path],
) -> Result<()> {
    let mut taken: Vec<PathBuf> = kept
        .iter()
        .filter_map(|path| path.canonicalize().ok())
        .collect();
    for destination in destinations.filter(|path| !path.starts_with("/dev")) {
        let place = destination
            .canonicalize()
            .unwrap_or_else(|_| destination.into());
        if taken.contains(&place) {
            return Err(Failure::input(format!(
                "{} is an input, the true path or another output, so it is not overwritten; choose another name",
                destination.display()
            )));
        }
        taken.push(place);
    }
    Ok(())
}
