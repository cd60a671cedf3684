//! What is known of the program before anything runs: its marker paths, and who reaches what.

use std::ops::Range;

use cranelift_entity::SecondaryMap;
use lodestone_ir::{
    BlockId, Body, CallGraph, Cursor, FunctionId, GlobalId, MarkerPath, Operation, Owner, Point,
    Program, Splitter, TypeKind,
};
use rustc_hash::FxHashMap;

pub struct Analysis<'p> {
    pub program: &'p Program,
    /// A path's number is its position.
    pub paths: Vec<(FunctionId, MarkerPath)>,
    pub graph: CallGraph,
    pub functions: FxHashMap<&'p str, FunctionId>,
    pub globals: FxHashMap<&'p str, GlobalId>,
    /// The size of the largest struct.
    pub largest_type: u32,
    by_function: FxHashMap<FunctionId, FunctionAnalysis>,
}

/// One of the user's functions.
pub struct FunctionAnalysis {
    pub paths: Range<u32>,
    pub is_wanted: bool,
    pub splitter: Splitter,
    /// The paths that can still be completed from each cursor.
    pub ahead: FxHashMap<Cursor, Vec<u32>>,
    pub predecessors: SecondaryMap<BlockId, Vec<BlockId>>,
    /// The header of the innermost loop around each block.
    pub loop_of: SecondaryMap<BlockId, Option<BlockId>>,
    /// Itself and all that it may call, nearest first, with the depth of the call.
    pub reaches: Vec<(FunctionId, u32)>,
    /// The user's writable variables that it names, in order.
    pub own_globals: Vec<GlobalId>,
    /// Those that it or its callees name, in order.
    pub reached_globals: Vec<GlobalId>,
}

impl<'p> Analysis<'p> {
    /// With no function in `wanted`, all are.
    pub fn new(program: &'p Program, wanted: &[FunctionId]) -> Self {
        let mut analysis = Analysis {
            program,
            paths: Vec::new(),
            graph: CallGraph::new(program),
            functions: FxHashMap::default(),
            globals: FxHashMap::default(),
            largest_type: (program
                .types
                .0
                .values()
                .filter(|ty| matches!(ty.kind, TypeKind::Struct(_))))
            .fold(0, |most, ty| {
                most.max(ty.size.try_into().unwrap_or(u32::MAX))
            }),
            by_function: FxHashMap::default(),
        };
        // The user's symbols come last, and so win over the library's private ones.
        for owner in [Owner::Runtime, Owner::Standard, Owner::User] {
            let functions = program.functions.iter().filter(|(_, f)| f.owner == owner);
            (analysis.functions).extend(functions.map(|(id, function)| (&*function.symbol, id)));
        }
        let globals = (program.globals.iter()).filter(|(_, global)| exists_natively(global));
        (analysis.globals).extend(globals.map(|(id, global)| (&*global.symbol, id)));
        for (function, body) in program.user_bodies() {
            let is_wanted = wanted.is_empty() || wanted.contains(&function);
            let facts = analysis.survey(function, body, is_wanted);
            analysis.by_function.insert(function, facts);
        }
        analysis
    }

    fn survey(&mut self, function: FunctionId, body: &Body, is_wanted: bool) -> FunctionAnalysis {
        let first = self.paths.len() as u32;
        (self.paths).extend(body.marker_paths().into_iter().map(|path| (function, path)));
        let paths = first..self.paths.len() as u32;
        let numbered = || (paths.clone()).map(|number| (number, self.points(number)));
        let splitter = Splitter::new(numbered());
        let mut ahead: FxHashMap<Cursor, Vec<u32>> = FxHashMap::default();
        for (number, points) in numbered() {
            let mut cursor = Cursor::default();
            for &point in &points[..points.len() - 1] {
                splitter.pass(&mut cursor, point);
                ahead.entry(cursor).or_default().push(number);
            }
        }
        let mut loop_of = SecondaryMap::new();
        for found in body.loops() {
            (found.blocks()).for_each(|block| loop_of[block] = Some(found.header));
        }
        let reaches = self.graph.breadth_first(&[function]);
        FunctionAnalysis {
            is_wanted,
            splitter,
            ahead,
            predecessors: body.predecessors(),
            loop_of,
            own_globals: self.writable_globals(&reaches[..1]),
            reached_globals: self.writable_globals(&reaches),
            reaches,
            paths,
        }
    }

    fn writable_globals(&self, functions: &[(FunctionId, u32)]) -> Vec<GlobalId> {
        let named = (functions.iter()).flat_map(|&(function, _)| &self.graph.globals[function]);
        let mut globals: Vec<GlobalId> = named
            .copied()
            .filter(|&id| {
                let global = &self.program.globals[id];
                global.owner == Owner::User && !global.is_constant() && global.size > 0
            })
            .collect();
        globals.sort();
        globals.dedup();
        globals
    }

    /// The function is the user's, and has a body.
    pub fn of(&self, function: FunctionId) -> &FunctionAnalysis {
        &self.by_function[&function]
    }

    pub fn points(&self, path: u32) -> &[Point] {
        &self.paths[path as usize].1
    }

    pub fn is_wanted(&self, path: u32) -> bool {
        self.of(self.paths[path as usize].0).is_wanted
    }
}

/// The instructions of `from`'s block that lie between two consecutive points of a path, and whether
/// its terminator does too.
pub fn stretch(body: &Body, from: Point, to: Point) -> (&[lodestone_ir::Instruction], bool) {
    let instructions = &body.blocks[from.block()].instructions;
    let after = |point| match point {
        Point::AfterCall(_, site) => (instructions.iter())
            .position(|i| matches!(&i.operation, Operation::Call(call) if call.site == Some(site)))
            .map(|index| index + 1),
        _ => None,
    };
    let (start, end) = (after(from).unwrap_or(0), after(to));
    (
        &instructions[start..end.unwrap_or(instructions.len())],
        end.is_none(),
    )
}

/// Whether a case can point to the variable. Of our C library's, the standard streams have glibc's names.
pub fn exists_natively(global: &lodestone_ir::Global) -> bool {
    global.owner == Owner::User || global.symbol.starts_with("_IO_2_1_std")
}
