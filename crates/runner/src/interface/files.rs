//! The unit tests and the harnesses of an output folder, each file with its path there.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use lodestone_cases::{FUZZ_HARNESSES, Folder, Interface, UNIT_TESTS, WRITTEN_HEADER};
use lodestone_interface::c::{self, Build, Source, UnitTest};
use lodestone_interface::{Api, Sequence};
use lodestone_search::Searched;

use crate::Result;

type File = (String, Vec<u8>);

/// How a file finds the library.
pub struct Builds {
    pub in_folder: Build,
    below_folder: Build,
}

impl Builds {
    pub fn new(interface: &Interface, folder: &Path, has_main: bool) -> Builds {
        let (root, folder) = (
            PathBuf::from(&interface.root),
            folder.canonicalize().unwrap_or_default(),
        );
        let build = |from: &Path| Build {
            headers: interface.headers.clone(),
            options: interface.options.clone(),
            sources: Vec::from_iter(interface.sources.iter().map(|source| Source {
                path: source.path.clone().into(),
                options: source.options.clone(),
            })),
            // A copy of the whole project must test its own sources, and not the first ones.
            way_to_root: (pathdiff::diff_paths(&root, from))
                .filter(|way| {
                    way.components().count()
                        < root.components().count() + from.components().count() - 2
                })
                .map_or(root.clone(), |way| {
                    Path::new(".")
                        .join(way)
                        .components()
                        .skip(usize::from(root != from))
                        .collect()
                }),
            root: root.clone(),
            has_main,
        };
        Builds {
            in_folder: build(&folder),
            below_folder: build(&folder.join(UNIT_TESTS)),
        }
    }
}

pub fn unit_tests(api: &Api, builds: &Builds, tests: &[UnitTest]) -> Vec<File> {
    let files = c::unit_tests(api, &builds.below_folder, tests)
        .into_iter()
        .filter(|_| !tests.is_empty());
    files
        .map(|(name, text)| (format!("{UNIT_TESTS}/{name}"), text.into()))
        .collect()
}

/// The source and the seed of one for each bug's program, and of one for each order of calls that a test has.
pub fn harnesses(
    api: &Api,
    builds: &Builds,
    programs: &[(String, Sequence)],
    searched: &Searched,
) -> Vec<[File; 2]> {
    let (mut orders, mut counts) = (HashSet::new(), HashMap::new());
    let order =
        |test: &UnitTest| Vec::from_iter(test.sequence.calls.iter().map(|call| call.function));
    let of_tests = searched
        .tests
        .iter()
        .filter(|test| orders.insert(order(test)))
        .map(|test| {
            let count = counts
                .entry(test.subject)
                .and_modify(|it| *it += 1)
                .or_insert(1);
            (
                format!("{}_{count}", api.functions[test.subject].name),
                &test.sequence,
            )
        });
    let of_bugs = programs
        .iter()
        .map(|(name, sequence)| (name.trim_end_matches(".c").to_owned(), sequence));
    let may_vary = |function, position| !searched.unchecked_numbers.contains(&(function, position));
    let harness = |(stem, sequence): (String, _)| {
        let (source, seed) = c::harness(
            api,
            &builds.below_folder,
            sequence,
            &may_vary,
            &format!("{stem}.c"),
        );
        [("c", source.into()), ("seed", seed)]
            .map(|(end, bytes)| (format!("{FUZZ_HARNESSES}/{stem}.{end}"), bytes))
    };
    of_bugs.chain(of_tests).map(harness).collect()
}

/// So that each inner folder can be taken away by itself.
pub fn copies_of_written_header(folder: &Folder) -> Result<Vec<File>> {
    if !folder.path().join(WRITTEN_HEADER).exists() {
        return Ok(Vec::new());
    }
    let text = folder.source(WRITTEN_HEADER)?;
    Ok([UNIT_TESTS, FUZZ_HARNESSES]
        .map(|inner| (format!("{inner}/{WRITTEN_HEADER}"), text.clone().into()))
        .into())
}
