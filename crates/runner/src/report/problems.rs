//! What a report could not read or show, as one line each.

use std::fmt::Display;

use lodestone_report::{Sources, Unshown};

#[derive(Default)]
pub struct Problems(pub Vec<String>);

impl Problems {
    pub fn add(&mut self, problem: impl Display) {
        self.0.push(problem.to_string().replace('\n', " "));
    }

    pub fn or_none<T>(&mut self, result: Result<T, impl Display>) -> Option<T> {
        result.map_err(|problem| self.add(problem)).ok()
    }

    /// Names the first of many problems of one kind.
    pub fn add_first(&mut self, problems: &[impl Display]) {
        match problems {
            [] => {}
            [only] => self.add(only),
            [first, rest @ ..] => self.add(format!("{first} (and {} more like it)", rest.len())),
        }
    }

    pub fn check_sources(&mut self, sources: &Sources) {
        let explanations = [
            (
                Unshown::Missing,
                "cannot be found; --source-root says where the sources are now",
            ),
            (
                Unshown::Changed,
                "has changed since the run, so its text is left out",
            ),
            (
                Unshown::Unrecorded,
                "has no digest from the run, so its text is left out. Run again where the sources are",
            ),
        ];
        for (cause, explanation) in explanations {
            let files = sources
                .files
                .values()
                .filter(|source| source.lines == Err(cause));
            self.add_first(&Vec::from_iter(
                files.map(|source| format!("{} {explanation}", source.name)),
            ));
        }
    }
}
