//! Lowers vector accesses that leave out some lanes. A lane that is left out goes to a slot of our own, so there is no branch.

use lodestone_ir::Operation;

use super::emit::{Emitter, Scalar};
use super::function::FunctionLowerer;
use super::{Lowering, unsupported};
use crate::llvm::Value;

pub struct Masked {
    pub addresses: Vec<Scalar>,
    pub mask: Vec<Scalar>,
}

impl Masked {
    /// A lane that is left out gives its value in `others`.
    pub fn load(&self, emit: &mut Emitter, others: &[Scalar]) -> Vec<Scalar> {
        emit.with_slot(|emit, slot| {
            let lanes = self.addresses.iter().zip(&self.mask).zip(others);
            let load = |((address, is_wanted), other): (_, &Scalar)| {
                emit.store(slot, other);
                let address = emit.select(is_wanted, address, slot);
                emit.load(&address, other.ty)
            };
            lanes.map(load).collect()
        })
    }

    pub fn store(&self, emit: &mut Emitter, values: &[Scalar]) -> Vec<Scalar> {
        emit.with_slot(|emit, slot| {
            for ((address, is_wanted), value) in self.addresses.iter().zip(&self.mask).zip(values) {
                let address = emit.select(is_wanted, address, slot);
                emit.store(&address, value);
            }
            Vec::new()
        })
    }
}

impl FunctionLowerer<'_> {
    /// `llvm.masked.OPERATION`. Older versions of LLVM have an alignment before the mask.
    pub fn masked(&mut self, operation: &str, call: Value) -> Lowering<Vec<Scalar>> {
        let arguments = call
            .arguments()
            .map(|it| self.scalars(it))
            .collect::<Lowering<Vec<_>>>()?;
        let (pointers, mask, values) = match (operation, &arguments[..]) {
            ("load" | "gather", [pointers, .., mask, values])
            | ("store" | "scatter", [values, pointers, .., mask]) => {
                (pointers, mask.clone(), values)
            }
            _ => return unsupported(format!("the intrinsic `llvm.masked.{operation}`")),
        };
        let addresses = match &pointers[..] {
            [first] => self.emit.consecutive(first, values),
            all => all.to_vec(),
        };
        let access = Masked { addresses, mask };
        Ok(match operation {
            "load" | "gather" => access.load(&mut self.emit, values),
            _ => access.store(&mut self.emit, values),
        })
    }
}

impl Emitter {
    /// Where lanes like these lie in memory.
    pub fn consecutive(&mut self, first: &Scalar, lanes: &[Scalar]) -> Vec<Scalar> {
        let size = i64::from(self.width(lanes[0].ty) / 8);
        (0..lanes.len() as i64)
            .map(|lane| self.offset(first, lane * size))
            .collect()
    }

    fn with_slot<R>(&mut self, work: impl FnOnce(&mut Self, &Scalar) -> R) -> R {
        let (mark, slot) = self.open_slot();
        let result = work(self, &slot);
        self.push(Operation::StackRestore { mark });
        result
    }
}
