//! Comparing predicted paths with the true ones, from files of labels or of addresses.

use std::collections::HashMap;
use std::path::Path;

use lodestone_signal::profile::Profile;
use lodestone_signal::score::{Decisions, Score, floor};
use lodestone_signal::{Error, Model, path, text};

use crate::{Result, executed};

/// The most that may stand above a file's addresses.
const TITLE_LINES: usize = 4;

pub struct Scores {
    pub blocks: Figure,
    pub decisions: Figure,
    /// Of the acyclic path profile, which needs a model.
    pub profile: Option<f64>,
}

pub struct Figure {
    pub score: Score,
    /// What the best decoder that ignores the signal scores.
    pub floor: f64,
}

impl Figure {
    fn of<T: Eq + std::hash::Hash>(truths: &[Vec<T>], predicted: &[Vec<T>]) -> Self {
        Figure {
            score: Score::of_all(truths, predicted),
            floor: floor(truths),
        }
    }
}

/// Reads paths, and numbers their labels. A model's labels keep its numbers.
struct Reader<'a> {
    model: Option<&'a Model>,
    numbers: HashMap<String, u32>,
}

pub fn score(truth: &Path, predicted: &Path, model: Option<&Model>) -> Result<Scores> {
    let labels = model.map_or(&[][..], |model| &model.labels);
    let mut reader = Reader {
        model,
        numbers: labels
            .iter()
            .map(|label| label.name.clone())
            .zip(0..)
            .collect(),
    };
    let mut truths = reader.read(truth)?;
    if truths.iter().all(Vec::is_empty) {
        return Err(Error::invalid(truth, "is empty: it holds no labels").into());
    }
    let stranger = reader
        .numbers
        .iter()
        .filter(|&(_, &number)| model.is_some() && number as usize >= labels.len());
    if let Some((name, _)) = stranger.min_by_key(|&(_, number)| number) {
        return Err(Error::invalid(
            truth,
            format!("has the label {name}, so the model is for another program"),
        )
        .into());
    }
    let mut guesses = reader.read(predicted)?;
    // Only a binary's blocks end at its branches. Those of a program's IR go on after a call.
    let code = model
        .and_then(|model| model.listing.as_ref())
        .map(|listing| &listing.code);
    let code = code.filter(|code| code.instructions.iter().all(|own| own.cycles.is_empty()));
    let decisions = Decisions::new(&truths, code.map(|code| code.choices()));
    let (mut true_decisions, mut guessed_decisions) =
        (decisions.of_all(&truths), decisions.of_all(&guesses));
    // A file of labels does not say where its recordings end. What counts as a decision stays the same.
    if truths.len() != guesses.len() {
        (truths, guesses) = (vec![truths.concat()], vec![guesses.concat()]);
        true_decisions = vec![true_decisions.concat()];
        guessed_decisions = vec![guessed_decisions.concat()];
    }
    let profile = |paths: &[Vec<u32>]| {
        Profile::of(
            labels,
            paths
                .concat()
                .into_iter()
                .filter(|&label| (label as usize) < labels.len()),
        )
    };
    Ok(Scores {
        blocks: Figure::of(&truths, &guesses),
        decisions: Figure::of(&true_decisions, &guessed_decisions),
        profile: model.map(|_| profile(&truths).accuracy(&profile(&guesses))),
    })
}

impl Reader<'_> {
    /// A path for each recording. A file of labels is one path.
    fn read(&mut self, file: &Path) -> Result<Vec<Vec<u32>>> {
        let text = text::read(file)?;
        let lines = || {
            text.lines()
                .map(str::trim)
                .filter(|line| !line.starts_with('#'))
        };
        let mut top = lines()
            .filter(|line| !line.is_empty())
            .take(TITLE_LINES + 1);
        let first = top.find(|line| self.numbers.contains_key(*line) || !executed::is_title(line));
        let first = first.unwrap_or_default();
        let words = executed::addresses(first).map_or(0, |addresses| addresses.len());
        let is_log = lines()
            .take(1000)
            .any(|line| line.starts_with("Trace ") && line.contains('['));
        let listing = self.model.and_then(|model| model.listing.as_ref());
        let Some(listing) =
            listing.filter(|_| is_log || words > 0 && !self.numbers.contains_key(first))
        else {
            if self.model.is_none() && (is_log || words > 8) {
                return Err(Error::invalid(
                    file,
                    "holds addresses; give --model, which knows their blocks",
                )
                .into());
            }
            let mut number = |label: String| {
                let next = self.numbers.len() as u32;
                *self.numbers.entry(label).or_insert(next)
            };
            return Ok(vec![
                path::read(file)?.into_iter().map(&mut number).collect(),
            ]);
        };
        let path = |run: executed::Run| {
            listing.code.path_of(&run.addresses).map_err(|address| {
                crate::Error::input(format!(
                    "{} has the address {address:#x}, so the model is for another program",
                    run.place()
                ))
            })
        };
        executed::read(file)?.into_iter().map(path).collect()
    }
}
