//! Turns LLVM's debug locations into entries of our tables, each stored once.

use cranelift_entity::PrimaryMap;
use lodestone_ir::{FileId, Location, LocationId, SourceFile};
use rustc_hash::FxHashMap;

use crate::llvm::{Context, Metadata};

/// The files of a module.
#[derive(Default)]
pub struct Files {
    pub table: PrimaryMap<FileId, SourceFile>,
    known: FxHashMap<Metadata, FileId>,
}

/// The locations of one definition.
#[derive(Default)]
pub struct Locations {
    pub table: PrimaryMap<LocationId, Location>,
    known: FxHashMap<Metadata, LocationId>,
}

impl Files {
    fn id(&mut self, file: Metadata) -> FileId {
        *self.known.entry(file).or_insert_with(|| {
            let (mut name, mut directory) = file.path();
            // Every crate that cargo fetches has a `src/lib.rs`.
            if directory.contains("/registry/src/")
                && !name.starts_with('/')
                && let Some((registry, package)) = directory.rsplit_once('/')
            {
                (name, directory) = (format!("{package}/{name}"), registry.into());
            }
            self.table.push(SourceFile { name, directory })
        })
    }
}

impl Locations {
    pub fn line(
        &mut self,
        files: &mut Files,
        file: Option<Metadata>,
        line: u32,
    ) -> Option<LocationId> {
        let file = files.id(file.filter(|_| line > 0)?);
        Some(self.table.push(Location {
            file,
            line,
            column: 0,
            inlined: None,
        }))
    }

    /// `None` for line zero, which is what code merged from several lines has.
    pub fn of(
        &mut self,
        context: Context,
        files: &mut Files,
        location: Metadata,
    ) -> Option<LocationId> {
        if let Some(&id) = self.known.get(&location) {
            return Some(id);
        }
        let (line, scope) = (location.line(), location.scope());
        let file = files.id(scope.file().filter(|_| line > 0)?);
        let inlined = location.inlined_at().and_then(|call| {
            Some((
                scope.function_name(context)?,
                self.of(context, files, call)?,
            ))
        });
        let id = self.table.push(Location {
            file,
            line,
            column: location.column(),
            inlined,
        });
        self.known.insert(location, id);
        Some(id)
    }
}
