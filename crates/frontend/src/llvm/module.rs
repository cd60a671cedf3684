//! Contexts and modules: reading, checking, linking and writing.

use std::ffi::{CStr, c_char, c_void};
use std::iter::successors;
use std::path::Path;

use super::binding::{self, Buffer, counted_text, text};
use super::{Context, Layout, Module, Ty, Value};
use crate::error::{Error, Result};
use crate::input::bitcode::is_bitcode;
use crate::isolate::blame;

methods!(Context {
    fn parse_raw(buffer: Buffer, module: *mut Option<Module>, message: *mut *const c_char) -> i32 = LLVMParseIRInContext;
});

methods!(Module {
    pub fn context() -> Context = LLVMGetModuleContext;
    pub fn copy() -> Module = LLVMCloneModule;
    pub fn layout() -> Layout = LLVMGetModuleDataLayout;
    fn first_function() -> Option<Value> = LLVMGetFirstFunction;
    fn first_variable() -> Option<Value> = LLVMGetFirstGlobal;
    fn first_alias() -> Option<Value> = LLVMGetFirstGlobalAlias;
    fn first_ifunc() -> Option<Value> = LLVMGetFirstGlobalIFunc;
    pub(super) fn triple_raw() -> *const c_char = LLVMGetTarget;
    fn source_name_raw(length: *mut usize) -> *const c_char = LLVMGetSourceFileName;
    fn verify_raw(action: u32, message: *mut *const c_char) -> i32 = LLVMVerifyModule;
    fn link_raw(other: Module) -> i32 = LLVMLinkModules2;
    fn print_raw() -> *const c_char = LLVMPrintModuleToString;
    fn write_raw() -> Buffer = LLVMWriteBitcodeToMemoryBuffer;
    fn add_variable_raw(ty: Ty, name: *const c_char) -> Value = LLVMAddGlobal;
    fn run_passes_raw(passes: *const c_char, machine: *mut c_void, options: *mut c_void) -> *mut c_void = LLVMRunPasses;
    fn named_function_raw(name: *const c_char) -> Option<Value> = LLVMGetNamedFunction;
});

methods!(Value {
    fn next_function() -> Option<Value> = LLVMGetNextFunction;
    fn next_variable() -> Option<Value> = LLVMGetNextGlobal;
    fn next_alias() -> Option<Value> = LLVMGetNextGlobalAlias;
    fn next_ifunc() -> Option<Value> = LLVMGetNextGlobalIFunc;
});

methods!(Buffer {
    fn start() -> *const c_char = LLVMGetBufferStart;
    fn size() -> usize = LLVMGetBufferSize;
});

impl Context {
    /// Only for `isolate`.
    pub fn open(library: &Path) -> Result<Context> {
        binding::open(library)?;
        Ok(call!(LLVMContextCreate() -> Context))
    }

    pub fn empty_module(self) -> Module {
        call!(LLVMModuleCreateWithNameInContext(c"".as_ptr() => *const c_char, self => Context) -> Module)
    }

    /// Reads bitcode or text, and makes sure that it is well formed.
    pub fn parse(self, name: &str, code: &[u8]) -> Result<Module> {
        let complaint = match is_bitcode(code) {
            true => format!("{name} is cut off or damaged bitcode"),
            false => format!("{name} is not LLVM assembly that this clang's LLVM can read"),
        };
        let _blame = blame(&complaint);
        let buffer = call!(LLVMCreateMemoryBufferWithMemoryRangeCopy(
            code.as_ptr() => *const u8, code.len() => usize, c"line".as_ptr() => *const c_char
        ) -> Buffer);
        let (mut module, mut message) = (None, std::ptr::null());
        self.parse_raw(buffer, &mut module, &mut message);
        let checked = module
            .ok_or_else(|| text(message))
            .and_then(|m| m.verify().map(|()| m));
        checked.map_err(|cause| {
            let cause = cause
                .trim_start_matches("line: error: ")
                .replacen("line:", "line ", 1);
            let cause = cause.lines().take(3).collect::<Vec<_>>().join("\n");
            Error::Input(format!("{complaint}: {cause}"))
        })
    }
}

impl Module {
    pub fn verify(self) -> Result<(), String> {
        const RETURN_STATUS: u32 = 2;
        let mut message = std::ptr::null();
        match self.verify_raw(RETURN_STATUS, &mut message) {
            0 => Ok(()),
            _ => Err(text(message)),
        }
    }

    /// Links `other` in, and destroys it. On a conflict LLVM says why and ends the process.
    pub fn absorb(self, other: Module) {
        assert_eq!(self.link_raw(other), 0, "LLVM could not link the modules");
    }

    /// Runs a pipeline, written as for `opt -passes`.
    pub fn run_passes(self, passes: &CStr) -> Result<()> {
        self.run_passes_for(passes, std::ptr::null_mut())
    }

    pub(super) fn run_passes_for(self, passes: &CStr, machine: *mut c_void) -> Result<()> {
        let options = call!(LLVMCreatePassBuilderOptions() -> *mut c_void);
        let error = self.run_passes_raw(passes.as_ptr(), machine, options);
        if error.is_null() {
            return Ok(());
        }
        let cause = text(call!(LLVMGetErrorMessage(error => *mut c_void) -> *const c_char));
        Err(Error::Internal(format!("LLVM's optimiser failed: {cause}")))
    }

    /// A declaration, until it is given an initialiser.
    pub fn add_variable(self, ty: Ty, name: &str) -> Value {
        let variable = self.add_variable_raw(ty, c"".as_ptr());
        variable.set_name(name);
        variable
    }

    pub fn triple(self) -> String {
        text(self.triple_raw())
    }

    pub fn source_name(self) -> String {
        counted_text(|length| self.source_name_raw(length))
    }

    pub fn rename_source(self, name: &str) {
        call!(LLVMSetSourceFileName(self => Module, name.as_ptr() => *const u8, name.len() => usize));
    }

    pub fn functions(self) -> impl Iterator<Item = Value> {
        successors(self.first_function(), |function| function.next_function())
    }

    pub fn variables(self) -> impl Iterator<Item = Value> {
        successors(self.first_variable(), |variable| variable.next_variable())
    }

    /// Everything that has a name and an address.
    pub fn symbols(self) -> impl Iterator<Item = Value> {
        let aliases = successors(self.first_alias(), |alias| alias.next_alias());
        let ifuncs = successors(self.first_ifunc(), |ifunc| ifunc.next_ifunc());
        self.functions()
            .chain(self.variables())
            .chain(aliases)
            .chain(ifuncs)
    }

    pub fn function(self, name: &CStr) -> Option<Value> {
        self.named_function_raw(name.as_ptr())
    }

    pub fn to_text(self) -> String {
        text(self.print_raw())
    }

    pub fn to_bitcode(self) -> Vec<u8> {
        self.write_raw().contents()
    }
}

impl Buffer {
    pub(super) fn contents(self) -> Vec<u8> {
        binding::bytes(self.start(), self.size())
    }
}
