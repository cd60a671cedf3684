//! Adding functions, blocks and data to a module, and changing those that it has.

use std::ffi::{CStr, CString};
use std::ptr::null;

use super::binding::Attribute;
use super::builder::{Name, UNNAMED};
use super::value::{FUNCTION_INDEX, attribute_kind};
use super::{Block, Builder, Context, Linkage, Module, Ty, Value};

/// The attributes of a parameter or a result that change how it is passed.
const PASSING: [&str; 6] = ["byval", "sret", "inreg", "zeroext", "signext", "align"];

methods!(Context {
    pub fn void_type() -> Ty = LLVMVoidTypeInContext;
    fn append_block_raw(function: Value, name: Name) -> Block = LLVMAppendBasicBlockInContext;
    fn insert_block_raw(before: Block, name: Name) -> Block = LLVMInsertBasicBlockInContext;
    fn bytes_raw(bytes: *const u8, length: u32, unterminated: i32) -> Value = LLVMConstStringInContext;
});

methods!(Module {
    fn add_function_raw(name: Name, ty: Ty) -> Value = LLVMAddFunction;
    fn intrinsic_raw(id: u32, types: *const Ty, count: usize) -> Value = LLVMGetIntrinsicDeclaration;
    fn add_alias_raw(ty: Ty, address_space: u32, aliasee: Value, name: Name) -> Value = LLVMAddAlias2;
});

methods!(Ty {
    pub fn array(length: u32) -> Ty = LLVMArrayType;
    fn function_raw(parameters: *const Ty, count: u32, variadic: i32) -> Ty = LLVMFunctionType;
    fn constant_array_raw(elements: *const Value, count: u32) -> Value = LLVMConstArray;
});

methods!(Value {
    pub fn as_pointer(ty: Ty) -> Value = LLVMConstPointerCast;
    pub fn number_as_pointer(ty: Ty) -> Value = LLVMConstIntToPtr;
    pub fn add_case(value: Value, target: Block) = LLVMAddCase;
    pub fn detach() = LLVMInstructionRemoveFromParent;
    pub fn set_tail_call(is_tail: i32) = LLVMSetTailCall;
    pub fn set_read_only(is_constant: i32) = LLVMSetGlobalConstant;
    fn convention_raw() -> u32 = LLVMGetFunctionCallConv;
    fn call_convention_raw() -> u32 = LLVMGetInstructionCallConv;
    fn set_convention_raw(convention: u32) = LLVMSetFunctionCallConv;
    fn set_call_convention_raw(convention: u32) = LLVMSetInstructionCallConv;
    fn remove_call_attribute_raw(index: u32, kind: u32) = LLVMRemoveCallSiteEnumAttribute;
    fn add_call_attribute_raw(index: u32, attribute: Attribute) = LLVMAddCallSiteAttribute;
});

methods!(Builder {
    pub fn move_to_end(block: Block) = LLVMPositionBuilderAtEnd;
    pub fn insert(instruction: Value) = LLVMInsertIntoBuilder;
    pub fn jump_to(target: Block) -> Value = LLVMBuildBr;
    pub fn switch(value: Value, otherwise: Block, cases: u32) -> Value = LLVMBuildSwitch;
    pub fn return_value(value: Value) -> Value = LLVMBuildRet;
    pub fn return_nothing() -> Value = LLVMBuildRetVoid;
    fn as_pointer_raw(value: Value, ty: Ty, name: Name) -> Value = LLVMBuildPointerCast;
    fn element_raw(ty: Ty, base: Value, indices: *const Value, count: u32, name: Name) -> Value = LLVMBuildGEP2;
    fn select_raw(condition: Value, then: Value, otherwise: Value, name: Name) -> Value = LLVMBuildSelect;
    fn with_member_raw(whole: Value, member: Value, index: u32, name: Name) -> Value = LLVMBuildInsertValue;
    fn with_lane_raw(whole: Value, lane: Value, index: Value, name: Name) -> Value = LLVMBuildInsertElement;
});

/// How a function takes its arguments and gives its result, or how a call expects it to.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Passing {
    convention: u32,
    /// With their indices: zero for the result, and from one for the parameters.
    attributes: Vec<(u32, Attribute)>,
}

impl Context {
    pub fn append_block(self, function: Value) -> Block {
        self.append_block_raw(function, UNNAMED)
    }

    pub fn insert_block(self, before: Block) -> Block {
        self.insert_block_raw(before, UNNAMED)
    }

    pub fn constant_bytes(self, bytes: &[u8]) -> Value {
        self.bytes_raw(bytes.as_ptr(), bytes.len() as u32, 1)
    }
}

impl Module {
    pub fn add_function(self, name: &str, result: Ty, parameters: &[Ty]) -> Value {
        let ty = result.function_raw(parameters.as_ptr(), parameters.len() as u32, 0);
        let function = self.add_function_raw(UNNAMED, ty);
        function.set_name(name);
        function
    }

    /// Declares an intrinsic that is overloaded on one type.
    pub fn intrinsic(self, name: &str, ty: Ty) -> Value {
        let id =
            call!(LLVMLookupIntrinsicID(name.as_ptr() => *const u8, name.len() => usize) -> u32);
        self.intrinsic_raw(id, &ty, 1)
    }

    /// Gives a definition a second name, which other files can see.
    pub fn add_alias(self, name: &str, symbol: Value) {
        (self.add_alias_raw(symbol.value_type(), 0, symbol, UNNAMED)).set_name(name);
    }

    /// Replaces each look-up of a wanted thread-local variable by the variable, for code that has one thread.
    pub fn bypass_thread_lookups(self, is_wanted: impl Fn(Value) -> bool) {
        let is_lookup = |it: &Value| it.name().starts_with("llvm.threadlocal.address");
        let calls = self.functions().filter(is_lookup).flat_map(Value::users);
        for call in Vec::from_iter(calls.filter(|call| is_wanted(call.operand(0)))) {
            call.replace_uses(call.operand(0));
            call.erase();
        }
    }

    pub fn add_data(self, name: &str, contents: Value, linkage: Linkage) -> Value {
        let variable = self.add_variable(contents.ty(), name);
        variable.set_initialiser(contents);
        variable.set_linkage(linkage);
        variable
    }
}

impl Ty {
    pub fn constant_array(self, elements: &[Value]) -> Value {
        self.constant_array_raw(elements.as_ptr(), elements.len() as u32)
    }
}

impl Value {
    /// Of a function or a call.
    pub fn passing(self) -> Passing {
        let (convention, count) = match self.is_function() {
            true => (self.convention_raw(), self.value_type().parameter_count()),
            false => (self.call_convention_raw(), self.argument_count()),
        };
        let at = |index| PASSING.map(|name| Some((index, self.attribute(index, name)?)));
        Passing {
            convention,
            attributes: (0..=count).flat_map(at).flatten().collect(),
        }
    }

    pub fn set_passing(self, passing: &Passing) {
        let attributes = passing.attributes.iter();
        if self.is_function() {
            self.set_convention_raw(passing.convention);
            attributes.for_each(|&(index, it)| self.add_attribute_raw(index, it));
        } else {
            self.set_call_convention_raw(passing.convention);
            attributes.for_each(|&(index, it)| self.add_call_attribute_raw(index, it));
        }
    }

    /// Of a function or a call: forgets that it leaves memory alone, for which a back end may drop it.
    pub fn allow_effects(self) {
        for name in ["memory", "readnone", "readonly", "argmemonly"] {
            match attribute_kind(name) {
                0 => {}
                _ if self.is_function() => self.remove_attribute(name),
                kind => self.remove_call_attribute_raw(FUNCTION_INDEX, kind),
            }
        }
    }

    /// Makes a symbol private to its object file, but leaves its name in the symbol table.
    pub fn make_local(self) {
        call!(LLVMSetVisibility(self => Value, 0 => u32));
        self.set_linkage(Linkage::INTERNAL);
    }

    pub fn share_between_threads(self) {
        call!(LLVMSetThreadLocal(self => Value, 0 => i32));
    }

    pub fn set_option(self, name: &CStr, value: &CStr) {
        call!(LLVMAddTargetDependentFunctionAttr(self => Value, name.as_ptr() => Name, value.as_ptr() => Name));
    }

    pub fn set_callee(self, callee: Value) {
        self.set_operand(self.operand_count() - 1, callee);
    }
}

impl Builder {
    /// Calls the function of that name, which is declared with the arguments' types if the module lacks it.
    pub fn call_named(self, module: Module, name: &str, result: Ty, arguments: &[Value]) -> Value {
        let declared = module.function(&CString::new(name).unwrap_or_default());
        let function = declared.unwrap_or_else(|| {
            let parameters = Vec::from_iter(arguments.iter().map(|argument| argument.ty()));
            module.add_function(name, result, &parameters)
        });
        self.call(function, arguments)
    }

    /// Assembly that has no operands and changes no register that the compiler uses.
    pub fn assembly(self, module: Module, code: &str) -> Value {
        let ty = module.context().void_type().function_raw(null(), 0, 0);
        let callee = call!(LLVMGetInlineAsm(
            ty => Ty, code.as_ptr() => *const u8, code.len() => usize, UNNAMED => Name, 0 => usize,
            1 => i32, 0 => i32, 0 => u32, 0 => i32
        ) -> Value);
        self.call_raw(ty, callee, null(), 0, UNNAMED)
    }

    /// Does nothing where pointers have no types.
    pub fn as_pointer(self, value: Value, ty: Ty) -> Value {
        self.as_pointer_raw(value, ty, UNNAMED)
    }

    pub fn select(self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.select_raw(condition, then, otherwise, UNNAMED)
    }

    /// The address of a `ty` that lies `offset` bytes behind `base`.
    pub fn place(self, base: Value, offset: u64, ty: Ty) -> Value {
        let byte = ty.context().int_type(8);
        let index = ty.context().int_type(32).constant(offset);
        let base = self.as_pointer(base, byte.pointer());
        self.as_pointer(
            self.element_raw(byte, base, &index, 1, UNNAMED),
            ty.pointer(),
        )
    }

    /// Builds a value from its scalars, which `next` gives in order.
    pub fn assemble(self, ty: Ty, next: &mut impl FnMut(Ty) -> Value) -> Value {
        if !ty.is_composite() {
            return next(ty);
        }
        (0..ty.length()).fold(ty.zero(), |whole, index| {
            let member = self.assemble(ty.member(index), next);
            let lane = ty.context().int_type(32).constant(index.into());
            match ty.kind() {
                super::TypeKind::Vector => self.with_lane_raw(whole, member, lane, UNNAMED),
                _ => self.with_member_raw(whole, member, index, UNNAMED),
            }
        })
    }
}

impl Ty {
    /// The types of a value's scalars, in order.
    pub fn scalars(self) -> Vec<Ty> {
        match self.kind() {
            super::TypeKind::Void => Vec::new(),
            _ if self.is_composite() => (0..self.length())
                .flat_map(|index| self.member(index).scalars())
                .collect(),
            _ => vec![self],
        }
    }
}
