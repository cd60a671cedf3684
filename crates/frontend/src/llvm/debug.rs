//! Debug information: locations, scopes and the names of variables.

use std::ffi::{c_char, c_void};
use std::iter::successors;

use super::binding::{Record, counted_text};
use super::{Context, Metadata, Module, Value};

methods!(Value {
    pub fn location() -> Option<Metadata> = LLVMInstructionGetDebugLoc;
    pub fn set_location(location: Option<Metadata>) = LLVMInstructionSetDebugLoc;
    pub fn subprogram() -> Option<Metadata> = LLVMGetSubprogram;
    fn as_metadata() -> Metadata = LLVMValueAsMetadata;
    fn node_length() -> u32 = LLVMGetMDNodeNumOperands;
    fn node_operands_raw(into: *mut Option<Value>) = LLVMGetMDNodeOperands;
    fn metadata_string_raw(length: *mut u32) -> *const c_char = LLVMGetMDString;
    fn attachments(count: *mut usize) -> *mut c_void = LLVMGlobalCopyAllMetadata;
    fn attachment(kind: u32) -> Option<Value> = LLVMGetMetadata;
    fn attach(kind: u32, node: Value) = LLVMSetMetadata;
    fn first_record() -> Option<Record> = LLVMGetFirstDbgRecord;
});

methods!(Metadata {
    /// Of a location.
    pub fn line() -> u32 = LLVMDILocationGetLine;
    pub fn column() -> u32 = LLVMDILocationGetColumn;
    pub fn scope() -> Metadata = LLVMDILocationGetScope;
    pub fn inlined_at() -> Option<Metadata> = LLVMDILocationGetInlinedAt;
    /// Of a scope.
    pub fn file() -> Option<Metadata> = LLVMDIScopeGetFile;
    pub fn subprogram_line() -> u32 = LLVMDISubprogramGetLine;
    pub fn variable_line() -> u32 = LLVMDIVariableGetLine;
    pub fn variable_file() -> Option<Metadata> = LLVMDIVariableGetFile;
    fn expression_variable() -> Option<Metadata> = LLVMDIGlobalVariableExpressionGetVariable;
    fn kind() -> u32 = LLVMGetMetadataKind;
    fn file_name_raw(length: *mut u32) -> *const c_char = LLVMDIFileGetFilename;
    fn directory_raw(length: *mut u32) -> *const c_char = LLVMDIFileGetDirectory;
});

methods!(Record {
    fn next() -> Option<Record> = LLVMGetNextDbgRecord;
    fn kind() -> u32 = LLVMDbgRecordGetKind;
    fn value(index: u32) -> Option<Value> = LLVMDbgVariableRecordGetValue;
    fn variable() -> Metadata = LLVMDbgVariableRecordGetVariable;
    fn location() -> Option<Metadata> = LLVMDbgRecordGetDebugLoc;
});

methods!(Context {
    pub fn location(line: u32, column: u32, scope: Metadata, inlined_at: Option<Metadata>) -> Metadata = LLVMDIBuilderCreateDebugLocation;
    fn node_raw(operands: *const Metadata, count: usize) -> Metadata = LLVMMDNodeInContext2;
    fn string_raw(text: *const u8, length: usize) -> Metadata = LLVMMDStringInContext2;
    fn attachment_kind_raw(name: *const u8, length: u32) -> u32 = LLVMGetMDKindIDInContext;
    pub(super) fn as_value(metadata: Metadata) -> Value = LLVMMetadataAsValue;
});

/// Says that a variable of the source lives at an address.
pub struct Declaration {
    pub address: Value,
    pub variable: Metadata,
    pub location: Option<Metadata>,
}

impl Context {
    pub(super) fn empty_node(self) -> Metadata {
        self.node_raw(std::ptr::null(), 0)
    }

    fn attachment_kind(self, name: &str) -> u32 {
        self.attachment_kind_raw(name.as_ptr(), name.len() as u32)
    }
}

impl Module {
    /// Versions 19 to 21 keep declarations in records that their C API cannot read. This turns
    /// them into calls.
    pub fn expose_declarations(self) {
        if !has!(LLVMSetIsNewDbgInfoFormat) || has!(LLVMDbgVariableRecordGetValue) {
            return;
        }
        call!(LLVMSetIsNewDbgInfoFormat(self => Module, 0 => i32));
        // In version 21 that does nothing, and only `llvm::Function::convertFromNewDbgValues` is left.
        if has!(_ZN4llvm8Function23convertFromNewDbgValuesEv) {
            for function in Vec::from_iter(self.functions()) {
                call!(_ZN4llvm8Function23convertFromNewDbgValuesEv(function => Value));
            }
        }
    }
}

impl Value {
    /// Those that an instruction makes, or that are attached to it.
    pub fn declarations(self) -> Vec<Declaration> {
        const DECLARE: u32 = 1;
        if has!(LLVMDbgVariableRecordGetValue) {
            let records = successors(self.first_record(), |record| record.next());
            let declare = |record: Record| {
                let (variable, location) = (record.variable(), record.location());
                Some(Declaration {
                    address: record.value(0)?,
                    variable,
                    location,
                })
            };
            return records
                .filter(|record| record.kind() == DECLARE)
                .filter_map(declare)
                .collect();
        }
        if self.called_name().as_deref() != Some("llvm.dbg.declare") {
            return Vec::new();
        }
        let (variable, location) = (self.operand(1).as_metadata(), self.location());
        let address = self.operand(0).node_operand(0);
        Vec::from_iter(address.map(|address| Declaration {
            address,
            variable,
            location,
        }))
    }

    /// Whether a label of the source stands at this instruction.
    pub fn has_label(self) -> bool {
        const LABEL: u32 = 0;
        if has!(LLVMDbgVariableRecordGetValue) {
            let mut records = successors(self.first_record(), |record| record.next());
            return records.any(|record| record.kind() == LABEL);
        }
        self.called_name().as_deref() == Some("llvm.dbg.label")
    }

    /// The text that is attached to an instruction under this name. Only we give it a meaning.
    pub fn annotation(self, name: &str) -> Option<String> {
        let context = self.ty().context();
        (self
            .attachment(context.attachment_kind(name))?
            .as_metadata())
        .string(context, 0)
    }

    pub fn annotate(self, name: &str, text: &str) {
        let context = self.ty().context();
        let node = context.node_raw(&context.string_raw(text.as_ptr(), text.len()), 1);
        self.attach(context.attachment_kind(name), context.as_value(node));
    }

    /// Whether the instruction is part of a check that clang has compiled in.
    pub fn is_instrumentation(self) -> bool {
        (self.attachment(self.ty().context().attachment_kind("nosanitize"))).is_some()
    }

    /// Whether the instruction only says something to debuggers.
    pub fn is_debug_call(self) -> bool {
        (self.called_name()).is_some_and(|name| name.starts_with("llvm.dbg."))
    }

    /// The description of a global variable.
    pub fn debug_variable(self) -> Option<Metadata> {
        const DEBUG_ATTACHMENT: u32 = 0;
        let mut count = 0;
        let entries = self.attachments(&mut count);
        let index = (0..count as u32).find(|&index| {
            call!(LLVMValueMetadataEntriesGetKind(entries => *mut c_void, index => u32) -> u32)
                == DEBUG_ATTACHMENT
        })?;
        call!(LLVMValueMetadataEntriesGetMetadata(entries => *mut c_void, index => u32) -> Metadata)
            .expression_variable()
    }

    fn node_operand(self, index: usize) -> Option<Value> {
        *self.node_operands().get(index)?
    }

    fn node_operands(self) -> Vec<Option<Value>> {
        let mut operands = vec![None; self.node_length() as usize];
        self.node_operands_raw(operands.as_mut_ptr());
        operands
    }
}

impl Metadata {
    /// The name and the directory of a file.
    pub fn path(self) -> (String, String) {
        let name = counted_text(|length| self.file_name_raw(length));
        (name, counted_text(|length| self.directory_raw(length)))
    }

    /// The operands of a node.
    pub fn elements(self, context: Context) -> Vec<Option<Metadata>> {
        let operands = context.as_value(self).node_operands().into_iter();
        operands.map(|node| node.map(Value::as_metadata)).collect()
    }

    pub fn variable_name(self, context: Context) -> Option<String> {
        self.string(context, 1)
    }

    /// The name of the function that a scope lies in.
    pub fn function_name(self, context: Context) -> Option<String> {
        match self.enclosing(context) {
            Some(outer) => outer.function_name(context),
            None => self.string(context, 2),
        }
    }

    /// The scope around one that is not a whole function.
    pub fn enclosing(self, context: Context) -> Option<Metadata> {
        const CHANGE_OF_FILE: u32 = 19;
        let is_inner = self.is_block() || self.kind() == CHANGE_OF_FILE;
        let outer = is_inner.then(|| context.as_value(self).node_operand(1))?;
        outer.map(Value::as_metadata)
    }

    pub fn is_function(self) -> bool {
        self.kind() == 17
    }

    /// Whether a scope is a block of the source.
    pub fn is_block(self) -> bool {
        self.kind() == 18
    }

    fn string(self, context: Context, operand: usize) -> Option<String> {
        let string = context.as_value(self).node_operand(operand)?;
        Some(counted_text(|length| string.metadata_string_raw(length))).filter(|s| !s.is_empty())
    }
}
