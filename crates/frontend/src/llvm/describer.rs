//! Giving a module debug information of our own, as firmware needs.

use std::ffi::c_void;
use std::ptr::null;

use super::{Metadata, Module, Value};

type Opaque = *const c_void;
type Text = *const u8;
type Optional = Option<Metadata>;

/// Calls one of the functions that tie a variable to a value, which all have the same type.
macro_rules! insert {
    ($symbol:ident, $describer:expr, $value:expr, $variable:expr, $location:expr, $next:expr) => {
        call!($symbol(
            $describer.builder => Opaque, $value => Value, $variable => Metadata,
            $describer.empty_expression() => Metadata, $location => Metadata, $next => Value
        ) -> Opaque)
    };
}

/// Describes one made-up source file, in which every variable is a word.
pub struct Describer {
    builder: Opaque,
    file: Metadata,
    word: Metadata,
}

methods!(Value {
    fn parent() -> Module = LLVMGetGlobalParent;
});

impl Describer {
    pub fn new(module: Module, file_name: &str) -> Describer {
        const C99: u32 = 11;
        const FULL: u32 = 1;
        const UNSIGNED: u32 = 8;
        module.require_debug_version();
        let none: Text = c"".as_ptr().cast();
        let builder = call!(LLVMCreateDIBuilder(module => Module) -> Opaque);
        let file = call!(LLVMDIBuilderCreateFile(
            builder => Opaque, file_name.as_ptr() => Text, file_name.len() => usize, none => Text, 0 => usize
        ) -> Metadata);
        call!(LLVMDIBuilderCreateCompileUnit(
            builder => Opaque, C99 => u32, file => Metadata, none => Text, 0 => usize, 1 => i32,
            none => Text, 0 => usize, 0 => u32, none => Text, 0 => usize, FULL => u32, 0 => u32,
            0 => i32, 0 => i32, none => Text, 0 => usize, none => Text, 0 => usize
        ) -> Metadata);
        let word = call!(LLVMDIBuilderCreateBasicType(
            builder => Opaque, b"word".as_ptr() => Text, 4 => usize, 32 => u64, UNSIGNED => u32, 0 => u32
        ) -> Metadata);
        Describer {
            builder,
            file,
            word,
        }
    }

    /// Gives the scope of the function's locations.
    pub fn function(&self, function: Value, line: u32) -> Metadata {
        let name = function.name();
        let ty = call!(LLVMDIBuilderCreateSubroutineType(
            self.builder => Opaque, self.file => Metadata, null() => Opaque, 0 => u32, 0 => u32
        ) -> Metadata);
        let scope = call!(LLVMDIBuilderCreateFunction(
            self.builder => Opaque, self.file => Metadata, name.as_ptr() => Text, name.len() => usize,
            name.as_ptr() => Text, 0 => usize, self.file => Metadata, line => u32, ty => Metadata,
            0 => i32, 1 => i32, line => u32, 0 => u32, 1 => i32
        ) -> Metadata);
        call!(LLVMSetSubprogram(function => Value, scope => Metadata));
        scope
    }

    /// Says that a variable lives in the `alloca`, and that `line` declares it.
    pub fn variable(&self, alloca: Value, line: u32, location: Metadata) -> Metadata {
        let name = format!("v{line}");
        let variable = call!(LLVMDIBuilderCreateAutoVariable(
            self.builder => Opaque, location.scope() => Metadata, name.as_ptr() => Text, name.len() => usize,
            self.file => Metadata, line => u32, self.word_of_size(alloca) => Metadata, 0 => i32, 0 => u32, 0 => u32
        ) -> Metadata);
        let next = alloca
            .next_instruction()
            .expect("a block ends with a terminator");
        match has!(LLVMDIBuilderInsertDeclareRecordBefore) {
            true => insert!(
                LLVMDIBuilderInsertDeclareRecordBefore,
                self,
                alloca,
                variable,
                location,
                next
            ),
            false => insert!(
                LLVMDIBuilderInsertDeclareBefore,
                self,
                alloca,
                variable,
                location,
                next
            ),
        };
        variable
    }

    /// Says that the variable has this value when the instruction `next` is reached.
    pub fn value(&self, value: Value, variable: Metadata, location: Metadata, next: Value) {
        match has!(LLVMDIBuilderInsertDbgValueRecordBefore) {
            true => insert!(
                LLVMDIBuilderInsertDbgValueRecordBefore,
                self,
                value,
                variable,
                location,
                next
            ),
            false => insert!(
                LLVMDIBuilderInsertDbgValueBefore,
                self,
                value,
                variable,
                location,
                next
            ),
        };
    }

    fn empty_expression(&self) -> Metadata {
        call!(LLVMDIBuilderCreateExpression(self.builder => Opaque, null() => Opaque, 0 => usize) -> Metadata)
    }

    /// LLVM follows a promoted variable only if its type has the size of the value.
    fn word_of_size(&self, alloca: Value) -> Metadata {
        const UNSIGNED: u32 = 8;
        let module = alloca.block().function().parent();
        match 8 * module.layout().size_of(alloca.allocated_type()) {
            32 => self.word,
            bits => call!(LLVMDIBuilderCreateBasicType(
                self.builder => Opaque, b"bits".as_ptr() => Text, 4 => usize, bits => u64, UNSIGNED => u32, 0 => u32
            ) -> Metadata),
        }
    }

    pub fn finish(self) {
        call!(LLVMDIBuilderFinalize(self.builder => Opaque));
    }
}

impl Module {
    pub fn strip_descriptions(self) {
        call!(LLVMStripModuleDebugInfo(self => Module) -> i32);
    }

    /// Without this flag LLVM drops all debug information.
    fn require_debug_version(self) {
        const KEY: &str = "Debug Info Version";
        const WARN_ON_CONFLICT: u32 = 1;
        let flag = call!(LLVMGetModuleFlag(self => Module, KEY.as_ptr() => Text, KEY.len() => usize) -> Optional);
        if flag.is_none() {
            let version = call!(LLVMDebugMetadataVersion() -> u32);
            let version = self.context().int_type(32).constant(version.into());
            let version = call!(LLVMValueAsMetadata(version => Value) -> Metadata);
            call!(LLVMAddModuleFlag(
                self => Module, WARN_ON_CONFLICT => u32, KEY.as_ptr() => Text, KEY.len() => usize, version => Metadata
            ));
        }
    }
}
