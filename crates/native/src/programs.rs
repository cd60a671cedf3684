//! Replays the C programs that reach a library's bugs through its interface.
//!
//! Each is compiled as it stands in the folder, and linked with the folder's library.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use lodestone_cases::{Folder, Manifest, PREPROCESSED_HEADERS, Record, Scene};
use lodestone_interface::c::LINKER_WRAPS;

use crate::build::{Build, Builds, OBJECTS, Sanitizer, check_target, sanitizer_for};
use crate::cases::Subject;
use crate::error::{Error, Result};
use crate::replay::serve;
use crate::{Observed, Settings};

pub struct Programs<'a> {
    folder: &'a Folder,
    settings: &'a Settings,
    subject: Subject<'a>,
    manifest: Manifest,
    headers: String,
    objects: std::cell::RefCell<BTreeMap<Sanitizer, Objects>>,
}

/// The contents of the `OBJECTS`, and the options to link them with.
type Objects = ([Vec<u8>; 2], &'static [&'static str]);

impl<'a> Programs<'a> {
    pub fn new(folder: &'a Folder, settings: &'a Settings) -> Result<Self> {
        check_target(&folder.manifest)?;
        let subject = Subject::load(folder, &settings.tools)?;
        let manifest = Manifest {
            // A program has its own `main`, and makes its own allocations fail.
            entry_point: "__lodestone_program".into(),
            malloc_may_fail: false,
            ..subject.manifest()
        };
        Ok(Programs {
            folder,
            settings,
            subject,
            manifest,
            headers: folder.source(PREPROCESSED_HEADERS)?,
            objects: Default::default(),
        })
    }

    /// `None` if the replay was cancelled before it.
    pub fn replay(&self, record: &Record) -> Result<Option<Observed>> {
        let Some(sanitizer) = sanitizer_for(&self.manifest, &record.ending) else {
            return Ok(Some(Observed::WITHOUT_SANITIZER));
        };
        let build = |scratch: &Path| self.build(record, sanitizer, scratch);
        let observed = serve(
            self.folder,
            self.settings,
            1,
            build,
            |replay, launcher, _| {
                let scene = Scene {
                    arguments: vec![b"program"],
                    ..Scene::default()
                };
                let place = replay.test_folder(launcher, &scene)?;
                let status = launcher.run(sanitizer, record.ending.bug(), &place, &scene)?;
                Ok(Observed::new(status, &replay.report(&place)?))
            },
        )?;
        Ok(observed.into_iter().flatten().next())
    }

    fn build(&self, record: &Record, sanitizer: Sanitizer, scratch: &Path) -> Result<Builds> {
        let build = Build::new(
            &self.subject.toolchain,
            &self.manifest,
            sanitizer,
            self.settings,
            scratch,
        )?;
        let mut cache = self.objects.borrow_mut();
        if let Some((objects, _)) = cache.get(&sanitizer) {
            (OBJECTS.iter().zip(objects))
                .try_for_each(|(name, object)| build.write(name, object))?;
        } else {
            let options = build.compile(&self.folder.program()?)?;
            cache.insert(
                sanitizer,
                ([build.read(OBJECTS[0])?, build.read(OBJECTS[1])?], options),
            );
        }
        // The folder has all that it includes, as that was during the run.
        let source = self.folder.source(&record.test)?;
        let lines = source.lines().map(|line| {
            if line.starts_with("#include") {
                ""
            } else {
                line
            }
        });
        let whole = format!(
            "{}\n# 1 \"{}\"\n{}\n",
            self.headers,
            record.test,
            Vec::from_iter(lines).join("\n")
        );
        build.write("calls.c", whole.as_bytes())?;
        (build.run(&mut build.compiler(&["-fcommon", "-Wno-everything", "calls.c"])))
            .map_err(|error| Error::input(format!("{}: {error}", record.test)))?;
        // A public function that has the name of one in the C library has been renamed with that.
        let public = self.manifest.interface.iter().flat_map(|it| &it.functions);
        let is_public = |option: &String| {
            public
                .clone()
                .any(|name| option.split('=').nth(1) == Some(name))
        };
        build.run(
            Command::new("objcopy")
                .args(build.renamings().into_iter().filter(is_public))
                .args(["--redefine-sym=main=__lodestone_entry_point", "calls.o"]),
        )?;
        let wraps = source.contains("__wrap_malloc").then_some(LINKER_WRAPS);
        let inputs = OBJECTS.into_iter().chain(["calls.o"]).chain(wraps);
        Ok(Builds::Servers(
            [(
                sanitizer,
                build.link(
                    &Vec::from_iter(inputs.map(String::from)),
                    cache[&sanitizer].1,
                )?,
            )]
            .into(),
        ))
    }
}
