//! Ridge regression, by its normal equations.

#[derive(Clone)]
pub(super) struct Regression {
    size: usize,
    /// The lower triangle of XᵀX, in rows of `size`.
    gram: Vec<f64>,
    moments: Vec<f64>,
}

impl Regression {
    pub fn new(size: usize) -> Self {
        Regression {
            size,
            gram: vec![0.0; size * size],
            moments: vec![0.0; size],
        }
    }

    pub fn add(&mut self, features: &[f32], target: f64, weight: f64) {
        for (row, &feature) in features
            .iter()
            .enumerate()
            .filter(|(_, feature)| **feature != 0.0)
        {
            let weighted = weight * f64::from(feature);
            self.moments[row] += weighted * target;
            for (cell, &other) in self.gram[row * self.size..]
                .iter_mut()
                .zip(&features[..=row])
            {
                *cell += weighted * f64::from(other);
            }
        }
    }

    /// For features of which few are not zero. They are given with their positions, in order.
    pub fn add_sparse(&mut self, features: &[(usize, f32)], target: f64, weight: f64) {
        for (at, &(row, feature)) in features.iter().enumerate() {
            let weighted = weight * f64::from(feature);
            self.moments[row] += weighted * target;
            for &(column, other) in &features[..=at] {
                self.gram[row * self.size + column] += weighted * f64::from(other);
            }
        }
    }

    /// The regression of one feature on those before it.
    pub fn of_feature(&self, feature: usize) -> Regression {
        let row = |row: usize| &self.gram[row * self.size..][..feature];
        Regression {
            size: feature,
            gram: (0..feature).flat_map(row).copied().collect(),
            moments: row(feature).to_vec(),
        }
    }

    /// `ridge` is positive, which makes the Cholesky factorisation safe.
    pub fn solve(&self, ridge: f64) -> Vec<f64> {
        let size = self.size;
        let (mut lower, mut weights) = (self.gram.clone(), self.moments.clone());
        for row in 0..size {
            for column in 0..=row {
                let known = (0..column).map(|k| lower[row * size + k] * lower[column * size + k]);
                let rest = lower[row * size + column] - known.sum::<f64>();
                lower[row * size + column] = match row == column {
                    true => (rest.max(0.0) + ridge).sqrt(),
                    false => rest / lower[column * size + column],
                };
            }
            let known: f64 = (0..row).map(|k| lower[row * size + k] * weights[k]).sum();
            weights[row] = (weights[row] - known) / lower[row * size + row];
        }
        for row in (0..size).rev() {
            let known: f64 = (row + 1..size)
                .map(|k| lower[k * size + row] * weights[k])
                .sum();
            weights[row] = (weights[row] - known) / lower[row * size + row];
        }
        weights
    }
}

pub(super) fn apply(weights: &[f64], features: &[f32]) -> f64 {
    (weights.iter().zip(features))
        .map(|(weight, &feature)| weight * f64::from(feature))
        .sum()
}
