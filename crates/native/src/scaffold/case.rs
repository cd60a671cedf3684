//! Writes the C function of one case.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use lodestone_cases::{Case, CaseEnding, Data, Fragment, GlobalData, Object, Referent, Start};
use lodestone_ir::{Body, TypeId, TypeKind};

use super::assignments::Place;
use super::names::Names;
use super::{Scaffold, literals};

impl Scaffold<'_> {
    /// `number` tells the case from the others in a build. An error says what does not fit the program.
    pub fn case(&mut self, number: usize, file: &str, case: &Case) -> Result<String, String> {
        let mut text = format!(
            "{}\nCASE({number}) {{\n",
            literals::comment(&format!("{file}, from {}", case.strategy.name()))
        );
        let call = match &case.start {
            Start::Program(_) => "lodestone_run_program();".into(),
            Start::Fragment(fragment) => self.fragment(fragment, &mut text)?,
        };
        let paths: Vec<String> = (case.markers.chunks(16))
            .map(|line| {
                line.iter()
                    .map(u32::to_string)
                    .collect::<Vec<_>>()
                    .join(", ")
            })
            .collect();
        let markers = format!("EXPECT_MARKERS({});", paths.join(",\n                   "));
        let ending = match &case.ending {
            CaseEnding::Return => "EXPECT_RETURN();".into(),
            CaseEnding::Exit(status) => format!("EXPECT_EXIT({status});"),
            CaseEnding::Stop => "STOP_AT_LAST_MARKER();".into(),
            CaseEnding::Bug(bug) => format!("EXPECT_BUG(\"{}\");", bug.kind.name()),
        };
        block(&mut text, "RUN()", &[markers, ending, call]);
        Ok(text + "}\n")
    }

    /// The statements of a fragment's case that make its state and start it.
    pub fn state(&mut self, fragment: &Fragment) -> Result<String, String> {
        let mut text = String::new();
        let call = self.fragment(fragment, &mut text)?;
        let lines = text
            .lines()
            .map(|line| line.strip_prefix("  ").unwrap_or(line));
        Ok(lines.chain([call.as_str()]).collect::<Vec<_>>().join("\n"))
    }

    /// Adds the state to `text`, and gives the call.
    fn fragment(&mut self, fragment: &Fragment, text: &mut String) -> Result<String, String> {
        let mut writer = Writer {
            body: self.check(fragment)?,
            scaffold: self,
            fragment,
            names: Names::default(),
            objects: Vec::new(),
            locals: BTreeMap::new(),
            text,
        };
        writer.state();
        Ok(writer.call())
    }
}

pub fn block(text: &mut String, head: &str, statements: &[String]) {
    let _ = match statements {
        [] => writeln!(text, "  {head} {{}}"),
        [only] if head.len() + only.len() < 90 => writeln!(text, "  {head} {{ {only} }}"),
        _ => writeln!(text, "  {head} {{\n    {}\n  }}", statements.join("\n    ")),
    };
}

pub struct Writer<'s, 'a> {
    pub scaffold: &'s mut Scaffold<'a>,
    pub fragment: &'s Fragment,
    pub body: &'a Body,
    pub names: Names,
    pub objects: Vec<Place>,
    pub locals: BTreeMap<u32, Place>,
    pub text: &'s mut String,
}

impl Writer<'_, '_> {
    fn state(&mut self) {
        let fragment = self.fragment;
        let slots = self.declare_outer_names();
        if fragment.block > 0 {
            let _ = writeln!(self.text, "  START_AT({});", fragment.block);
        }
        for variable in self
            .body
            .variables
            .iter()
            .filter(|v| slots.contains(&v.slot))
        {
            let element = self.element_of(variable.ty);
            let name = if variable.name.is_empty() {
                "temporary"
            } else {
                &variable.name
            };
            let (place, declaration) =
                self.pointer_to(element, name, &format!("LOCAL({})", variable.slot));
            let _ = writeln!(self.text, "  {declaration}");
            let is_array = self.scaffold.size_of(element) < variable.size;
            self.locals
                .insert(variable.slot, Place { is_array, ..place });
        }
        for object in &fragment.objects {
            let element = self.type_of(object);
            let size = match (
                element,
                object.size.checked_div(self.scaffold.size_of(element)),
            ) {
                (Some(_), Some(count))
                    if self.scaffold.size_of(element) > 1
                        && count * self.scaffold.size_of(element) == object.size =>
                {
                    let one = format!("sizeof({})", self.scaffold.types.spell(element, ""));
                    if count == 1 {
                        one
                    } else {
                        format!("{count} * {one}")
                    }
                }
                _ => object.size.to_string(),
            };
            let (place, declaration) =
                self.pointer_to(element, &object.name, &format!("OBJECT({size})"));
            let _ = writeln!(self.text, "  {declaration}");
            self.objects.push(Place {
                zeros: object.size,
                ..place
            });
        }

        let mut given = Vec::new();
        for local in &fragment.locals {
            given.extend(self.stores(&self.locals[&local.slot], &local.data));
        }
        given.extend(self.global_stores(&fragment.globals));
        for (place, object) in self.objects.iter().zip(&fragment.objects) {
            given.extend(self.stores(place, &object.data));
        }
        if !given.is_empty() {
            block(self.text, "GIVEN()", &given);
        }
        fragment.stubs.iter().for_each(|stub| self.stub(stub));
    }

    /// Declares all that the case needs outside itself, so that its own names can avoid those.
    /// Gives the stack slots that it mentions.
    fn declare_outer_names(&mut self) -> BTreeSet<u32> {
        let fragment = self.fragment;
        let mut slots: BTreeSet<u32> = fragment.locals.iter().map(|local| local.slot).collect();
        fragment
            .all_globals()
            .for_each(|global| self.scaffold.declare_variable(&global.symbol));
        for pointer in fragment.all_pointers() {
            match &pointer.to {
                Referent::Global(symbol) => self.scaffold.declare_variable(symbol),
                Referent::Local(slot) => _ = slots.insert(*slot),
                _ => {}
            }
        }
        let function = self.scaffold.functions[fragment.function.as_str()];
        self.scaffold.declare_starter(function);
        let mut types: Vec<_> = fragment
            .objects
            .iter()
            .map(|object| self.type_of(object))
            .collect();
        types.extend(
            (self
                .body
                .variables
                .iter()
                .filter(|v| slots.contains(&v.slot)))
            .map(|v| self.element_of(v.ty)),
        );
        for stub in &fragment.stubs {
            types.extend(
                stub.outputs
                    .iter()
                    .map(|output| self.output_type(stub, output.argument)),
            );
            types.push(self.result_type(stub));
        }
        types
            .into_iter()
            .for_each(|ty| self.scaffold.types.complete(ty));
        slots
    }

    pub fn sized(&self, ty: Option<TypeId>) -> Option<TypeId> {
        ty.filter(|_| self.scaffold.size_of(ty) > 0)
    }

    fn type_of(&self, object: &Object) -> Option<TypeId> {
        self.sized(
            self.scaffold
                .types_by_name
                .get(object.ty.as_ref()?)
                .copied(),
        )
    }

    /// What the name of a variable stands for: for an array, its first element.
    fn element_of(&self, ty: Option<TypeId>) -> Option<TypeId> {
        match *self.scaffold.program.types.kind(ty)? {
            TypeKind::Array { element, .. } => self.sized(element),
            _ => self.sized(ty),
        }
    }

    /// A new variable that points to elements of a type, and its declaration.
    pub fn pointer_to(
        &mut self,
        element: Option<TypeId>,
        wanted: &str,
        value: &str,
    ) -> (Place, String) {
        let name = self
            .names
            .fresh_within(&self.scaffold.types.ordinary, wanted);
        let declared = self.scaffold.types.spell(element, &format!("*{name}"));
        let place = Place {
            address: name,
            element,
            variable: None,
            is_array: false,
            zeros: 0,
        };
        (place, format!("{declared} = {value};"))
    }

    pub fn stores(&self, place: &Place, data: &Data) -> Vec<String> {
        self.scaffold
            .assignments(place, data, |pointer| self.pointer(pointer))
    }

    pub fn global_stores(&self, globals: &[GlobalData]) -> Vec<String> {
        let stores =
            |g: &GlobalData| self.stores(&self.scaffold.variables[&g.symbol].place, &g.data);
        globals.iter().flat_map(stores).collect()
    }
}
