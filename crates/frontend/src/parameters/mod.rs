//! Makes the parameters of an entry point inputs, by adding a function that calls it.
//!
//! That caller is part of the program's bitcode, so a native replay runs the very same code.

mod rust;
mod values;

use lodestone_ir::{SourceTypes, TypeId, TypeKind};
use rustc_hash::FxHashSet;

use crate::error::{Error, Result};
use crate::language::is_rust;
use crate::llvm::{self, Context, Description, Module, Opcode, Value};
use crate::lower::TypeReader;
pub use values::largest_parameter;
use values::{Field, Maker};

/// Begins the caller's name.
pub const CALLER: &str = "__lodestone_call.";

/// The symbol of the function that calls `entry` with its inputs.
pub fn caller_of(entry: &str) -> String {
    format!("{CALLER}{entry}")
}

/// Says in words what each parameter is given. Adds nothing for a function that has none, or that has
/// those of `main`. `longest` bounds arrays and strings.
pub fn add_caller(module: Module, entry: &str, longest: u32) -> Result<Vec<String>> {
    let named = |name: &str| module.functions().find(|function| function.name() == name);
    let Some(function) = named(entry).filter(|function| !function.is_declaration()) else {
        return Ok(Vec::new());
    };
    let mut reader = TypeReader::new(module.context(), module.layout().pointer_size().into());
    let described = function
        .subprogram()
        .map(|it| it.describe(module.context()));
    let mut ty = described
        .as_ref()
        .and_then(|described| reader.type_of(described));
    let (types, renumber) = reader.finish();
    renumber(&mut ty);
    let refuse = |cause: String| {
        Error::Input(format!(
            "cannot make the parameters of `{entry}` inputs: {cause}. Write a function that calls it \
             and start there, or use `lodestone cover --function {entry}`"
        ))
    };
    let result = function
        .result_in_memory()
        .zip(function.parameters().next());
    let registers = Vec::from_iter(function.parameters().skip(result.is_some().into()));
    let signature = ty.and_then(|ty| match &types[ty].kind {
        TypeKind::Function(signature) => Some(signature),
        _ => None,
    });
    let signature = signature.filter(|signature| !signature.parameters.is_empty());
    let is_like_main = match signature {
        Some(signature) => has_parameters_of_main(&types, &signature.parameters),
        None => registers
            .get(1)
            .is_some_and(|&second| is_pointer(second) && !is_pointer(registers[0])),
    };
    // What a Rust function leaves in the register of a result is no exit status.
    if !is_rust(function) && (function.parameters().next().is_none() || is_like_main) {
        return Ok(Vec::new());
    } else if let Some(class) =
        described.and_then(|it| constructed_parameter(module.context(), &it))
    {
        return Err(refuse(format!(
            "it needs a `{class}`, which only a constructor can make"
        )));
    } else if function.value_type().is_variadic() {
        return Err(refuse("it takes a variable number of them".into()));
    }

    named(&caller_of(entry))
        .into_iter()
        .for_each(Value::delete_function);
    let fields = signature.map(|it| fields(module, function, &types, &it.parameters, &registers));
    let mut maker = Maker::new(module, &caller_of(entry), &types, longest);
    let mut arguments =
        Vec::from_iter(result.map(|(ty, pointer)| maker.room_for_result(ty, pointer.ty())));
    match fields {
        _ if is_rust(function) => {
            let parameters =
                named_parameters(module, function, signature.map_or(&[], |it| &it.parameters));
            arguments.extend(
                rust::arguments(&mut maker, &types, parameters, &registers).map_err(refuse)?,
            );
        }
        Some(fields) => {
            let (fields, registers): (Vec<_>, Vec<_>) = fields.map_err(refuse)?.into_iter().unzip();
            let homes = maker.parameters(&fields).map_err(refuse)?;
            for ((field, home), registers) in fields.iter().zip(homes).zip(registers) {
                arguments.extend(maker.pass(field, home, registers));
            }
        }
        None if registers.iter().any(|&register| is_pointer(register)) => {
            return Err(refuse(
                "it takes a pointer, and was compiled without -g".into(),
            ));
        }
        None => {
            let numbered = (1..).zip(&registers);
            arguments
                .extend(numbered.map(|(n, it)| maker.untyped(&format!("parameter{n}"), it.ty())));
        }
    }
    Ok(maker.call(function, &arguments))
}

fn is_pointer(value: Value) -> bool {
    value.ty().kind() == llvm::TypeKind::Pointer
}

fn has_parameters_of_main(types: &SourceTypes, parameters: &[Option<TypeId>]) -> bool {
    let is_strings = |&ty: &Option<TypeId>| {
        matches!(
            types.kind(types.pointee(types.pointee(ty))),
            Some(TypeKind::Character { .. })
        )
    };
    matches!(parameters.len(), 2 | 3)
        && matches!(types.kind(parameters[0]), Some(TypeKind::Integer { .. }))
        && parameters[1..].iter().all(is_strings)
}

/// Each parameter of the source, with those of LLVM that the calling convention has made of it.
fn fields<'r>(
    module: Module,
    function: Value,
    types: &SourceTypes,
    parameters: &[Option<TypeId>],
    mut registers: &'r [Value],
) -> Result<Vec<(Field, &'r [Value])>, String> {
    let layout = module.layout();
    let word = u64::from(layout.pointer_size());
    let mut fields = Vec::new();
    for (name, ty) in named_parameters(module, function, parameters) {
        let size = types.size(ty);
        let (mut count, mut passed) = (0, 0);
        while passed < size {
            let register = *registers
                .get(count)
                .ok_or("its calling convention is not known")?;
            let index = function
                .parameters()
                .take_while(|&it| it != register)
                .count();
            // A large struct is passed by its address.
            let is_address = function.by_value(index as u32).is_some()
                || (count == 0 && is_pointer(register) && size > 2 * word);
            passed += if is_address {
                size
            } else {
                layout.size_of(register.ty()).next_multiple_of(word)
            };
            count += 1;
        }
        let own;
        (own, registers) = registers.split_at(count);
        let uses = own.first().map_or(Vec::new(), |&register| uses(register));
        let field = Field {
            name,
            ty,
            is_unused: uses.is_empty(),
            may_be_null: uses.into_iter().any(handles_null),
        };
        fields.push((field, own));
    }
    match registers {
        [] => Ok(fields),
        _ => Err("its calling convention is not known".into()),
    }
}

fn named_parameters(
    module: Module,
    function: Value,
    types: &[Option<TypeId>],
) -> Vec<(String, Option<TypeId>)> {
    let names = names(module, function);
    let name = |position| {
        let found = names.iter().find(|(at, _)| *at == position);
        found.map_or(format!("parameter{position}"), |(_, name)| name.clone())
    };
    (1..)
        .zip(types)
        .map(|(position, &ty)| (name(position), ty))
        .collect()
}

/// The name of a C++ class with a constructor, if a function's parameters lead to one.
fn constructed_parameter(context: Context, function: &Description) -> Option<String> {
    let list = |it: &Description, name| {
        it.node(name)
            .map_or(Vec::new(), |list| list.elements(context))
    };
    let signature = function.node("type")?.describe(context);
    let mut waiting = Vec::from_iter(list(&signature, "types").into_iter().skip(1).flatten());
    let mut seen = FxHashSet::default();
    while let Some(node) = waiting.pop() {
        if !node.is_function() && seen.insert(node) {
            let described = node.describe(context);
            if described.has_flag("NonTrivial") {
                return Some(described.name());
            }
            waiting.extend(
                list(&described, "elements")
                    .into_iter()
                    .flatten()
                    .chain(described.node("baseType")),
            );
        }
    }
    None
}

/// The positions of the parameters that have a name, counted from one.
fn names(module: Module, function: Value) -> Vec<(i128, String)> {
    // Exposing the declarations changes a module, and this one is yet to be written.
    let (copy, context) = (module.copy(), module.context());
    copy.expose_declarations();
    let twin = copy.functions().find(|twin| twin.name() == function.name());
    let twin = twin.expect("it is a copy");
    let retained = twin
        .subprogram()
        .and_then(|it| it.describe(context).node("retainedNodes"));
    let retained = retained
        .into_iter()
        .flat_map(|list| list.elements(context))
        .flatten();
    let declared = twin.instructions().flat_map(Value::declarations);
    (declared
        .map(|declaration| declaration.variable)
        .chain(retained))
    .map(|variable| variable.describe(context))
    .filter(|variable| variable.node("scope") == twin.subprogram())
    .filter_map(|variable| Some((variable.number("arg")?, variable.name())))
    .filter(|(_, name)| !name.is_empty())
    .collect()
}

/// The instructions that use a parameter, also by way of the variable that holds it.
fn uses(parameter: Value) -> Vec<Value> {
    let through_variable = |user: Value| {
        if user.opcode() != Opcode::Store || user.operand(1).opcode() != Opcode::Alloca {
            return vec![user];
        }
        let others = user.operand(1).users().filter(|&other| other != user);
        Vec::from_iter(others.flat_map(|other| match other.opcode() {
            Opcode::Load => other.users().collect(),
            _ => vec![other],
        }))
    };
    parameter.users().flat_map(through_variable).collect()
}

/// Whether this is a comparison with null, other than that of an `assert`.
fn handles_null(instruction: Value) -> bool {
    let asserts = |branch: Value| {
        let targets = (0..branch.successor_count()).map(|index| branch.successor(index));
        let mut calls =
            targets.flat_map(|block| block.instructions().filter_map(Value::called_name));
        calls.any(|name| name.contains("assert_f"))
    };
    instruction.opcode() == Opcode::ICmp
        && instruction
            .operands()
            .any(|operand| is_pointer(operand) && operand.is_zero())
        && !asserts(instruction.block().terminator())
}
