//! Emits the code that makes a symbolic value of a source type, with the objects that it points to.

use std::ffi::CString;

use lodestone_ir::{Predicate, SourceType, SourceTypes, TypeId, TypeKind, names_a_length};

use crate::llvm::{self, Builder, Module, Opcode, Ty, Value};

/// An array of large elements is shorter than asked for, so that it has no more bytes than this for each.
const BYTES_PER_ELEMENT: u64 = 8;
/// Elements with pointers or `bool`s in them are each made by code of their own.
const ELEMENTS_WITH_PARTS: u64 = 4;
/// How many structs of one type lie behind each other in a list or a tree.
const DEEPEST: usize = 3;
const MOST_OBJECTS: usize = 1000;
/// Behind a parameter, so that a whole register can be loaded from its last bytes.
const PADDING: u64 = 16;

/// The most bytes in an object of symbolic size, if arrays have up to `longest` elements.
pub fn largest_parameter(longest: u32) -> u64 {
    BYTES_PER_ELEMENT * u64::from(longest) + 1
}

/// A parameter, or a member of a struct.
pub struct Field {
    /// An expression of C, which also names its input.
    pub name: String,
    pub ty: Option<TypeId>,
    pub is_unused: bool,
    pub may_be_null: bool,
}

/// An error says what cannot be made.
type Made<T = ()> = Result<T, String>;

pub struct Maker<'t> {
    module: Module,
    builder: Builder,
    word: Ty,
    types: &'t SourceTypes,
    longest: u64,
    /// The types of the objects that lead to the one in hand.
    chain: Vec<TypeId>,
    objects: usize,
    descriptions: Vec<String>,
}

impl<'t> Maker<'t> {
    pub fn new(module: Module, name: &str, types: &'t SourceTypes, longest: u32) -> Self {
        let (context, builder) = (module.context(), module.context().builder());
        let caller = module.add_function(name, context.int_type(32), &[]);
        builder.move_to_end(context.append_block(caller));
        Maker {
            module,
            builder,
            word: context.int_type(8 * module.layout().pointer_size()),
            types,
            longest: longest.into(),
            chain: Vec::new(),
            objects: 0,
            descriptions: Vec::new(),
        }
    }

    /// The address of each one's value.
    pub fn parameters(&mut self, fields: &[Field]) -> Made<Vec<Value>> {
        let mut homes = Vec::new();
        for (index, field) in fields.iter().enumerate() {
            let resolved = self.resolve(field.ty);
            if let Some(TypeKind::Pointer(_)) = resolved.map(|ty| &ty.kind) {
                homes.push(self.builder.allocate(self.bytes()));
                continue;
            }
            let size = self.word.constant(resolved.map_or(0, |ty| ty.size));
            homes.push(self.input(&field.name, size, PADDING));
            if !(0..fields.len()).any(|other| self.length_of(fields, other) == Some(index)) {
                let ty = self.types.declare(field.ty, "");
                self.descriptions.push(format!("{}: any {ty}", field.name));
            }
        }
        self.complete(fields, &homes, true).map(|()| homes)
    }

    pub fn untyped(&mut self, name: &str, ty: Ty) -> Value {
        let size = self.module.layout().stored_size_of(ty);
        self.descriptions.push(format!("{name}: any {size} bytes"));
        let home = self.input(name, self.word.constant(size), 0);
        self.load(home, 0, ty)
    }

    pub fn room_for_result(&self, result: Ty, pointer: Ty) -> Value {
        self.builder
            .as_pointer(self.builder.allocate(result), pointer)
    }

    /// The arguments that pass the value at `home` in these parameters of LLVM.
    pub fn pass(&self, field: &Field, home: Value, registers: &[Value]) -> Vec<Value> {
        let (layout, Some(source)) = (self.module.layout(), self.resolve(field.ty)) else {
            return Vec::new();
        };
        let is_aggregate = matches!(
            source.kind,
            TypeKind::Struct(_) | TypeKind::Union(_) | TypeKind::Array { .. }
        );
        let mut offset = 0;
        let argument = |register: &Value| {
            let (ty, start) = (register.ty(), offset);
            let size = layout.size_of(ty);
            offset += size.next_multiple_of(layout.pointer_size().into());
            let function = register.parameter_of();
            let index = function
                .parameters()
                .take_while(|it| it != register)
                .count() as u32;
            let is_address =
                function.by_value(index).is_some() || (registers.len() == 1 && source.size > size);
            match ty.kind() {
                llvm::TypeKind::Pointer if is_address => self.builder.as_pointer(home, ty),
                // A K&R definition takes its parameters promoted.
                llvm::TypeKind::Integer if !is_aggregate && registers.len() == 1 => {
                    let narrow = self.load(
                        home,
                        0,
                        self.module.context().int_type(8 * source.size as u32),
                    );
                    self.builder.resize(narrow, ty, is_signed(source))
                }
                llvm::TypeKind::Float(_) if !is_aggregate && source.size == 4 && size == 8 => {
                    let narrow = self.load(home, 0, self.module.context().float_type());
                    self.builder.cast(Opcode::FpExt, narrow, ty)
                }
                _ => self.load(home, start, ty),
            }
        };
        registers.iter().map(argument).collect()
    }

    /// Ends the caller, and gives the descriptions. An integer result is the exit status.
    pub fn call(mut self, function: Value, arguments: &[Value]) -> Vec<String> {
        let result = self.builder.call(function, arguments);
        result.set_passing(&function.passing());
        let status = self.module.context().int_type(32);
        self.builder.return_value(match result.ty().kind() {
            llvm::TypeKind::Integer => self.builder.resize(result, status, false),
            _ => status.zero(),
        });
        if self.descriptions.is_empty() {
            self.descriptions
                .push("no parameter that has a value".into());
        }
        self.descriptions
    }

    /// Gives symbolic bytes what they lack to be valid values: objects for the pointers, and bounds.
    fn complete(&mut self, fields: &[Field], homes: &[Value], are_parameters: bool) -> Made {
        for (index, (field, &home)) in fields.iter().zip(homes).enumerate() {
            let Some(&TypeKind::Pointer(pointee)) = self.types.kind(field.ty) else {
                self.complete_value(&format!("{}.", field.name), field.ty, home)?;
                continue;
            };
            let is_reference = self.types.is_reference(field.ty);
            let length = self
                .length_of(fields, index)
                .filter(|_| !is_reference)
                .map(|length| (&fields[length], homes[length]));
            let repeats = self.types.resolve(pointee).map_or(0, |pointee| {
                self.chain.iter().filter(|&&outer| outer == pointee).count()
            });
            let null = self.bytes().zero();
            let made = match repeats {
                DEEPEST.. => Ok(None),
                _ => self
                    .object(&field.name, pointee, length, is_reference)
                    .map(Some),
            };
            let (object, mut what) = match made {
                Ok(Some(made)) => made,
                Err(cause) if !field.is_unused => return Err(cause),
                _ => (null, "null".into()),
            };
            let pointer = if are_parameters && field.may_be_null && object != null {
                what += ", or null";
                let flag = self.input(&format!("{}_is_null", field.name), self.word.constant(1), 0);
                let flag = self.load(flag, 0, self.module.context().int_type(8));
                let is_null = self.builder.compare(Predicate::Ne, flag, flag.ty().zero());
                self.builder.select(is_null, null, object)
            } else if are_parameters {
                object
            } else {
                // The member's own bytes say whether it is null, so that a test shows that truly.
                let is_null = self.builder.compare(
                    Predicate::Eq,
                    self.load(home, 0, self.word),
                    self.word.zero(),
                );
                if repeats == 0 || object == null {
                    let wanted = is_null.ty().constant((object == null).into());
                    self.assume(self.builder.compare(Predicate::Eq, is_null, wanted));
                    object
                } else {
                    what += &format!(", or null, up to {DEEPEST} deep");
                    self.builder.select(is_null, null, object)
                }
            };
            self.builder
                .store(pointer, self.builder.place(home, 0, self.bytes()));
            if self.chain.len() <= 1 {
                self.descriptions.push(format!("{}: {what}", field.name));
            }
            if are_parameters && !field.is_unused && length.is_none() && !is_reference {
                let guess = self.text(&format!("`{}`, taken to be {what}", field.name));
                self.library("__lodestone_guess", None, &[guess]);
            }
        }
        Ok(())
    }

    /// `prefix` ends in the operator that selects a member.
    fn complete_value(&mut self, prefix: &str, ty: Option<TypeId>, home: Value) -> Made {
        let (Some(resolved), true) = (self.resolve(ty), self.has_parts(ty)) else {
            return Ok(());
        };
        let name = prefix.trim_end_matches(['.', '-', '>']);
        let byte = self.module.context().int_type(8);
        match &resolved.kind {
            TypeKind::Bool => self.at_most(self.load(home, 0, byte), 1),
            &TypeKind::Array { element, length } => {
                self.complete_elements(name, element, length, home)?
            }
            TypeKind::Struct(members) => {
                let whole = members.iter().filter(|member| member.bits.is_none());
                let (fields, homes): (Vec<_>, Vec<_>) = whole
                    .map(|member| {
                        let field = member_field(format!("{prefix}{}", member.name), member.ty);
                        (field, self.builder.place(home, member.bit_offset / 8, byte))
                    })
                    .unzip();
                self.complete(&fields, &homes, false)?;
            }
            TypeKind::Union(members)
                if members.iter().any(|member| self.has_pointers(member.ty)) =>
            {
                return Err(format!("`{name}` is a union with a pointer in it"));
            }
            _ => {}
        }
        Ok(())
    }

    fn complete_elements(
        &mut self,
        name: &str,
        element: Option<TypeId>,
        count: u64,
        home: Value,
    ) -> Made {
        let size = self.types.size(element);
        for index in 0..count {
            self.count_object()?;
            let home = self
                .builder
                .place(home, index * size, self.module.context().int_type(8));
            self.complete(
                &[member_field(format!("{name}[{index}]"), element)],
                &[home],
                false,
            )?;
        }
        Ok(())
    }

    /// What a pointer points to, and that in words. `length` is the field that counts its elements.
    fn object(
        &mut self,
        name: &str,
        pointee: Option<TypeId>,
        length: Option<(&Field, Value)>,
        is_reference: bool,
    ) -> Made<(Value, String)> {
        let shown = self.types.declare(pointee, "");
        let element = match self.resolve(pointee) {
            None if length.is_some() => None,
            None => return Err(format!("`{name}` is a `void *` with no length beside it")),
            Some(SourceType {
                kind: TypeKind::Function(_),
                ..
            }) => {
                return Err(format!("`{name}` points to a function"));
            }
            Some(ty) if ty.size == 0 || ty.name == "_IO_FILE" => {
                return Err(format!(
                    "`{name}` points to a `{shown}`, whose contents are private"
                ));
            }
            element => element,
        };
        self.count_object()?;
        let (size, kind) = element.map_or((1, None), |element| (element.size, Some(&element.kind)));
        let is_record = matches!(kind, Some(TypeKind::Struct(_) | TypeKind::Union(_)));
        let most = match self.has_parts(pointee) {
            true => ELEMENTS_WITH_PARTS,
            false => (self.longest * BYTES_PER_ELEMENT / size).min(self.longest),
        };
        self.chain
            .extend(self.types.resolve(pointee).filter(|_| is_record));
        let made = if let Some((field, home)) = length {
            let width = 8 * self.types.size(field.ty) as u32;
            let count = self.load(home, 0, self.module.context().int_type(width));
            let is_signed = self.resolve(field.ty).is_some_and(is_signed);
            let most = most.min(u64::MAX >> (64 - width.min(64) + u32::from(is_signed)));
            self.at_most(count, most);
            let unit = if element.is_some() { &shown } else { "bytes" };
            let what = format!(
                "an array of {unit} whose length is `{}`, from 0 to {most}",
                field.name
            );
            self.array(name, pointee, count, most.max(1))
                .map(|array| (array, what))
        } else if is_reference && !is_record {
            let object = self.input(name, self.word.constant(size), 0);
            (self.complete(
                &[member_field(format!("{name}[0]"), pointee)],
                &[object],
                false,
            ))
            .map(|()| (object, format!("one {shown}")))
        } else if element.is_some_and(|ty| ty.name == "char") && shown.starts_with("const ") {
            let home = self.input(&format!("{name}_length"), self.word.constant(4), 0);
            let length = self.load(home, 0, self.module.context().int_type(32));
            self.at_most(length, most);
            let text = self.input(name, self.builder.resize(length, self.word, false), 1);
            Ok((text, format!("a string of up to {most} bytes")))
        } else if let Some(TypeKind::Character { .. }) = kind {
            let text = self.input(name, self.word.constant(most), 1);
            Ok((text, format!("{most} bytes and a null byte")))
        } else if is_record || self.has_parts(pointee) {
            let object = self.input(name, self.word.constant(size), 0);
            match is_record {
                true => self.complete_value(&format!("{name}->"), pointee, object),
                false => self.complete_elements(name, pointee, 1, object),
            }
            .map(|()| (object, format!("one {shown}")))
        } else {
            let array = self.input(name, self.word.constant(most.max(1) * size), 0);
            Ok((array, format!("an array of {} {shown}", most.max(1))))
        };
        self.chain
            .truncate(self.chain.len() - usize::from(is_record));
        made
    }

    fn array(
        &mut self,
        name: &str,
        element: Option<TypeId>,
        count: Value,
        most: u64,
    ) -> Made<Value> {
        let resolved = self.resolve(element);
        let size = resolved.map_or(1, |element| element.size);
        if self.has_parts(element) || most == 1 {
            let array = self.input(name, self.word.constant(most * size), 0);
            return self
                .complete_elements(name, element, most, array)
                .map(|()| array);
        }
        let mut count = self.builder.resize(count, self.word, false);
        // A number beside a pointer to a struct may count something else, so there is always one.
        if resolved.is_some_and(|ty| matches!(ty.kind, TypeKind::Struct(_) | TypeKind::Union(_))) {
            let is_zero = self.builder.compare(Predicate::Eq, count, self.word.zero());
            count = self.builder.select(is_zero, self.word.constant(1), count);
        }
        let size = self
            .builder
            .binary(Opcode::Mul, count, self.word.constant(size));
        Ok(self.input(name, size, 0))
    }

    /// The field that counts what a pointer points to: the next one, also behind further pointers to
    /// the same type, or else the one before.
    fn length_of(&self, fields: &[Field], pointer: usize) -> Option<usize> {
        let pointee = |index: usize| match self.resolve(fields.get(index)?.ty)?.kind {
            TypeKind::Pointer(pointee) => Some(self.types.resolve(pointee)),
            _ => None,
        };
        let counts = |&index: &usize| {
            fields.get(index).is_some_and(|field| {
                let kind = self.types.kind(field.ty);
                matches!(
                    kind,
                    Some(TypeKind::Integer { .. } | TypeKind::Character { .. })
                ) && names_a_length(&field.name)
            })
        };
        let own = pointee(pointer)?;
        // The links of a list are no arrays.
        if own.is_some_and(|own| self.chain.contains(&own)) {
            return None;
        }
        let after = (pointer..).find(|&index| pointee(index) != Some(own));
        let before = (0..pointer).rfind(|&index| pointee(index) != Some(own));
        let is_free = |&index: &usize| index.checked_sub(1).and_then(pointee).is_none();
        after
            .filter(counts)
            .or(before.filter(counts).filter(is_free))
    }

    fn has_pointers(&self, ty: Option<TypeId>) -> bool {
        self.contains(ty, |kind| matches!(kind, TypeKind::Pointer(_)))
    }

    /// Whether some of its bytes cannot simply be anything.
    fn has_parts(&self, ty: Option<TypeId>) -> bool {
        self.contains(ty, |kind| {
            matches!(kind, TypeKind::Pointer(_) | TypeKind::Bool)
        })
    }

    fn contains(&self, ty: Option<TypeId>, is_wanted: fn(&TypeKind) -> bool) -> bool {
        self.resolve(ty).is_some_and(|ty| match &ty.kind {
            TypeKind::Array { element, .. } => self.contains(*element, is_wanted),
            TypeKind::Struct(members) | TypeKind::Union(members) => (members.iter())
                .any(|member| member.bits.is_none() && self.contains(member.ty, is_wanted)),
            kind => is_wanted(kind),
        })
    }

    fn count_object(&mut self) -> Made {
        self.objects += 1;
        match self.objects > MOST_OBJECTS {
            true => Err(format!("they lead to more than {MOST_OBJECTS} objects")),
            false => Ok(()),
        }
    }

    fn resolve(&self, ty: Option<TypeId>) -> Option<&'t SourceType> {
        self.types.resolve(ty).map(|ty| &self.types[ty])
    }

    fn bytes(&self) -> Ty {
        self.module.context().int_type(8).pointer()
    }

    fn load(&self, base: Value, offset: u64, ty: Ty) -> Value {
        let value = self.builder.load(ty, self.builder.place(base, offset, ty));
        value.set_alignment(1);
        value
    }

    fn text(&self, text: &str) -> Value {
        self.builder.string(&CString::new(text).unwrap_or_default())
    }

    /// A new heap block of `size` symbolic bytes, and then `zeros` zeros.
    fn input(&self, name: &str, size: Value, zeros: u64) -> Value {
        let arguments = [size, self.word.constant(zeros), self.text(name)];
        self.library("__lodestone_parameter", Some(self.bytes()), &arguments)
    }

    fn at_most(&self, value: Value, most: u64) {
        self.assume(
            self.builder
                .compare(Predicate::Ule, value, value.ty().constant(most)),
        );
    }

    fn assume(&self, condition: Value) {
        let condition = self.builder.resize(condition, self.word, false);
        self.library("__lodestone_restrict", None, &[condition]);
    }

    pub fn library(&self, name: &str, result: Option<Ty>, arguments: &[Value]) -> Value {
        let result = result.unwrap_or(self.module.context().void_type());
        (self.builder).call_named(self.module, name, result, arguments)
    }
}

fn member_field(name: String, ty: Option<TypeId>) -> Field {
    Field {
        name,
        ty,
        is_unused: false,
        may_be_null: false,
    }
}

fn is_signed(ty: &SourceType) -> bool {
    matches!(
        ty.kind,
        TypeKind::Integer { signed: true } | TypeKind::Character { signed: true }
    )
}
