//! Finds where the variables of inner blocks begin and end, from the debug information.
//!
//! Clang's own markers of lifetimes would do, but with them it leaves a block through a `switch` that the
//! source does not have. So a variable begins at its declaration, and ends at the first instructions
//! after that which belong to no part of its block. Wherever that is not clear, as when a `goto` enters
//! the block, it lives until its function returns.

use lodestone_ir::Rule;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Requirement;
use crate::llvm::{Block, Context, Declaration, Metadata, Opcode, Value};

#[derive(Default)]
pub struct Scopes {
    /// For an instruction: the variables that begin or end just before it.
    changes: FxHashMap<Value, Vec<(Rule, Value)>>,
    ending: FxHashSet<Value>,
}

impl Scopes {
    pub fn new(function: Value) -> Scopes {
        let (mut scopes, context) = (Scopes::default(), function.ty().context());
        let declarations = function.instructions().flat_map(|at| {
            at.declarations()
                .into_iter()
                .filter_map(move |it| Inner::new(context, at, &it))
        });
        let variables: Vec<Inner> = declarations.collect();
        let listing = std::cell::LazyCell::new(|| Listing::new(context, function, &variables));
        for inner in variables.iter().filter(|it| escapes(it.variable, 16)) {
            for end in listing.ends(inner).unwrap_or_default() {
                scopes.ending.insert(inner.variable);
                scopes.add(end, Rule::ScopeEnds, inner.variable);
            }
        }
        for inner in &variables {
            scopes.add(inner.start, Rule::ScopeBegins, inner.variable);
        }
        scopes
    }

    fn add(&mut self, instruction: Value, rule: Rule, variable: Value) {
        self.changes
            .entry(instruction)
            .or_default()
            .push((rule, variable));
    }

    pub fn changes_at(&self, instruction: Value) -> Vec<Requirement> {
        let changes = self.changes.get(&instruction).into_iter().flatten();
        (changes.map(|&(rule, variable)| Requirement::new(rule, &[variable]))).collect()
    }

    pub fn ends(&self, variable: Value) -> bool {
        self.ending.contains(&variable)
    }
}

/// A variable of an inner block.
#[derive(Clone, Copy)]
struct Inner {
    variable: Value,
    block: Metadata,
    /// The first instruction after its declaration.
    start: Value,
}

impl Inner {
    fn new(context: Context, at: Value, declaration: &Declaration) -> Option<Inner> {
        let location = declaration
            .location
            .filter(|it| it.inlined_at().is_none())?;
        let mut following = std::iter::successors(Some(at), |it| it.next_instruction());
        Some(Inner {
            variable: Some(declaration.address.without_casts()).filter(|it| it.is_fixed_slot())?,
            block: enclosing(context, location.scope()).find(|it| it.is_block())?,
            start: following.find(|it| !it.is_debug_call())?,
        })
    }
}

/// A scope, and those around it.
fn enclosing(context: Context, scope: Metadata) -> impl Iterator<Item = Metadata> {
    std::iter::successors(Some(scope), move |scope| scope.enclosing(context))
}

/// The variable's address, and those computed from it. A loop that destroys an array has only such a one.
fn addresses_in(variable: Value) -> FxHashSet<Value> {
    let (mut found, mut waiting) = (FxHashSet::default(), vec![variable]);
    while let Some(address) = waiting.pop() {
        if found.insert(address) {
            let derives = |it: &Value| {
                matches!(
                    it.opcode(),
                    Opcode::GetElementPtr | Opcode::BitCast | Opcode::Phi
                )
            };
            waiting.extend(address.users().filter(derives));
        }
    }
    found
}

/// Whether a pointer to the variable can outlast the expression that made it.
fn escapes(address: Value, depth: u32) -> bool {
    address.users().any(|user| match user.opcode() {
        Opcode::Load => false,
        Opcode::Store => user.operand(0) == address,
        Opcode::GetElementPtr | Opcode::BitCast => depth == 0 || escapes(user, depth - 1),
        _ => !(user.called_name()).is_some_and(|name| name.starts_with("llvm.")),
    })
}

/// A function's instructions in the order of their layout, numbered.
struct Listing {
    instructions: Vec<Value>,
    /// For each instruction that has a location: its scope and those around it, as an index into `chains`.
    scopes: Vec<Option<usize>>,
    chains: Vec<Vec<Metadata>>,
    numbers: FxHashMap<Value, usize>,
    starts: FxHashMap<Block, usize>,
    /// For the start of a block: the terminators that lead to it.
    sources: FxHashMap<usize, Vec<usize>>,
    /// For a scope: the last instruction that lies in it.
    lasts: FxHashMap<Metadata, usize>,
}

impl Listing {
    fn new(context: Context, function: Value, variables: &[Inner]) -> Listing {
        let blocks: FxHashMap<Value, Metadata> =
            variables.iter().map(|it| (it.variable, it.block)).collect();
        let is_step = |it: &Value| !it.is_debug_call() && it.opcode() != Opcode::Phi;
        let instructions: Vec<Value> = function.instructions().filter(is_step).collect();
        let (mut chains, mut known) = (Vec::<Vec<Metadata>>::new(), FxHashMap::default());
        let (mut scopes, mut starts, mut lasts) =
            (Vec::new(), FxHashMap::default(), FxHashMap::default());
        for (number, instruction) in instructions.iter().enumerate() {
            starts.entry(instruction.block()).or_insert(number);
            let call = std::iter::successors(instruction.location(), |it| it.inlined_at()).last();
            // A landing pad has the location of its function's end.
            let has_scope =
                |call: &Metadata| call.line() > 0 && instruction.block().landing_pad().is_none();
            let located = call.filter(has_scope).map(|call| call.scope());
            // The call of a variable's `cleanup` function belongs to its block, though its location does not.
            let used = instruction
                .operands()
                .find_map(|it| blocks.get(&it).copied());
            let is_inside =
                |block| located.is_some_and(|it| enclosing(context, it).any(|it| it == block));
            let scope = used
                .filter(|&block| !is_inside(block))
                .or(located)
                .map(|scope| {
                    *known.entry(scope).or_insert_with(|| {
                        chains.push(enclosing(context, scope).collect());
                        chains.len() - 1
                    })
                });
            lasts.extend(
                scope
                    .iter()
                    .flat_map(|&it| &chains[it])
                    .map(|&it| (it, number)),
            );
            scopes.push(scope);
        }
        let mut listing = Listing {
            numbers: instructions.iter().copied().zip(0..).collect(),
            instructions,
            scopes,
            chains,
            starts,
            sources: FxHashMap::default(),
            lasts,
        };
        for block in function.blocks() {
            let end = listing.numbers[&block.terminator()];
            for start in listing.next(end) {
                listing.sources.entry(start).or_default().push(end);
            }
        }
        listing
    }

    fn next(&self, number: usize) -> Vec<usize> {
        let instruction = self.instructions[number];
        match instruction.next_instruction() {
            Some(_) => vec![number + 1],
            None => (0..instruction.successor_count())
                .map(|index| self.starts[&instruction.successor(index)])
                .collect(),
        }
    }

    /// Where a variable ends, unless it may be used rightly after one of those places.
    fn ends(&self, inner: &Inner) -> Option<Vec<Value>> {
        let Inner {
            variable,
            block,
            start,
        } = *inner;
        let addresses = addresses_in(variable);
        let is_user = |number: usize| {
            self.instructions[number]
                .operands()
                .any(|it| addresses.contains(&it))
        };
        let is_inside =
            |number: usize| self.scopes[number].map(|it| self.chains[it].contains(&block));
        let may_access = |number: usize| {
            let opcode = self.instructions[number].opcode();
            let is_access = matches!(
                opcode,
                Opcode::Load | Opcode::Store | Opcode::Call | Opcode::Invoke
            );
            is_user(number) || (is_access && is_inside(number) == Some(true))
        };
        let start = *self.numbers.get(&start)?;
        let (mut alive, mut ends, mut pending) = (FxHashSet::default(), Vec::new(), vec![start]);
        while let Some(number) = pending.pop() {
            if is_inside(number) == Some(false) && !is_user(number) {
                ends.push(number);
            } else if alive.insert(number) {
                pending.extend(self.next(number));
            }
        }

        let users = (addresses.iter().flat_map(|address| address.users()))
            .filter_map(|user| self.numbers.get(&user).copied());
        let mut accesses = (start..=*self.lasts.get(&block)?)
            .filter(|&it| may_access(it))
            .chain(users);
        if !accesses.all(|number| alive.contains(&number)) {
            return None;
        }
        // Nor may anything enter from outside, and go on to an access.
        let is_entered = |number: &&usize| {
            (self.sources.get(number).into_iter().flatten()).any(|source| !alive.contains(source))
        };
        pending.extend(alive.iter().filter(is_entered));
        while let Some(number) = pending.pop() {
            if number != start && alive.remove(&number) {
                if may_access(number) {
                    return None;
                }
                pending.extend(self.next(number));
            }
        }
        ends.sort_unstable();
        ends.dedup();
        Some(
            ends.into_iter()
                .map(|number| self.instructions[number])
                .collect(),
        )
    }
}
