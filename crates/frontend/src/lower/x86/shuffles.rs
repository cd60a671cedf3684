//! Moves between lanes that the data chooses.

use lodestone_ir::{BinaryOp, Predicate};

use super::{Emitter, Lanes, Scalar};

impl Emitter {
    pub(super) fn x86_shuffle(&mut self, name: &str, arguments: &[Lanes]) -> Option<Lanes> {
        Some(match (name, arguments) {
            ("pblendvb" | "blendvps" | "blendvpd" | "blendv.ps" | "blendv.pd", [a, b, mask]) => {
                let lanes = self.signs(mask).into_iter().zip(a).zip(b);
                lanes
                    .map(|((is_set, a), b)| self.select(&is_set, b, a))
                    .collect()
            }
            ("pshuf.b", [table, indices]) => {
                let picked = self.pick_in_halves(table, indices, 0);
                let lanes = self.signs(indices).into_iter().zip(picked);
                lanes
                    .map(|(is_cleared, it)| self.select(&is_cleared, &Scalar::zero(it.ty), &it))
                    .collect()
            }
            ("vpermilvar.ps", [table, indices]) => self.pick_in_halves(table, indices, 0),
            ("vpermilvar.pd", [table, indices]) => self.pick_in_halves(table, indices, 1),
            ("permd" | "permps", [table, indices]) => {
                indices.iter().map(|it| self.pick(table, it, 0)).collect()
            }
            ("insertps", [a, b, control]) => {
                let (control, mut lanes) = (control[0].known()? as usize, a.clone());
                lanes[control >> 4 & 3] = b[control >> 6].clone();
                for cleared in (0..4).filter(|lane| control >> lane & 1 == 1) {
                    lanes[cleared] = Scalar::zero(a[0].ty);
                }
                lanes
            }
            _ => return None,
        })
    }

    fn pick_in_halves(&mut self, table: &[Scalar], indices: &[Scalar], lowest_bit: u32) -> Lanes {
        let lanes = self.halves(table, indices).into_iter();
        let lanes =
            lanes.flat_map(|(table, indices)| indices.iter().map(move |index| (table, index)));
        lanes
            .map(|(table, index)| self.pick(table, index, lowest_bit))
            .collect()
    }

    /// The lane whose number is in the index, from `lowest_bit` up.
    fn pick(&mut self, table: &[Scalar], index: &Scalar, lowest_bit: u32) -> Scalar {
        if let Some(known) = index.known() {
            return table[(known >> lowest_bit) as usize % table.len()].clone();
        }
        let mut lanes = table.to_vec();
        for bit in (lowest_bit..).take(table.len().ilog2() as usize) {
            let masked = self.binary_with(BinaryOp::And, index, 1 << bit);
            let is_set = self.compare_with(Predicate::Ne, &masked, 0);
            lanes = lanes
                .chunks(2)
                .map(|it| self.select(&is_set, &it[1], &it[0]))
                .collect();
        }
        lanes.remove(0)
    }
}
