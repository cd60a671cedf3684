//! Fourier-Motzkin elimination, which gives up rather than grow.

use super::form::{Form, Range};

/// Further rows are dropped, which only weakens the system.
const MOST_ROWS: usize = 96;

/// Rows that the unknowns' ranges do not imply, each with different factors.
struct Rows<'a> {
    rows: Vec<Form>,
    ranges: &'a [Range],
    is_refuted: bool,
    work: &'a mut u64,
}

impl Rows<'_> {
    fn add(&mut self, row: Form) {
        *self.work += 3 + self.rows.len() as u64 / 8;
        let row = row.tightened();
        let (least, most) = row.range(self.ranges);
        self.is_refuted |= least > 0;
        if most <= 0 {
            return;
        }
        match self
            .rows
            .iter()
            .position(|other| other.factors == row.factors)
        {
            Some(at) => self.rows[at].constant = self.rows[at].constant.max(row.constant),
            None if self.rows.len() < MOST_ROWS => self.rows.push(row),
            None => {}
        }
    }

    /// The unknown whose elimination makes the fewest rows.
    fn cheapest(&self) -> Option<usize> {
        let cost = |unknown: usize| {
            let count = |sign| {
                self.rows
                    .iter()
                    .filter(|row| row.factors[unknown].signum() == sign)
                    .count()
            };
            Some((count(1) + 1) * (count(-1) + 1)).filter(|&cost| cost > 1)
        };
        let costs = (0..self.ranges.len()).filter_map(|unknown| Some((cost(unknown)?, unknown)));
        costs.min().map(|(_, unknown)| unknown)
    }

    fn eliminate(&mut self, unknown: usize) {
        let (low, high) = self.ranges[unknown];
        let mut uppers = vec![Form::unknown(unknown).shifted(-high)];
        let mut lowers = vec![Form::unknown(unknown).negated().shifted(low)];
        for row in self.rows.extract_if(.., |row| row.factors[unknown] != 0) {
            (if row.factors[unknown] > 0 {
                &mut uppers
            } else {
                &mut lowers
            })
            .push(row);
        }
        for (upper, lower) in uppers
            .iter()
            .flat_map(|upper| lowers.iter().map(move |lower| (upper, lower)))
        {
            if self.is_refuted || self.rows.len() == MOST_ROWS {
                return;
            }
            if let Some(row) =
                upper.combined(-lower.factors[unknown], lower, upper.factors[unknown])
            {
                self.add(row);
            }
        }
    }
}

/// Whether no integers in the ranges satisfy both sets of rows. Only the rows that bear on `goal` are used.
pub(super) fn is_infeasible(
    goal: &[Form],
    others: &[Form],
    ranges: &[Range],
    work: &mut u64,
) -> bool {
    let mut system = Rows {
        rows: Vec::new(),
        ranges,
        is_refuted: false,
        work,
    };
    let mut reached = 0;
    for &row in goal {
        reached |= row.unknowns();
        system.add(row);
    }
    let mut waiting = Vec::from_iter(others.iter().map(|row| (row.unknowns(), row)));
    while let Some(at) = waiting
        .iter()
        .position(|(unknowns, _)| unknowns & reached != 0)
    {
        let (unknowns, &row) = waiting.remove(at);
        reached |= unknowns;
        system.add(row);
    }
    while let Some(unknown) = system.cheapest().filter(|_| !system.is_refuted) {
        system.eliminate(unknown);
    }
    system.is_refuted
}
