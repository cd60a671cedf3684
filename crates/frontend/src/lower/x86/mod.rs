//! Expands the intrinsics of x86, from SSE to AVX2, into operations on their lanes and without a branch.
//!
//! Clang turns the simpler ones into plain vector code, so only those that LLVM keeps are here.

mod floats;
mod integers;
mod scalars;
mod shuffles;
mod strings;

use lodestone_ir::{BinaryOp, Extension, Predicate, Type};

use super::emit::{Emitter, Scalar};
use super::function::FunctionLowerer;
use super::masked::Masked;
use super::{Lowering, unsupported};
use crate::llvm::Value;

type Lanes = Vec<Scalar>;

const SETS: [&str; 8] = [
    "sse.", "sse2.", "sse3.", "ssse3.", "sse41.", "sse42.", "avx.", "avx2.",
];

impl FunctionLowerer<'_> {
    /// `full_name` is what follows `llvm.x86.`.
    pub fn x86_intrinsic(&mut self, full_name: &str, call: Value) -> Lowering<Lanes> {
        let unknown = || unsupported(format!("the intrinsic `llvm.x86.{full_name}`"));
        // Without the suffix these are for MMX's registers.
        if full_name.starts_with("ssse3.") && !full_name.ends_with(".128") {
            return unknown();
        }
        let name = SETS
            .iter()
            .find_map(|set| full_name.strip_prefix(set))
            .unwrap_or(full_name);
        let name = name.trim_end_matches(".128").trim_end_matches(".256");
        let arguments = call
            .arguments()
            .map(|it| self.scalars(it))
            .collect::<Lowering<Vec<_>>>()?;
        let results = self.module.scalar_types(call.ty())?;
        let emit = &mut self.emit;
        let lanes = match name {
            "sfence" | "lfence" | "mfence" | "pause" | "clflush" | "vzeroall" | "vzeroupper" => {
                Some(Vec::new())
            }
            "ldmxcsr" | "stmxcsr" | "xgetbv" => {
                Some(self.call_runtime(&format!("__lodestone_{name}"), &arguments[0], &results))
            }
            _ => (emit.x86_access(name, &arguments, &results))
                .or_else(|| emit.x86_shuffle(name, &arguments))
                .or_else(|| emit.x86_integers(name, &arguments))
                .or_else(|| emit.x86_floats(name, &arguments, &results))
                .or_else(|| emit.x86_strings(name, &arguments))
                .or_else(|| emit.x86_scalar(name, &arguments)),
        };
        lanes.map_or_else(unknown, Ok)
    }
}

impl Emitter {
    fn x86_access(&mut self, name: &str, arguments: &[Lanes], results: &[Type]) -> Option<Lanes> {
        let zeros = Vec::from_iter(results.iter().map(|&ty| Scalar::zero(ty)));
        let mut masked = |addresses: fn(&mut Self, &[Lanes]) -> Lanes, mask: &Lanes| Masked {
            addresses: addresses(self, arguments),
            mask: self.signs(mask),
        };
        Some(match (name.split('.').next()?, arguments) {
            ("ldu", [address]) => {
                let addresses = self.consecutive(&address[0], &zeros);
                addresses
                    .iter()
                    .map(|it| self.load(it, results[0]))
                    .collect()
            }
            ("maskload", [_, mask]) => {
                masked(|emit, it| emit.consecutive(&it[0][0], &it[1]), mask).load(self, &zeros)
            }
            ("maskstore", [_, mask, values]) => {
                masked(|emit, it| emit.consecutive(&it[0][0], &it[1]), mask).store(self, values)
            }
            ("maskmov", [values, mask, _]) => {
                masked(|emit, it| emit.consecutive(&it[2][0], &it[1]), mask).store(self, values)
            }
            ("gather", [others, base, indices, mask, scale]) => {
                let scale = scale[0].known()? as i64;
                let addresses = indices
                    .iter()
                    .map(|it| self.index(&base[0], it, scale))
                    .collect();
                let mask = self.signs(mask);
                pad(Masked { addresses, mask }.load(self, others), results.len())
            }
            _ => return None,
        })
    }

    /// The top bit of each lane.
    fn signs(&mut self, lanes: &[Scalar]) -> Lanes {
        let sign = |lane| {
            let bits = self.as_integer(lane);
            self.compare_with(Predicate::Slt, &bits, 0)
        };
        lanes.iter().map(sign).collect()
    }

    /// A number that has these truth values as its low bits.
    fn bit_mask(&mut self, bits: &[Scalar], width: u32) -> Scalar {
        let joined = self.reinterpret(bits, &[Type::Int(bits.len() as u32)]);
        self.convert(&joined[0], Type::Int(width))
    }

    fn fold(&mut self, op: BinaryOp, lanes: &[Scalar]) -> Scalar {
        (lanes[1..].iter()).fold(lanes[0].clone(), |total, lane| {
            self.binary(op, &total, lane)
        })
    }

    fn widen(&mut self, lanes: &[Scalar], width: u32, extension: Extension) -> Lanes {
        lanes
            .iter()
            .map(|it| self.resize(it, Type::Int(width), extension))
            .collect()
    }

    /// Most instructions on 256 bits treat each half by itself. This gives the halves of two operands in pairs.
    fn halves<'a>(&self, a: &'a [Scalar], b: &'a [Scalar]) -> Vec<(&'a [Scalar], &'a [Scalar])> {
        let lanes = (128 / self.width(a[0].ty)) as usize;
        a.chunks(lanes).zip(b.chunks(lanes)).collect()
    }

    /// Combines neighbours: in each half first those of `a`, then those of `b`.
    fn horizontal(
        &mut self,
        a: &[Scalar],
        b: &[Scalar],
        combine: impl Fn(&mut Self, &Scalar, &Scalar) -> Scalar,
    ) -> Lanes {
        let pairs = self
            .halves(a, b)
            .into_iter()
            .flat_map(|(a, b)| a.chunks(2).chain(b.chunks(2)));
        pairs
            .map(|pair| combine(self, &pair[0], &pair[1]))
            .collect()
    }

    fn pairwise(
        &mut self,
        a: &[Scalar],
        b: &[Scalar],
        combine: impl Fn(&mut Self, &Scalar, &Scalar) -> Scalar,
    ) -> Lanes {
        a.iter().zip(b).map(|(a, b)| combine(self, a, b)).collect()
    }
}

/// Adds lanes of zero.
fn pad(mut lanes: Lanes, length: usize) -> Lanes {
    lanes.resize(length, Scalar::zero(lanes[0].ty));
    lanes
}
