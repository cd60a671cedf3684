//! Checks that a case and the markers refer only to what they hold, so that readers can index freely.
//!
//! Whether their symbols and slots exist in `program.bc` is for whoever loads that.

use crate::{Case, Contents, Data, Fragment, Markers, Pointer, Referent, Scalar, Start, Word};

type Verdict = Result<(), String>;

/// No fragment gets a bigger object, and a replay must be able to allocate it.
const LARGEST_OBJECT: u64 = 1 << 30;

impl Markers {
    pub(crate) fn check(&self) -> Verdict {
        for (number, path) in self.paths.iter().enumerate() {
            if path.function as usize >= self.functions.len() {
                return Err(format!(
                    "path {number} lies in a function that is not listed"
                ));
            }
            if path.points.len() < 2 {
                return Err(format!("path {number} lacks its first or last marker"));
            }
        }
        Ok(())
    }
}

impl Case {
    pub(crate) fn check(&self, markers: &Markers, pointer_size: u64) -> Verdict {
        let count = markers.paths.len();
        if let Some(path) = self.markers.iter().find(|&&path| path as usize >= count) {
            return Err(format!(
                "it takes marker path {path}, but the folder has {count}"
            ));
        }
        let Start::Fragment(fragment) = &self.start else {
            return Ok(());
        };
        let function = &fragment.function;
        if !markers.functions.iter().any(|f| f.symbol == *function) {
            return Err(format!("the program has no function `{function}`"));
        }
        Checker {
            fragment,
            pointer_size,
        }
        .all()
    }
}

struct Checker<'a> {
    fragment: &'a Fragment,
    pointer_size: u64,
}

impl Checker<'_> {
    fn all(&self) -> Verdict {
        let fragment = self.fragment;
        if fragment.block == 0 && !fragment.locals.is_empty() {
            return Err("it gives local variables, but starts at the function's entry".into());
        }
        for object in &fragment.objects {
            if object.size > LARGEST_OBJECT {
                return Err(format!("the object `{}` is too big", object.name));
            }
            self.data(&object.data, object.size, &object.name)?;
        }
        for local in &fragment.locals {
            self.data(&local.data, LARGEST_OBJECT, &local.name)?;
        }
        let stubs = || fragment.stubs.iter();
        for global in fragment.all_globals() {
            self.data(&global.data, LARGEST_OBJECT, &global.symbol)?;
        }
        for stub in stubs() {
            (stub.outputs.iter())
                .try_for_each(|output| self.data(&output.data, LARGEST_OBJECT, &stub.callee))?;
        }
        (fragment.arguments.iter())
            .chain(stubs().flat_map(|stub| &stub.results))
            .try_for_each(|word| self.word(word))
    }

    fn word(&self, word: &Word) -> Verdict {
        match word {
            Word::Pointer(pointer) => self.pointer(pointer),
            Word::Bytes(Scalar::Integer(bits) | Scalar::Float(bits), bytes) => {
                let length = bytes.len();
                match *bits > 0 && length == bits.div_ceil(8) as usize {
                    true => Ok(()),
                    false => Err(format!("a value of {bits} bits has {length} bytes")),
                }
            }
        }
    }

    fn data(&self, data: &Data, size: u64, name: &str) -> Verdict {
        let mut end = 0;
        for piece in data {
            if piece.offset < end {
                return Err(format!("the data of `{name}` overlap or are out of order"));
            }
            end = piece.offset.saturating_add(match &piece.contents {
                Contents::Bytes(bytes) => bytes.len() as u64,
                Contents::Pointer(pointer) => self.pointer(pointer).map(|()| self.pointer_size)?,
            });
            if end > size {
                return Err(format!("the data of `{name}` go beyond its end"));
            }
        }
        Ok(())
    }

    fn pointer(&self, pointer: &Pointer) -> Verdict {
        let count = self.fragment.objects.len();
        match pointer.to {
            Referent::Object(object) if object as usize >= count => {
                Err(format!("it points to object {object}, but has {count}"))
            }
            Referent::Local(_) if self.fragment.block == 0 => {
                Err("it points to a local variable, but starts at the function's entry".into())
            }
            _ => Ok(()),
        }
    }
}
