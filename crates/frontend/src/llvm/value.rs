//! Reading values: symbols, constants, blocks and instructions.

use std::ffi::c_char;
use std::iter::successors;

use lodestone_ir::Predicate;

use super::binding::{self, Attribute, Use, counted_text, text};
use super::{Block, Context, Ty, Value};

macro_rules! opcodes {
    ($($name:ident = $number:literal),*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Opcode { Other = 0, $($name = $number),* }

        impl Opcode {
            fn from_raw(number: u32) -> Opcode {
                match number {
                    $($number => Opcode::$name,)*
                    // Newer versions have one opcode for jumps and one for branches.
                    70 | 71 => Opcode::Br,
                    _ => Opcode::Other,
                }
            }
        }
    };
}

opcodes! {
    Ret = 1, Br = 2, Switch = 3, IndirectBr = 4, Invoke = 5, Unreachable = 7,
    Add = 8, FAdd = 9, Sub = 10, FSub = 11, Mul = 12, FMul = 13, UDiv = 14, SDiv = 15, FDiv = 16,
    URem = 17, SRem = 18, FRem = 19, Shl = 20, LShr = 21, AShr = 22, And = 23, Or = 24, Xor = 25,
    Alloca = 26, Load = 27, Store = 28, GetElementPtr = 29,
    Trunc = 30, ZExt = 31, SExt = 32, FpToUi = 33, FpToSi = 34, UiToFp = 35, SiToFp = 36,
    FpTrunc = 37, FpExt = 38, PtrToInt = 39, IntToPtr = 40, BitCast = 41,
    ICmp = 42, FCmp = 43, Phi = 44, Call = 45, Select = 46, VaArg = 49,
    ExtractElement = 50, InsertElement = 51, ShuffleVector = 52, ExtractValue = 53, InsertValue = 54,
    Fence = 55, AtomicCmpXchg = 56, AtomicRmw = 57, Resume = 58, LandingPad = 59,
    AddrSpaceCast = 60, FNeg = 66, CallBr = 67, Freeze = 68, PtrToAddr = 69
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Linkage(u32);

impl Linkage {
    pub const EXTERNAL: Linkage = Linkage(0);
    pub const AVAILABLE_EXTERNALLY: Linkage = Linkage(1);
    const WEAK: Linkage = Linkage(5);
    pub const WEAK_ODR: Linkage = Linkage(6);
    pub const APPENDING: Linkage = Linkage(7);
    pub const INTERNAL: Linkage = Linkage(8);
    pub const PRIVATE: Linkage = Linkage(9);
    pub const EXTERNAL_WEAK: Linkage = Linkage(12);
    const COMMON: Linkage = Linkage(14);

    /// Whether it is a definition that gives way to another.
    pub fn is_replaceable(self) -> bool {
        [Linkage::WEAK, Linkage::WEAK_ODR, Linkage::COMMON].contains(&self)
    }

    pub fn is_local(self) -> bool {
        self == Linkage::INTERNAL || self == Linkage::PRIVATE
    }
}

pub(super) const FIRST_PREDICATE: u32 = 32;
pub(super) const PREDICATES: [Predicate; 10] = {
    use Predicate::*;
    [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle]
};

/// The index of the attributes of a function itself. Those of its parameters count from one.
pub(super) const FUNCTION_INDEX: u32 = u32::MAX;

methods!(Value {
    pub fn ty() -> Ty = LLVMTypeOf;
    pub fn operand(index: u32) -> Value = LLVMGetOperand;
    pub fn operand_count() -> u32 = LLVMGetNumOperands;
    pub fn set_operand(index: u32, value: Value) = LLVMSetOperand;
    pub fn replace_uses(with: Value) = LLVMReplaceAllUsesWith;
    pub fn alignment() -> u32 = LLVMGetAlignment;
    pub fn set_alignment(bytes: u32) = LLVMSetAlignment;
    fn first_use() -> Option<Use> = LLVMGetFirstUse;
    fn name_raw(length: *mut usize) -> *const c_char = LLVMGetValueName2;
    fn set_name_raw(name: *const u8, length: usize) = LLVMSetValueName2;
    fn print_raw() -> *const c_char = LLVMPrintValueToString;

    pub fn linkage() -> Linkage = LLVMGetLinkage;
    pub fn set_linkage(linkage: Linkage) = LLVMSetLinkage;
    /// The type of the function or the variable, not of its address.
    pub fn value_type() -> Ty = LLVMGlobalGetValueType;
    pub fn initialiser() -> Option<Value> = LLVMGetInitializer;
    pub fn personality() -> Value = LLVMGetPersonalityFn;
    fn section_raw() -> *const c_char = LLVMGetSection;
    fn set_comdat_raw(comdat: usize) = LLVMSetComdat;
    pub fn set_successor(index: u32, block: Block) = LLVMSetSuccessor;
    pub fn aliasee() -> Value = LLVMAliasGetAliasee;
    pub fn delete_function() = LLVMDeleteFunction;
    pub fn set_initialiser(contents: Value) = LLVMSetInitializer;
    pub fn delete_variable() = LLVMDeleteGlobal;
    pub fn entry_block() -> Block = LLVMGetEntryBasicBlock;
    fn remove_attribute_raw(index: u32, kind: u32) = LLVMRemoveEnumAttributeAtIndex;
    fn mark_raw(index: u32, name: *const u8, length: u32) -> Option<Attribute> = LLVMGetStringAttributeAtIndex;
    fn first_block() -> Option<Block> = LLVMGetFirstBasicBlock;
    pub fn parameter_of() -> Value = LLVMGetParamParent;
    fn first_parameter() -> Option<Value> = LLVMGetFirstParam;
    fn next_parameter() -> Option<Value> = LLVMGetNextParam;
    fn attribute_raw(index: u32, kind: u32) -> Option<Attribute> = LLVMGetEnumAttributeAtIndex;
    fn call_attribute_raw(index: u32, kind: u32) -> Option<Attribute> = LLVMGetCallSiteEnumAttribute;
    pub(super) fn add_attribute_raw(index: u32, attribute: Attribute) = LLVMAddAttributeAtIndex;

    /// Of an integer of at most 64 bits.
    pub fn unsigned_value() -> u64 = LLVMConstIntGetZExtValue;
    pub fn signed_value() -> i64 = LLVMConstIntGetSExtValue;
    pub fn constant_cast(ty: Ty) -> Value = LLVMConstBitCast;
    fn constant_opcode_raw() -> u32 = LLVMGetConstOpcode;
    fn aggregate_element(index: u32) -> Option<Value> = LLVMGetAggregateElement;
    fn data_element(index: u32) -> Value = LLVMGetElementAsConstant;
    fn string_raw(length: *mut usize) -> *const c_char = LLVMGetAsString;
    fn label_raw() -> Block = LLVMGetBlockAddressBasicBlock;
    fn as_block() -> Block = LLVMValueAsBasicBlock;

    pub fn block() -> Block = LLVMGetInstructionParent;
    pub fn next_instruction() -> Option<Value> = LLVMGetNextInstruction;
    pub fn erase() = LLVMInstructionEraseFromParent;
    pub fn allocated_type() -> Ty = LLVMGetAllocatedType;
    pub fn indexed_type() -> Ty = LLVMGetGEPSourceElementType;
    /// From the lowest bit up: equal, greater, less, unordered.
    pub fn float_predicate() -> u32 = LLVMGetFCmpPredicate;
    fn predicate_raw() -> u32 = LLVMGetICmpPredicate;
    pub fn atomic_operation() -> u32 = LLVMGetAtomicRMWBinOp;
    /// Of a load, a store or a read-modify-write.
    pub fn ordering() -> u32 = LLVMGetOrdering;
    pub fn set_ordering(ordering: u32) = LLVMSetOrdering;
    pub fn exchange_ordering() -> u32 = LLVMGetCmpXchgSuccessOrdering;
    pub fn failure_ordering() -> u32 = LLVMGetCmpXchgFailureOrdering;
    pub fn callee() -> Value = LLVMGetCalledValue;
    pub fn called_type() -> Ty = LLVMGetCalledFunctionType;
    pub fn argument_count() -> u32 = LLVMGetNumArgOperands;
    pub fn condition() -> Value = LLVMGetCondition;
    pub fn successor(index: u32) -> Block = LLVMGetSuccessor;
    pub fn successor_count() -> u32 = LLVMGetNumSuccessors;
    pub fn incoming_block(index: u32) -> Block = LLVMGetIncomingBlock;
    /// Negative for a lane that is undefined.
    pub fn shuffled_lane(index: u32) -> i32 = LLVMGetMaskValue;
    fn opcode_raw() -> u32 = LLVMGetInstructionOpcode;
    fn case_value_raw(successor: u32) -> Value = LLVMGetSwitchCaseValue;
    fn index_count() -> u32 = LLVMGetNumIndices;
    fn indices_raw() -> *const c_char = LLVMGetIndices;
    fn detached_copy() -> Value = LLVMInstructionClone;
});

questions!(Value, usize {
    pub fn is_instruction = LLVMIsAInstruction;
    pub fn is_constant = LLVMIsAConstant;
    pub fn is_int = LLVMIsAConstantInt;
    pub fn is_expression = LLVMIsAConstantExpr;
    pub fn is_label = LLVMIsABlockAddress;
    pub fn is_function = LLVMIsAFunction;
    pub fn is_variable = LLVMIsAGlobalVariable;
    pub fn is_alias = LLVMIsAGlobalAlias;
    pub fn is_assembly = LLVMIsAInlineAsm;
    fn is_data = LLVMIsAConstantDataSequential;
});

questions!(Value, i32 {
    pub fn is_undefined = LLVMIsUndef;
    pub fn is_poison = LLVMIsPoison;
    pub fn is_zero = LLVMIsNull;
    pub fn is_declaration = LLVMIsDeclaration;
    pub fn is_read_only = LLVMIsGlobalConstant;
    pub fn is_atomic = LLVMGetOrdering;
    pub fn is_thread_local = LLVMIsThreadLocal;
    pub fn is_cleanup = LLVMIsCleanup;
    pub fn is_volatile = LLVMGetVolatile;
    pub fn has_insignificant_address = LLVMGetUnnamedAddress;
    fn is_string = LLVMIsConstantString;
    fn no_signed_wrap_raw = LLVMGetNSW;
});

methods!(Block {
    pub fn function() -> Value = LLVMGetBasicBlockParent;
    pub fn terminator() -> Value = LLVMGetBasicBlockTerminator;
    fn next() -> Option<Block> = LLVMGetNextBasicBlock;
    fn first_instruction() -> Option<Value> = LLVMGetFirstInstruction;
});

methods!(Use {
    fn next() -> Option<Use> = LLVMGetNextUse;
    fn user() -> Value = LLVMGetUser;
});

methods!(Attribute {
    fn ty() -> Ty = LLVMGetTypeAttributeValue;
    fn number() -> u64 = LLVMGetEnumAttributeValue;
});

methods!(Context {
    fn attribute(kind: u32, value: u64) -> Attribute = LLVMCreateEnumAttribute;
    fn mark(name: *const u8, length: u32, value: *const u8, value_length: u32) -> Attribute = LLVMCreateStringAttribute;
});

pub(super) fn attribute_kind(name: &str) -> u32 {
    call!(LLVMGetEnumAttributeKindForName(name.as_ptr() => *const u8, name.len() => usize) -> u32)
}

impl Block {
    pub fn first(self) -> Value {
        self.first_instruction().expect("a block is never empty")
    }

    pub fn landing_pad(self) -> Option<Value> {
        let first = self.instructions().find(|it| it.opcode() != Opcode::Phi);
        first.filter(|it| it.opcode() == Opcode::LandingPad)
    }

    pub fn instructions(self) -> impl Iterator<Item = Value> {
        successors(self.first_instruction(), |value| value.next_instruction())
    }
}

impl Value {
    /// Without the mark that an `asm` label puts in front.
    pub fn name(self) -> String {
        let name = counted_text(|length| self.name_raw(length));
        name.strip_prefix('\u{1}')
            .map(str::to_owned)
            .unwrap_or(name)
    }

    /// LLVM adds a suffix if the name is taken.
    pub fn set_name(self, name: &str) {
        self.set_name_raw(name.as_ptr(), name.len());
    }

    /// Whether it is an `alloca` that runs once for each call, with a size that never changes.
    pub fn is_fixed_slot(self) -> bool {
        self.opcode() == Opcode::Alloca
            && self.operand(0).is_int()
            && self.block().function().entry_block() == self.block()
    }

    /// With or without a landing.
    pub fn is_call(self) -> bool {
        matches!(self.opcode(), Opcode::Call | Opcode::Invoke)
    }

    /// Of a symbol. Empty for the usual one.
    pub fn section(self) -> String {
        text(self.section_raw())
    }

    /// Keeps a linker from replacing the symbol with a namesake.
    pub fn leave_comdat(self) {
        self.set_comdat_raw(0);
    }

    /// Whether it is a call that `Call::site` counts: one to neither an intrinsic nor assembly.
    pub fn is_call_site(self) -> bool {
        self.is_call()
            && !self.callee().is_assembly()
            && !self.called_name().is_some_and(|n| n.starts_with("llvm."))
    }

    /// Slow for what belongs to a module, all of which LLVM numbers first.
    pub fn to_text(self) -> String {
        text(self.print_raw())
    }

    /// Of an instruction or a constant expression; `Other` for the rest.
    pub fn opcode(self) -> Opcode {
        match self.opcode_raw() {
            0 if self.is_expression() => Opcode::from_raw(self.constant_opcode_raw()),
            number => Opcode::from_raw(number),
        }
    }

    pub fn predicate(self) -> Predicate {
        PREDICATES[(self.predicate_raw() - FIRST_PREDICATE) as usize]
    }

    pub fn operands(self) -> impl Iterator<Item = Value> {
        (0..self.operand_count()).map(move |index| self.operand(index))
    }

    pub fn arguments(self) -> impl Iterator<Item = Value> {
        self.operands().take(self.argument_count() as usize)
    }

    /// Not for plain constants, whose uses newer versions do not record.
    pub fn users(self) -> impl Iterator<Item = Value> {
        successors(self.first_use(), |this| this.next()).map(Use::user)
    }

    pub fn blocks(self) -> impl Iterator<Item = Block> {
        successors(self.first_block(), |block| block.next())
    }

    pub fn instructions(self) -> impl Iterator<Item = Value> {
        self.blocks().flat_map(Block::instructions)
    }

    pub fn parameters(self) -> impl Iterator<Item = Value> {
        successors(self.first_parameter(), |value| value.next_parameter())
    }

    /// The value of an integer constant that fits.
    pub fn as_i64(self) -> Option<i64> {
        let ty = self.ty();
        let fits = self.is_int() && ty.kind() == super::TypeKind::Integer && ty.int_width() <= 64;
        fits.then(|| self.signed_value())
    }

    pub fn without_casts(self) -> Value {
        match self.opcode() {
            Opcode::BitCast | Opcode::AddrSpaceCast => self.operand(0).without_casts(),
            _ => self,
        }
    }

    /// The name of the function that this calls directly, if it is a call.
    pub fn called_name(self) -> Option<String> {
        let callee = self.is_call().then(|| self.callee().without_casts())?;
        callee.is_function().then(|| callee.name())
    }

    /// A field or element of a constant that is not zero, undefined or an expression.
    pub fn element(self, index: u32) -> Option<Value> {
        if has!(LLVMGetAggregateElement) {
            self.aggregate_element(index)
        } else if self.is_data() {
            Some(self.data_element(index))
        } else {
            (!self.is_expression()).then(|| self.operand(index))
        }
    }

    /// The contents of a constant array of bytes.
    pub fn as_bytes(self) -> Option<Vec<u8>> {
        (self.is_data() && self.is_string()).then(|| {
            let mut length = 0;
            let start = self.string_raw(&mut length);
            binding::bytes(start, length)
        })
    }

    /// The block whose address this is.
    pub fn label(self) -> Block {
        match has!(LLVMGetBlockAddressBasicBlock) {
            true => self.label_raw(),
            false => self.operand(1).as_block(),
        }
    }

    /// The value for which a `switch` goes to a successor other than the first.
    pub fn case_value(self, successor: u32) -> Value {
        match has!(LLVMGetSwitchCaseValue) {
            true => self.case_value_raw(successor),
            false => self.operand(2 * successor),
        }
    }

    /// Of `extractvalue` and `insertvalue`.
    pub fn indices(self) -> Vec<u32> {
        let bytes = binding::bytes(self.indices_raw(), 4 * self.index_count() as usize);
        bytes
            .as_chunks()
            .0
            .iter()
            .map(|&word| u32::from_ne_bytes(word))
            .collect()
    }

    /// Whether an `add`, `sub` or `mul` instruction has the flag `nsw`.
    pub fn no_signed_wrap(self) -> bool {
        if has!(LLVMGetNSW) {
            return self.no_signed_wrap_raw();
        }
        // Only the text shows it. A copy that refers to nothing in the module prints quickly.
        let copy = self.detached_copy();
        (0..2).for_each(|index| copy.set_operand(index, self.ty().zero()));
        copy.set_location(None);
        copy.to_text().contains(" nsw ")
    }

    pub(super) fn attribute(self, index: u32, name: &str) -> Option<Attribute> {
        match self.is_function() {
            true => self.attribute_raw(index, attribute_kind(name)),
            false => self.call_attribute_raw(index, attribute_kind(name)),
        }
    }

    /// For a call of assembly: the type of the operand that an argument points to.
    pub fn pointee_type(self, argument: u32) -> Option<Ty> {
        self.attribute(argument + 1, "elementtype")
            .map(Attribute::ty)
    }

    /// The type of a function's result, if its first parameter says where to put that.
    pub fn result_in_memory(self) -> Option<Ty> {
        self.attribute(1, "sret").map(Attribute::ty)
    }

    /// Of a function or a call.
    pub fn has_attribute(self, name: &str) -> bool {
        self.attribute(FUNCTION_INDEX, name).is_some()
    }

    /// Of a function: whether its result (0) or a parameter (from 1) is widened with its sign.
    pub fn extends_sign(self, index: u32) -> bool {
        self.attribute(index, "signext").is_some()
    }

    pub fn add_attribute(self, name: &str) {
        let attribute = self.ty().context().attribute(attribute_kind(name), 0);
        self.add_attribute_raw(FUNCTION_INDEX, attribute);
    }

    pub fn remove_attribute(self, name: &str) {
        // Older versions lack some.
        if let kind @ 1.. = attribute_kind(name) {
            self.remove_attribute_raw(FUNCTION_INDEX, kind);
        }
    }

    /// Marks are attributes of functions that mean nothing to LLVM.
    pub fn add_mark(self, name: &str) {
        let context = self.ty().context();
        let mark = context.mark(name.as_ptr(), name.len() as u32, name.as_ptr(), 0);
        self.add_attribute_raw(FUNCTION_INDEX, mark);
    }

    pub fn has_mark(self, name: &str) -> bool {
        (self.mark_raw(FUNCTION_INDEX, name.as_ptr(), name.len() as u32)).is_some()
    }

    /// For a function or a call: the struct that a parameter passes by value, and its alignment.
    pub fn by_value(self, parameter: u32) -> Option<(Ty, Option<u32>)> {
        let ty = self.attribute(parameter + 1, "byval")?.ty();
        Some((ty, self.parameter_alignment(parameter)))
    }

    pub fn parameter_alignment(self, parameter: u32) -> Option<u32> {
        Some(self.attribute(parameter + 1, "align")?.number() as u32)
    }

    /// For a call: whether no bit of an argument may be uninitialised.
    pub fn needs_value(self, parameter: u32) -> bool {
        self.attribute(parameter + 1, "noundef").is_some()
    }
}
