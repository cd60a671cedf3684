//! Arithmetic on lanes of integers.

use lodestone_ir::BinaryOp::{AShr, Add, And, LShr, Mul, Or, Shl, Sub, Xor};
use lodestone_ir::Extension::{Sign, Zero};
use lodestone_ir::{BinaryOp, Extension, Predicate, Type};

use super::{Emitter, Lanes, Scalar, pad};

impl Emitter {
    pub(super) fn x86_integers(&mut self, name: &str, arguments: &[Lanes]) -> Option<Lanes> {
        let (operation, size) = name.split_once('.').unwrap_or((name, ""));
        let (a, rest) = arguments.split_first()?;
        let ty = a[0].ty;
        Some(match (operation, rest) {
            ("pavg", [b]) => {
                let sums = self.widened(Add, [(a, Zero), (b, Zero)]);
                self.high_parts(&sums, 1, 1, ty)
            }
            ("pmulh" | "pmulhu", [b]) => {
                let extension = if operation == "pmulh" { Sign } else { Zero };
                let products = self.widened(Mul, [(a, extension), (b, extension)]);
                self.high_parts(&products, 0, 16, ty)
            }
            ("pmul", [b]) if size == "hr.sw" => {
                let products = self.widened(Mul, [(a, Sign), (b, Sign)]);
                self.high_parts(&products, 1 << 14, 15, ty)
            }
            ("pmadd", [b]) => {
                let first = if size == "wd" { Sign } else { Zero };
                let products = self.widened(Mul, [(a, first), (b, Sign)]);
                let sum = |pair: &[Scalar]| match first {
                    Sign => self.fold(Add, pair),
                    Zero => self.saturating_signed(Add, &pair[0], &pair[1]),
                };
                products.chunks(2).map(sum).collect()
            }
            ("phadd" | "phsub", [b]) => {
                let op = if operation == "phadd" { Add } else { Sub };
                self.horizontal(a, b, |emit, x, y| match size {
                    "sw" => emit.saturating_signed(op, x, y),
                    _ => emit.binary(op, x, y),
                })
            }
            ("psad", [b]) => {
                let groups = a.chunks(8).zip(b.chunks(8));
                let sums = Vec::from_iter(groups.map(|(a, b)| self.distance(a, b)));
                self.widen(&sums, 64, Zero)
            }
            ("mpsadbw", [b, control]) => {
                let (control, mut sums) = (control[0].known()? as usize, Vec::new());
                for (half, (a, b)) in self.halves(a, b).into_iter().enumerate() {
                    let control = control >> (3 * half);
                    let (a, b) = (&a[control & 4..], &b[(control & 3) * 4..][..4]);
                    sums.extend(a.windows(4).take(8).map(|a| self.distance(a, b)));
                }
                sums
            }
            ("psign", [b]) => self.pairwise(a, b, |emit, value, sign| {
                let zero = Scalar::zero(ty);
                let negated = emit.binary(Sub, &zero, value);
                let [is_negative, is_zero] =
                    [Predicate::Slt, Predicate::Eq].map(|it| emit.compare(it, sign, &zero));
                let signed = emit.select(&is_negative, &negated, value);
                emit.select(&is_zero, &zero, &signed)
            }),
            ("packssdw" | "packsswb" | "packusdw" | "packuswb", [b]) => {
                let lanes = self
                    .halves(a, b)
                    .into_iter()
                    .flat_map(|(a, b)| a.iter().chain(b));
                lanes
                    .map(|it| self.narrow(it, operation.starts_with("packss")))
                    .collect()
            }
            ("phminposuw", []) => {
                // With its position in the low bits, the first of equal lanes is the least.
                let mut least = self.number(-1, Type::Int(32));
                for (position, lane) in a.iter().enumerate() {
                    let parts = [self.number(position, ty), lane.clone()];
                    let key = self.reinterpret(&parts, &[least.ty]).remove(0);
                    least = self.extreme(Predicate::Ult, &key, &least);
                }
                pad(
                    self.reinterpret(&[least], &[ty, ty])
                        .into_iter()
                        .rev()
                        .collect(),
                    8,
                )
            }
            ("ptestz" | "ptestc" | "ptestnzc", [b]) => vec![self.test(&operation[5..], a, b)],
            ("vtestz" | "vtestc" | "vtestnzc", [b]) => {
                let (a, b) = (self.signs(a), self.signs(b));
                vec![self.test(&operation[5..], &a, &b)]
            }
            ("pmovmskb" | "movmsk", []) => {
                let signs = self.signs(a);
                vec![self.bit_mask(&signs, 32)]
            }
            (_, [counts]) => self.shift_lanes(operation, a, counts)?,
            _ => return None,
        })
    }

    /// Computes at twice the width.
    fn widened(&mut self, op: BinaryOp, operands: [(&Lanes, Extension); 2]) -> Lanes {
        let [a, b] = operands
            .map(|(lanes, extension)| self.widen(lanes, 2 * self.width(lanes[0].ty), extension));
        self.pairwise(&a, &b, |emit, a, b| emit.binary(op, a, b))
    }

    fn high_parts(&mut self, lanes: &[Scalar], rounding: u32, dropped: u32, ty: Type) -> Lanes {
        let part = |lane| {
            let rounded = self.binary_with(Add, lane, rounding);
            let high = self.binary_with(LShr, &rounded, dropped);
            self.convert(&high, ty)
        };
        lanes.iter().map(part).collect()
    }

    fn saturating_signed(&mut self, op: BinaryOp, a: &Scalar, b: &Scalar) -> Scalar {
        let wide = self.widen(&[a.clone(), b.clone()], 2 * self.width(a.ty), Sign);
        let exact = self.fold(op, &wide);
        self.narrow(&exact, true)
    }

    /// The nearest number of half the width.
    fn narrow(&mut self, value: &Scalar, is_signed: bool) -> Scalar {
        let width = self.width(value.ty) / 2;
        let least = if is_signed { -1i64 << (width - 1) } else { 0 };
        let [least, most] = [least, least + (1 << width) - 1].map(|it| self.number(it, value.ty));
        let raised = self.extreme(Predicate::Sgt, value, &least);
        let clamped = self.extreme(Predicate::Slt, &raised, &most);
        self.convert(&clamped, Type::Int(width))
    }

    /// The sum of the bytes' absolute differences, in 16 bits.
    fn distance(&mut self, a: &[Scalar], b: &[Scalar]) -> Scalar {
        let differences = self.pairwise(a, b, |emit, a, b| {
            let [high, low] = [Predicate::Ugt, Predicate::Ult].map(|it| emit.extreme(it, a, b));
            emit.binary(Sub, &high, &low)
        });
        let differences = self.widen(&differences, 16, Zero);
        self.fold(Add, &differences)
    }

    /// The flag `z` says that `b` has none of `a`'s bits, `c` that it has no others, and `nzc` that neither holds.
    fn test(&mut self, flag: &str, a: &[Scalar], b: &[Scalar]) -> Scalar {
        let common = self.pairwise(a, b, |emit, a, b| emit.binary(And, a, b));
        let others = self.pairwise(&common, b, |emit, common, b| emit.binary(Xor, common, b));
        let flags = [common, others].map(|lanes| {
            let any = self.fold(Or, &lanes);
            self.compare_with(Predicate::Eq, &any, 0)
        });
        let holds = match flag {
            "z" => flags[0].clone(),
            "c" => flags[1].clone(),
            _ => {
                let either = self.fold(Or, &flags);
                self.binary_with(Xor, &either, 1)
            }
        };
        self.convert(&holds, Type::Int(32))
    }

    fn shift_lanes(
        &mut self,
        operation: &str,
        lanes: &[Scalar],
        counts: &[Scalar],
    ) -> Option<Lanes> {
        let (direction, form) = operation.split_at_checked(4)?;
        let op = match direction {
            "psll" => Shl,
            "psrl" => LShr,
            "psra" => AShr,
            _ => return None,
        };
        let counts = match form {
            "" => self.reinterpret(counts, &[Type::Int(64); 2])[..1].to_vec(),
            "i" | "v" => counts.to_vec(),
            _ => return None,
        };
        let (ty, width) = (lanes[0].ty, self.width(lanes[0].ty));
        // An unchecked shift by the whole width gives zero.
        let most = width - u32::from(op == AShr);
        let counts = Vec::from_iter(counts.iter().map(|count| match count.known() {
            Some(known) => self.number(known.min(most.into()), ty),
            None => {
                let count = self.extreme(Predicate::Ult, count, &self.number(most, count.ty));
                self.convert(&count, ty)
            }
        }));
        let shift = |(lane, count)| self.binary(op, lane, count);
        Some(lanes.iter().zip(counts.iter().cycle()).map(shift).collect())
    }
}
