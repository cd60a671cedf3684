//! Replays the cases of `cover` natively, and says for each whether it went its recorded way.
//!
//! The C is written afresh from the case files, so what is checked is what those say.

mod harnesses;
mod subject;
mod verdict;

use std::path::Path;

use crate::scaffold::HARNESS_H;
use lodestone_cases::{Case, Folder, Fragment, Markers, Scene, Start};

use super::build::{self, Build, Builds, Sanitizer};
use crate::error::Result;
use crate::replay::{in_parallel, serve, unmet_need};
use crate::{LIBRARY, Observed, Settings, Tools, stubs};
pub use harnesses::{HARNESS_FOLDER, harness_files};
pub use subject::Subject;
pub use verdict::{Progress, Verdict};

const RUNTIME: &str = include_str!("../../c/cases.c");

/// The cases in one file of C. Smaller files repeat the header, and bigger ones leave cores idle.
const BATCH: usize = 250;

/// Gives one verdict for each case: `None` if the replay was cancelled before it.
pub fn replay_cases(
    folder: &Folder,
    markers: &Markers,
    cases: &[(String, Case)],
    settings: &Settings,
) -> Result<Vec<Option<Verdict>>> {
    if cases.is_empty() {
        return Ok(Vec::new());
    }
    build::check_target(&folder.manifest)?;
    let subject = Subject::load(folder, &settings.tools)?;
    let build = |scratch: &Path| build_server(&subject, markers, cases, settings, scratch);
    serve(
        folder,
        settings,
        cases.len(),
        build,
        |replay, launcher, index| {
            let (name, case) = &cases[index];
            let scene = match &case.start {
                Start::Program(inputs) => replay.scene(&folder.path().join(name), inputs)?,
                Start::Fragment(_) => Scene::default(),
            };
            let place = replay.test_folder(launcher, &scene)?;
            let (status, progress) = launcher.run_case(index, &place, &scene)?;
            let observed = Observed::new(status, &replay.report(&place)?);
            Ok(Verdict::new(case, progress, observed, unmet_need(&scene)))
        },
    )
}

/// The state in which a fragment starts, as C. `path` is the file of its case.
pub fn fragment_state(
    folder: &Folder,
    path: &Path,
    fragment: &Fragment,
    tools: &Tools,
) -> Result<String> {
    let state = Subject::load(folder, tools)?.scaffold().state(fragment);
    Ok(state.map_err(lodestone_cases::Error::damaged(path))?)
}

fn build_server(
    subject: &Subject,
    markers: &Markers,
    cases: &[(String, Case)],
    settings: &Settings,
    scratch: &Path,
) -> Result<Builds> {
    let manifest = subject.manifest();
    let build = Build::new(
        &subject.toolchain,
        &manifest,
        Sanitizer::Address,
        settings,
        scratch,
    )?;
    let mut scaffold = subject.scaffold();
    let bodies = subject.bodies(markers, cases, true)?;
    let mut commands = Vec::from_iter((!bodies.is_object).then(|| build.compiler(&["bodies.bc"])));
    commands.push(build.compiler(&["runtime.c"]));
    let mut objects = vec!["runtime.o".to_owned(), "bodies.o".to_owned()];
    for (batch, cases) in cases.chunks(BATCH).enumerate() {
        let mut source = String::from("#include \"program.h\"\n");
        for (number, (name, case)) in (batch * BATCH..).zip(cases) {
            source += &subject.source_of(&mut scaffold, number, name, case)?;
        }
        let file = format!("cases{batch}.c");
        build.write(&file, source.as_bytes())?;
        commands.push(build.compiler(&[&file, "-fno-sanitize=all", "-g0"]));
        objects.push(format!("cases{batch}.o"));
    }
    let served = include_str!("../../c/served.c");
    let runtime = [
        LIBRARY,
        build::HARNESS,
        RUNTIME,
        served,
        &stubs::source(&manifest),
    ];
    build.write("runtime.c", runtime.concat().as_bytes())?;
    build.write("harness.h", HARNESS_H.as_bytes())?;
    build.write("program.h", scaffold.header().as_bytes())?;
    build.write(&bodies.file_name("bodies"), &bodies.contents)?;

    let queue = std::sync::Mutex::new(commands.into_iter());
    let next = || queue.lock().expect("a panic ends the process").next();
    let work = || std::iter::from_fn(next).try_for_each(|mut command| build.run(&mut command));
    in_parallel(settings.jobs.get(), work)?;
    Ok(Builds::Servers(
        [(
            Sanitizer::Address,
            build.link(&objects, build::link_options(&bodies))?,
        )]
        .into(),
    ))
}
