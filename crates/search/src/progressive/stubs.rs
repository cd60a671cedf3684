//! Symbolic stubs: a call that returns anything, and may have written anything to its output
//! parameters and to the variables that its callee names.

use std::rc::Rc;

use lodestone_cases::is_listed;
use lodestone_ir::{self as ir, FunctionId, Member, SourceTypes, Symbol, Type, TypeId, TypeKind};

use super::advance::{Explorer, Walk};
use super::calls::symbol;
use super::unknowns::{Region, Role, Word, size_of};
use lodestone_exec::code::Call;
use lodestone_exec::memory::{Object, Source};
use lodestone_exec::value::{Segment, Value};

/// A declaration has no debug information to say which of its pointers are to `const`.
const WRITE_NOTHING: &str = "atof atoi atol atoll fclose fflush fopen fprintf fputc fputs free fwrite \
    getenv memchr memcmp open perror printf putc puts realloc strcasecmp strchr strcmp strcspn strdup \
    strlen strncasecmp strncmp strndup strnlen strpbrk strrchr strspn strstr syslog vfprintf write";
const WRITE_FIRST: &str =
    "memcpy memmove memset snprintf sprintf strcat strcpy strncat strncpy vsnprintf vsprintf";

pub struct StubbedCall {
    pub callee: Option<FunctionId>,
    pub results: Vec<(Word, Type)>,
}

fn is_struct(types: &SourceTypes, ty: Option<TypeId>) -> bool {
    matches!(types.kind(ty), Some(TypeKind::Struct(_)))
}

/// How many bytes the outermost array that holds an offset of a type has from there on.
fn array_behind(types: &SourceTypes, ty: Option<TypeId>, offset: u32) -> Option<u32> {
    let (size, start) = (size_of(types, ty), |member: &Member| {
        (member.bit_offset / 8) as u32
    });
    let offset = offset.checked_rem(size)?;
    match types.kind(ty)? {
        &TypeKind::Array { element, .. } if is_struct(types, element) => {
            array_behind(types, element, offset)
                .or((offset % size_of(types, element).max(1) == 0).then_some(size - offset))
        }
        TypeKind::Array { .. } | TypeKind::Union(_) => Some(size - offset),
        TypeKind::Struct(members) => {
            let member = members.iter().rfind(|member| start(member) <= offset)?;
            array_behind(types, member.ty, offset - start(member))
        }
        _ => None,
    }
}

impl<'p> Explorer<'_, 'p> {
    pub fn stub(
        &mut self,
        walk: &mut Walk<'p>,
        call: &Call,
        source: &ir::Call,
        callee: Option<FunctionId>,
    ) {
        let (program, number) = (self.shared.analysis.program, walk.history.calls.len());
        let name = symbol(program, callee);
        let declared = callee.and_then(|callee| program.functions[callee].ty);
        let signature = match program.types.kind(declared) {
            Some(TypeKind::Function(signature)) => Some(signature),
            _ => None,
        };
        // Structs that are passed or returned by value put the compiled arguments out of step.
        let parameters = (signature
            .filter(|s| s.variadic || s.parameters.len() == call.arguments.len()))
        .map_or(&[][..], |signature| &signature.parameters);
        for (index, (argument, by_value)) in call.arguments.iter().enumerate() {
            let pointee = program
                .types
                .pointee(parameters.get(index).copied().flatten());
            let is_known_input = callee.is_some_and(|callee| program.user_body(callee).is_none())
                && (is_listed(WRITE_NOTHING, name) || (index > 0 && is_listed(WRITE_FIRST, name)));
            if source.arguments[index].ty == Type::Pointer
                && by_value.is_none()
                && !is_known_input
                && !program.types.is_const(pointee)
            {
                let role = Role::Output {
                    call: number,
                    argument: index as u32,
                };
                let name = format!("(argument {} after {name}())", index + 1);
                let region = Region::new(role, name, program.types.resolve(pointee), 0);
                let pointer = self.recognise(walk, walk.state.read(argument.src));
                self.overwrite(walk, pointer, region);
            }
        }
        if let Some(callee) = callee.filter(|&callee| program.user_body(callee).is_some()) {
            self.overwrite_globals(walk, callee);
        }

        let (_, body) = self.machine.instruction(&walk.state);
        let mut results = Vec::new();
        for (index, (&(slot, width), &reg)) in call.results.iter().zip(&source.results).enumerate()
        {
            let variable = body
                .variables
                .iter()
                .find(|variable| variable.home.reg() == reg);
            let returned = signature.and_then(|signature| signature.result);
            // The variable that takes the result of `malloc` says more than `void *` does.
            let ty = variable.and_then(|variable| variable.ty).or(returned);
            let role = Role::Result {
                call: number,
                index,
            };
            let ty = ty.filter(|_| call.results.len() == 1);
            let region = Region::new(role, format!("{name}()"), ty, width.div_ceil(8));
            let (word, value) = self.unknown_scalar(region, body.registers[reg].ty);
            walk.state.write(slot, value);
            results.push((word, body.registers[reg].ty));
        }
        walk.history
            .calls
            .push(Rc::new(StubbedCall { callee, results }));
        walk.state.frame_mut().pc += 1;
    }

    pub fn unknown_scalar(&mut self, region: Region, ty: Type) -> (Word, Value) {
        let (size, word) = (region.size, self.regions.add(region));
        if ty == Type::Pointer {
            self.regions.pointers.insert(word);
        }
        let terms = &mut self.machine.terms;
        let bytes = Value::symbolic(self.regions.read(terms, word, size));
        let width = ty.bits(&self.shared.analysis.program.target);
        (word, bytes.resize(terms, 8 * size, width))
    }

    /// Unconstrains what an output parameter points to. `region` lacks only its size.
    fn overwrite(&mut self, walk: &mut Walk<'p>, pointer: Value, mut region: Region) {
        let (origin, types) = (pointer.origin(), &self.shared.analysis.program.types);
        let (Some(address), Some((start, room))) = (pointer.bits(), self.extent(walk, origin))
        else {
            return;
        };
        let offset = address.wrapping_sub(start);
        let object = walk.state.memory.get(origin).expect("it has an extent");
        if origin.segment() == Some(Segment::Constant)
            || offset >= room.into()
            || !self.is_users(object)
        {
            return;
        }
        let (offset, stride) = (offset as u32, size_of(types, region.ty));
        let lazy = walk.history.lazy_index(origin);
        let element = lazy.map(|lazy| &self.regions[walk.history.objects[lazy].contents.region]);
        let is_member =
            element.is_some_and(|element| (2..size_of(types, element.ty)).contains(&stride));
        region.is_pointee = true;
        region.depth = element.map_or(0, |element| element.depth);
        if offset == 0 && !is_member {
            region.ty = element.and_then(|element| element.ty).or(region.ty);
            region.size = room;
            let word = self.regions.add(region);
            *walk.state.contents_mut(origin) = self.unknown_contents(word);
            return;
        }
        let whole = element.map_or_else(|| self.type_of(object), |element| element.ty);
        let rest = room - offset;
        region.size = match array_behind(types, whole, offset) {
            Some(in_array) => in_array,
            // Without its type, a byte may be the first of any number.
            None if stride == 0 || (stride == 1 && !is_struct(types, whole)) => rest,
            None => stride,
        };
        region.size = region.size.min(if lazy.is_some() {
            rest
        } else {
            object.capacity - offset
        });
        let (range, word) = (offset..offset + region.size, self.regions.add(region));
        let (terms, contents) = (&mut self.machine.terms, walk.state.contents_mut(origin));
        if range.len() > contents.backed_outside(range.clone()).max(8) {
            let array = self.regions.array(terms, word);
            return contents.back_with(terms, range, array);
        }
        for at in range {
            let byte = self.regions.read(
                terms,
                Word {
                    offset: at - offset,
                    ..word
                },
                1,
            );
            contents.write(terms, at, 1, Value::symbolic(byte));
        }
    }

    /// That of a variable. A block from `malloc` has none.
    fn type_of(&self, object: &Object) -> Option<TypeId> {
        let (image, program) = (self.machine.image, self.shared.analysis.program);
        if let Source::Global(id) = object.source {
            return program.globals[id].ty;
        }
        let (function, allocation) = image.variable(object.origin.variable()?)?;
        let home = ir::Home::Memory(*allocation.operation.destinations().first()?);
        image
            .body(function)?
            .variables
            .iter()
            .find(|it| it.home == home)?
            .ty
    }

    /// Whether the object is the same in a native run: of a fixed size, and not the C library's.
    fn is_users(&self, object: &Object) -> bool {
        let globals = &self.shared.analysis.program.globals;
        object.symbolic_size.is_none()
            && !matches!(object.source, Source::Global(id) if globals[id].owner != ir::Owner::User)
    }

    /// Only those that the fragment can look at are worth a region.
    fn overwrite_globals(&mut self, walk: &mut Walk<'p>, callee: FunctionId) {
        let (analysis, call) = (&self.shared.analysis, walk.history.calls.len());
        let written = &analysis.of(callee).reached_globals;
        for &global in self.visible_globals() {
            if written.binary_search(&global).is_ok() {
                let (name, after) = (
                    &analysis.program.globals[global].name,
                    &analysis.program.functions[callee].name,
                );
                let name = format!("({name} after {after}())");
                self.unconstrain_global(walk, global, Role::StubGlobal { call, global }, name);
            }
        }
    }

    pub fn visible_globals(&self) -> &'p [ir::GlobalId] {
        let facts = self.shared.analysis.of(self.origin.function);
        match self.origin.runs_callees() {
            true => &facts.reached_globals,
            false => &facts.own_globals,
        }
    }

    pub fn unconstrain_global(
        &mut self,
        walk: &mut Walk<'p>,
        id: ir::GlobalId,
        role: Role,
        name: String,
    ) {
        let global = &self.shared.analysis.program.globals[id];
        let word = self
            .regions
            .add(Region::new(role, name, global.ty, global.size as u32));
        let origin = self.machine.image.address(Symbol::Global(id), 0).origin();
        *walk.state.contents_mut(origin) = self.unknown_contents(word);
    }
}
