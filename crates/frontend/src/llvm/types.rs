//! Types, and their sizes and offsets on the target.

use std::ffi::c_char;

use lodestone_ir::FloatFormat;

use super::binding::text;
use super::{Context, Layout, Ty, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TypeKind {
    Void,
    Integer,
    Float(FloatFormat),
    Pointer,
    Struct,
    Array,
    Vector,
    Other,
}

/// The kind of `b8` and the like, which hold raw memory. To us they are integers.
const BYTE_KIND: u32 = 21;

methods!(Context {
    pub fn int_type(bits: u32) -> Ty = LLVMIntTypeInContext;
    pub fn float_type() -> Ty = LLVMFloatTypeInContext;
});

methods!(Ty {
    pub fn context() -> Context = LLVMGetTypeContext;
    /// Of an array or a vector.
    pub fn element() -> Ty = LLVMGetElementType;
    pub fn field(index: u32) -> Ty = LLVMStructGetTypeAtIndex;
    pub fn return_type() -> Ty = LLVMGetReturnType;
    pub fn zero() -> Value = LLVMConstNull;
    pub fn all_ones() -> Value = LLVMConstAllOnes;
    pub fn float_constant(value: f64) -> Value = LLVMConstReal;
    fn struct_name_raw() -> *const c_char = LLVMGetStructName;
    pub fn parameter_count() -> u32 = LLVMCountParamTypes;
    fn kind_raw() -> u32 = LLVMGetTypeKind;
    fn int_width_raw() -> u32 = LLVMGetIntTypeWidth;
    fn byte_width_raw() -> u32 = LLVMGetByteTypeWidth;
    fn field_count() -> u32 = LLVMCountStructElementTypes;
    fn array_length() -> u32 = LLVMGetArrayLength;
    fn vector_length() -> u32 = LLVMGetVectorSize;
    fn pointer_raw(address_space: u32) -> Ty = LLVMPointerType;
    fn constant_raw(value: u64, sign_extend: i32) -> Value = LLVMConstInt;
    fn print_raw() -> *const c_char = LLVMPrintTypeToString;
});

questions!(Ty, i32 {
    pub fn is_sized = LLVMTypeIsSized;
    pub fn is_variadic = LLVMIsFunctionVarArg;
});

methods!(Layout {
    pub fn pointer_size() -> u32 = LLVMPointerSize;
    /// With padding: the distance between elements of an array.
    pub fn size_of(ty: Ty) -> u64 = LLVMABISizeOfType;
    /// The bytes that a load or a store touches.
    pub fn stored_size_of(ty: Ty) -> u64 = LLVMStoreSizeOfType;
    pub fn align_of(ty: Ty) -> u32 = LLVMABIAlignmentOfType;
    pub fn offset_of(ty: Ty, field: u32) -> u64 = LLVMOffsetOfElement;
});

questions!(Layout, i32 {
    pub fn is_little_endian = LLVMByteOrder;
});

impl Ty {
    pub fn kind(self) -> TypeKind {
        match self.kind_raw() {
            0 => TypeKind::Void,
            1 => TypeKind::Float(FloatFormat::Half),
            2 => TypeKind::Float(FloatFormat::Single),
            3 => TypeKind::Float(FloatFormat::Double),
            4 => TypeKind::Float(FloatFormat::Extended),
            5 => TypeKind::Float(FloatFormat::Quad),
            8 | BYTE_KIND => TypeKind::Integer,
            10 => TypeKind::Struct,
            11 => TypeKind::Array,
            12 => TypeKind::Pointer,
            13 => TypeKind::Vector,
            _ => TypeKind::Other,
        }
    }

    pub fn is_scalar(self) -> bool {
        matches!(
            self.kind(),
            TypeKind::Integer | TypeKind::Pointer | TypeKind::Float(_)
        )
    }

    /// Whether it has fields or elements.
    pub fn is_composite(self) -> bool {
        matches!(
            self.kind(),
            TypeKind::Struct | TypeKind::Array | TypeKind::Vector
        )
    }

    pub fn int_width(self) -> u32 {
        match self.kind_raw() {
            BYTE_KIND => self.byte_width_raw(),
            _ => self.int_width_raw(),
        }
    }

    /// The number of fields or elements; one for a scalar.
    pub fn length(self) -> u32 {
        match self.kind() {
            TypeKind::Struct => self.field_count(),
            TypeKind::Array => self.array_length(),
            TypeKind::Vector => self.vector_length(),
            _ => 1,
        }
    }

    /// The type of a field or an element.
    pub fn member(self, index: u32) -> Ty {
        match self.kind() {
            TypeKind::Struct => self.field(index),
            _ => self.element(),
        }
    }

    /// Whether clang made it for a `struct` or a `class`, and not for a union or the layout of one initialiser.
    pub fn is_source_struct(self) -> bool {
        self.kind() == TypeKind::Struct
            && ["struct.", "class."]
                .iter()
                .any(|it| text(self.struct_name_raw()).starts_with(it))
    }

    pub fn pointer(self) -> Ty {
        self.pointer_raw(0)
    }

    pub fn constant(self, value: u64) -> Value {
        self.constant_raw(value, 0)
    }

    pub fn to_text(self) -> String {
        text(self.print_raw())
    }
}
