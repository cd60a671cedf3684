//! The replay cases that a model is trained on. Finding them is most of training's time, so they can
//! be kept in a file, which serves for any device and channel but only for the same firmware.

use std::path::Path;

use lodestone_cases::{Case, Markers};
use lodestone_signal::Output;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Cases {
    format: u32,
    /// Its fingerprint.
    firmware: String,
    pub arguments: Vec<Vec<u8>>,
    pub markers: Markers,
    pub cases: Vec<Case>,
}

impl Cases {
    /// `firmware` is the fingerprint of the image that the cases are for.
    pub fn new(
        firmware: &str,
        arguments: Vec<Vec<u8>>,
        markers: Markers,
        cases: Vec<Case>,
    ) -> Self {
        Cases {
            format: FORMAT,
            firmware: firmware.into(),
            arguments,
            markers,
            cases,
        }
    }

    /// Reads `file` if it exists. Otherwise finds the cases, and keeps them there.
    pub fn kept_or_found<E: From<Error>>(
        file: Option<&Path>,
        firmware: &str,
        find: impl FnOnce() -> Result<Self, E>,
    ) -> Result<Self, E> {
        let Some(file) = file else { return find() };
        if file.exists() {
            return Ok(Cases::read(file, firmware)?);
        }
        // A place that cannot be written is refused before the search, not after it.
        Output::create(file).map_err(Error::from)?;
        let cases = find()?;
        cases.write(file)?;
        Ok(cases)
    }

    fn read(path: &Path, firmware: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Heading {
            format: u32,
            firmware: String,
        }
        let text = lodestone_signal::text::read(path)?;
        let invalid =
            |problem: String| Error::from(lodestone_signal::Error::invalid(path, problem));
        let unreadable = |error| {
            invalid(format!(
                "is cut off, or is not a file of cases from --cases: {error}"
            ))
        };
        let heading: Heading = serde_json::from_str(&text).map_err(unreadable)?;
        if heading.format != FORMAT {
            return Err(invalid(format!(
                "has format {}, and this Lodestone reads format {FORMAT}",
                heading.format
            )));
        }
        if heading.firmware != firmware {
            return Err(invalid("holds the cases of another program, or of another build; remove it to find new ones".into()));
        }
        let cases: Cases = serde_json::from_str(&text).map_err(unreadable)?;
        let functions = cases.markers.functions.len();
        if cases
            .markers
            .paths
            .iter()
            .any(|path| path.function as usize >= functions || path.points.is_empty())
        {
            return Err(invalid(
                "is damaged: a marker path is empty, or is in no function".into(),
            ));
        }
        Ok(cases)
    }

    fn write(&self, file: &Path) -> Result<()> {
        let mut output = Output::create(file)?;
        let text = serde_json::to_string(self).expect("cases are plain data");
        output.print(format_args!("{text}\n"))?;
        Ok(output.finish()?)
    }
}
