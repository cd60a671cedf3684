//! Adding instructions to a module.

use std::ffi::{CStr, c_char};

use super::{Builder, Context, Metadata, Opcode, Ty, Value};

pub(super) type Name = *const c_char;
pub(super) const UNNAMED: Name = c"".as_ptr();

methods!(Context {
    pub fn builder() -> Builder = LLVMCreateBuilderInContext;
});

methods!(Builder {
    pub fn set_location(location: Option<Metadata>) = LLVMSetCurrentDebugLocation2;
    pub fn move_before(instruction: Value) = LLVMPositionBuilderBefore;
    pub fn store(value: Value, address: Value) -> Value = LLVMBuildStore;
    pub fn fill(address: Value, byte: Value, length: Value, align: u32) -> Value = LLVMBuildMemSet;
    fn binary_raw(opcode: u32, lhs: Value, rhs: Value, name: Name) -> Value = LLVMBuildBinOp;
    fn compare_raw(predicate: u32, lhs: Value, rhs: Value, name: Name) -> Value = LLVMBuildICmp;
    fn compare_floats_raw(predicate: u32, lhs: Value, rhs: Value, name: Name) -> Value = LLVMBuildFCmp;
    fn cast_raw(opcode: u32, value: Value, ty: Ty, name: Name) -> Value = LLVMBuildCast;
    fn resize_raw(value: Value, ty: Ty, signed: i32, name: Name) -> Value = LLVMBuildIntCast2;
    fn allocate_raw(ty: Ty, name: Name) -> Value = LLVMBuildAlloca;
    fn load_raw(ty: Ty, address: Value, name: Name) -> Value = LLVMBuildLoad2;
    fn freeze_raw(value: Value, name: Name) -> Value = LLVMBuildFreeze;
    fn string_raw(text: *const c_char, name: Name) -> Value = LLVMBuildGlobalStringPtr;
    pub(super) fn call_raw(ty: Ty, callee: Value, arguments: *const Value, count: u32, name: Name) -> Value = LLVMBuildCall2;
});

impl Builder {
    /// Moves before the instruction, and takes its location.
    pub fn precede(self, instruction: Value) {
        self.move_before(instruction);
        self.set_location(instruction.location());
    }

    pub fn binary(self, opcode: Opcode, lhs: Value, rhs: Value) -> Value {
        self.binary_raw(opcode as u32, lhs, rhs, UNNAMED)
    }

    pub fn compare(self, predicate: lodestone_ir::Predicate, lhs: Value, rhs: Value) -> Value {
        let position = super::value::PREDICATES
            .iter()
            .position(|&p| p == predicate);
        let number = super::value::FIRST_PREDICATE + position.expect("all are listed") as u32;
        self.compare_raw(number, lhs, rhs, UNNAMED)
    }

    /// Whether `lhs` is the less, or may be equal. It is false for a NaN.
    pub fn is_float_below(self, lhs: Value, rhs: Value, or_equal: bool) -> Value {
        self.compare_floats_raw(4 + u32::from(or_equal), lhs, rhs, UNNAMED)
    }

    pub fn cast(self, opcode: Opcode, value: Value, ty: Ty) -> Value {
        self.cast_raw(opcode as u32, value, ty, UNNAMED)
    }

    pub fn resize(self, value: Value, ty: Ty, signed: bool) -> Value {
        self.resize_raw(value, ty, signed.into(), UNNAMED)
    }

    pub fn allocate(self, ty: Ty) -> Value {
        self.allocate_raw(ty, UNNAMED)
    }

    pub fn load(self, ty: Ty, address: Value) -> Value {
        self.load_raw(ty, address, UNNAMED)
    }

    pub fn freeze(self, value: Value) -> Value {
        self.freeze_raw(value, UNNAMED)
    }

    pub fn string(self, text: &CStr) -> Value {
        self.string_raw(text.as_ptr(), UNNAMED)
    }

    pub fn call(self, function: Value, arguments: &[Value]) -> Value {
        let count = arguments.len() as u32;
        self.call_raw(
            function.value_type(),
            function,
            arguments.as_ptr(),
            count,
            UNNAMED,
        )
    }
}
