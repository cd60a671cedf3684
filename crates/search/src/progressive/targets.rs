//! What a lazy pointer is bound to: a new object, an existing one of its type, a function, or whatever
//! the path has already made it.

use lodestone_cases::BugKind;
use lodestone_ir::{BinaryOp, FunctionId, Predicate, TypeKind};

use super::advance::{Explorer, Walk};
use super::calls::stub_pointer;
use super::lazy::{LazyObject, Use};
use super::unknowns::{Region, Role, Word, size_of};
use lodestone_exec::memory::{Allocation, Contents, Object, Source};
use lodestone_exec::value::{Value, mask};
use lodestone_exec::{Halt, Step};

/// A lazy object can grow to this many elements, by this many bytes, or to any struct that it is
/// cast to, whichever is the most.
const ELEMENTS: u32 = 8;
const LEAST_CAPACITY: u32 = 1024;
/// But by no more bytes than this.
const MOST_GROWTH: u32 = 1 << 20;

/// How many existing objects, or functions, are tried for one pointer.
const MOST_ALIASES: usize = 3;

#[derive(Clone, Copy)]
pub enum Target {
    New,
    At(Value),
    /// Anywhere in or near the object of this pointer.
    Near(Value),
}

impl<'p> Explorer<'_, 'p> {
    pub fn bind(&mut self, walk: &mut Walk<'p>, word: Word, usage: Use) -> Step<Value> {
        if usage != Use::Harmless && walk.history.alternative == 0 {
            self.try_null(walk, word)?;
        }
        let targets = match usage {
            Use::Call => self.functions_for(word),
            _ => self.objects_for(walk, word),
        };
        let attempt = |explorer: &mut Self, walk: &mut Walk<'p>, index: usize| {
            explorer.try_target(walk, word, targets[index])
        };
        if let Some(pointer) = self.guess(walk, targets.len(), attempt)? {
            return Ok(pointer);
        }
        let unknown = self.unknown(word);
        let forced = self.pin_address(walk, unknown)?;
        self.settle_on(walk, word, forced);
        Ok(forced)
    }

    /// Leaves a walk on which the pointer is null, once for each place.
    fn try_null(&mut self, walk: &Walk<'p>, word: Word) -> Step {
        let (site, region) = (walk.state.user_site(), &self.regions[word.region]);
        let types = &self.shared.analysis.program.types;
        let is_reference = !region.is_pointee && types.is_reference(region.ty);
        // A stub's null is mostly one that the real callee never gives. The compiler's own
        // parameters, which have no name, are never null, and nor are those of `main`.
        if self.origin.reports_bugs()
            && !is_reference
            && !region.is_from_stub
            && self.origin.function != self.shared.analysis.program.entry
            && !region.name.is_empty()
            && !self
                .shared
                .tracker
                .has_fault(BugKind::NullDereference, site, false)
            && self.tried_null.insert(site)
        {
            let mut other = walk.clone();
            if self
                .try_target(&mut other, word, Target::At(Value::ZERO))?
                .is_some()
            {
                self.with_null.push(other);
            }
        }
        Ok(())
    }

    fn objects_for(&self, walk: &Walk<'p>, word: Word) -> Vec<Target> {
        let pointee = self.pointee(word);
        let alike = (walk.history.objects.iter().rev())
            .filter(|object| walk.state.memory.get(object.origin).is_some())
            .map(|object| (self.regions[object.contents.region].ty, object));
        let start = |object: &LazyObject| Value::pointer(object.address, object.origin);
        let mut targets = Vec::new();
        if self.tactics.shares {
            let types = &self.shared.analysis.program.types;
            let shared = alike
                .clone()
                .find(|(ty, _)| *ty == pointee || size_of(types, pointee) <= 1);
            targets.extend(shared.map(|(_, object)| Target::Near(start(object))));
        }
        if self.regions[word.region].depth < self.shared.cover.lazy_depth {
            targets.push(Target::New);
        }
        let aliases = alike.filter(|(ty, _)| *ty == pointee).take(MOST_ALIASES);
        targets.extend(aliases.map(|(_, object)| Target::At(start(object))));
        targets
    }

    /// The functions of the pointer's type whose address is taken, if they would run, then a stub.
    fn functions_for(&self, word: Word) -> Vec<Target> {
        let (analysis, signature) = (&self.shared.analysis, self.pointee(word));
        let fits = |&&function: &&FunctionId| {
            self.origin.runs_callees()
                && signature.is_some()
                && analysis
                    .program
                    .types
                    .resolve(analysis.program.functions[function].ty)
                    == signature
        };
        let real = analysis
            .graph
            .address_taken
            .iter()
            .filter(fits)
            .take(MOST_ALIASES);
        let layout = self.machine.image.layout();
        let mut targets: Vec<Target> = real
            .map(|&function| Target::At(Value::concrete(layout.function_address(function))))
            .collect();
        targets.push(Target::At(stub_pointer(self.machine.image)));
        targets
    }

    pub fn try_target(
        &mut self,
        walk: &mut Walk<'p>,
        word: Word,
        target: Target,
    ) -> Step<Option<Value>> {
        let unknown = self.unknown(word);
        let pointer = match target {
            Target::New => return self.try_new_object(walk, word, 1),
            Target::At(pointer) => {
                let address = pointer.bits().expect("a target is concrete");
                self.assume(walk, unknown, Predicate::Eq, address)?
                    .then_some(pointer)
            }
            Target::Near(other) => {
                let Some(&Object {
                    address: start,
                    capacity,
                    ..
                }) = walk.state.memory.get(other.origin())
                else {
                    return Ok(None);
                };
                let bits = self.machine.pointer_bits;
                let lowest =
                    Value::concrete(start.wrapping_sub(LEAST_CAPACITY.into()) & mask(bits));
                let distance = self.machine.binary(BinaryOp::Sub, bits, unknown, lowest);
                let most = u64::from(capacity + 2 * LEAST_CAPACITY);
                let fits = self.assume(walk, distance, Predicate::Ule, most)?;
                fits.then_some(unknown.with_origin(other.origin()))
            }
        };
        Ok(pointer.inspect(|&pointer| self.settle_on(walk, word, pointer)))
    }

    /// It has room for one element, or for `least` bytes if that is more.
    pub fn try_new_object(
        &mut self,
        walk: &mut Walk<'p>,
        word: Word,
        least: u32,
    ) -> Step<Option<Value>> {
        let (types, ty) = (&self.shared.analysis.program.types, self.pointee(word));
        let (parent, stride) = (&self.regions[word.region], size_of(types, ty).max(least));
        let room = stride
            .saturating_mul(ELEMENTS - 1)
            .max(self.shared.analysis.largest_type);
        let growth = room.clamp(LEAST_CAPACITY, MOST_GROWTH);
        let lead = self.tactics.lead.min(LEAST_CAPACITY / stride) * stride;
        let region = Region {
            role: Role::Object(walk.history.objects.len()),
            name: self.regions.field(types, word).name,
            is_pointee: true,
            ty,
            size: lead + stride + growth,
            depth: parent.depth + 1,
            is_from_stub: parent.is_from_stub,
        };
        let (capacity, visible, contents) = (region.size, lead + stride, self.regions.add(region));
        let allocation = Allocation {
            capacity: capacity.into(),
            symbolic_size: None,
            align: 1,
            contents: self.unknown_contents(contents),
        };
        let mut memory = walk.state.memory.clone();
        let source = Source::Malloc(walk.state.user_site());
        let start = memory.allocate(source, allocation).ok_or(Halt::DROPPED)?;
        let pointer = self.machine.displace(start, lead.into());
        if self.try_target(walk, word, Target::At(pointer))?.is_none() {
            return Ok(None);
        }
        let object = memory.get_mut(start.origin()).expect("it was just made");
        object.capacity = visible;
        walk.history.objects.push(LazyObject {
            origin: object.origin,
            address: object.address,
            visible,
            contents,
        });
        walk.state.memory = memory;
        Ok(Some(pointer))
    }

    pub fn unknown_contents(&mut self, region: Word) -> Contents {
        let (terms, mut contents) = (&mut self.machine.terms, Contents::filled(0));
        let array = self.regions.array(terms, region);
        contents.back_with(terms, 0..self.regions[region.region].size, array);
        contents
    }

    fn settle_on(&mut self, walk: &mut Walk<'p>, word: Word, pointer: Value) {
        walk.history.bindings.push((word, pointer));
        let unknown = self.unknown(word);
        let copies = walk
            .state
            .thread
            .registers
            .iter_mut()
            .filter(|value| **value == unknown);
        copies.for_each(|value| *value = pointer);
    }

    /// Gives an object or a stub to a pointer that the path needs to be valid but never followed.
    pub fn bind_plainly(&mut self, walk: &mut Walk<'p>, word: Word) -> Step {
        let target = match self.shared.analysis.program.types.kind(self.pointee(word)) {
            Some(TypeKind::Function(_)) => Target::At(stub_pointer(self.machine.image)),
            _ => Target::New,
        };
        self.try_target(walk, word, target).map(drop)
    }
}
