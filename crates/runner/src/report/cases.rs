//! What a folder of `cover` adds to a report: the lines that its cases pass, and the bugs of fragments.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use lodestone_cases::{Case, Markers, Place, ReachedFrom, Summary};
use lodestone_ir::{FunctionId, Program, Stretch};
use lodestone_report::{Route, Step, obstacles, path_of, stretches_of};

use super::gather::Gathering;

/// The markers, with what the program says of them.
pub struct Marked {
    pub markers: Markers,
    /// Where each function is defined.
    pub places: Vec<Place>,
    /// What is known of why each path was not reached.
    pub obstacles: Vec<Vec<String>>,
    /// Of each path. Empty without the program.
    stretches: Vec<Vec<Stretch>>,
}

impl Marked {
    fn new(markers: Markers, program: Option<&Program>) -> Result<Self, &'static str> {
        let functions = program.iter().flat_map(|program| {
            let functions = program.functions.iter();
            functions.filter(|&(id, _)| program.user_body(id).is_some())
        });
        let ids: HashMap<&str, FunctionId> = functions
            .map(|(id, function)| (&*function.symbol, id))
            .collect();
        let places = markers.functions.iter().map(|function| {
            let directory = program.and_then(|program| {
                let location = program.functions[*ids.get(&*function.symbol)?].location?;
                Some(&program.sources.files[program.sources.locations[location].file].directory)
            });
            Place {
                file: function.file.clone(),
                directory: directory.cloned().unwrap_or_default(),
                line: function.line,
                function: function.name.clone(),
                ..Place::default()
            }
        });
        let stretches = markers.paths.iter().map(|path| {
            let Some(program) = program else {
                return Some(Vec::new());
            };
            let id = *ids.get(&*markers.functions[path.function as usize].symbol)?;
            stretches_of(id, program.user_body(id)?, &path.points)
        });
        let stretches: Vec<_> =
            (stretches.collect::<Option<_>>()).ok_or("markers.json does not fit program.bc")?;
        Ok(Marked {
            obstacles: program.map_or(Vec::new(), |it| obstacles(it, &markers, &stretches)),
            stretches,
            places: places.collect(),
            markers,
        })
    }

    fn route(&self, case: &Case) -> Route {
        let (mut steps, mut ran) = (Vec::new(), BTreeMap::<_, BTreeSet<u32>>::new());
        for &path in &case.markers {
            let path = &self.markers.paths[path as usize];
            let place = &self.places[path.function as usize];
            if let Some(file) = path_of(place) {
                ran.entry(file).or_default().extend(&path.lines);
            }
            if let Some(&line) = path.lines.first() {
                let lines: Vec<_> = path.lines.iter().map(u32::to_string).collect();
                steps.push(Step {
                    place: Place {
                        line,
                        ..place.clone()
                    },
                    depth: 0,
                    text: format!("In {}, along {}", place.function, lines.join(" → ")),
                });
            }
        }
        Route::new(steps, ran)
    }
}

impl Gathering<'_> {
    /// Puts the cases in the place of the tests, each of which is a case as well.
    pub fn add_cases(&mut self, summary: Option<&Summary>) -> Option<Marked> {
        let listed = summary.iter().flat_map(|summary| &summary.bugs);
        let listed: Vec<_> = listed
            .filter(|bug| bug.reached_from == ReachedFrom::Fragment)
            .collect();
        let first = self.findings.len();
        for bug in &listed {
            self.findings.push(self.plain_finding(bug, None));
        }
        let markers = self.problems.or_none(self.folder.markers())?;
        let program = self.retracing.as_ref().map(|retracing| retracing.program);
        let marked = self.problems.or_none(Marked::new(markers, program))?;

        self.tests.clear();
        let mut unreadable = Vec::new();
        for name in self.problems.or_none(self.folder.case_names())? {
            let path = self.folder.path().join(&name);
            let Ok(case) =
                (self.folder.case(&path, &marked.markers)).map_err(|error| unreadable.push(error))
            else {
                continue;
            };
            if let Some(retracing) = &mut self.retracing {
                for stretch in case
                    .markers
                    .iter()
                    .flat_map(|&path| &marked.stretches[path as usize])
                {
                    retracing.tally.add(stretch, self.tests.len() as u32);
                }
            }
            if let Some(index) = listed.iter().position(|bug| bug.test == name) {
                self.findings[first + index].route = marked.route(&case);
            }
            self.tests.push(name);
        }
        self.problems.add_first(&unreadable);
        Some(marked)
    }
}
