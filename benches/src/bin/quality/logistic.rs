//! Weighted logistic regression with a ridge penalty, by Newton's method.

const ITERATION_COUNT: usize = 15;

pub struct Sample {
    pub inputs: Vec<f64>,
    pub label: bool,
    pub weight: f64,
}

pub fn compute_dot_product(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

/// Returns the weights that minimize the loss, where weight `i` adds `penalties[i] / 2` times its square.
pub fn fit_weights(samples: &[Sample], penalties: &[f64]) -> Vec<f64> {
    let size = penalties.len();
    let mut weights = vec![0.0; size];
    for _ in 0..ITERATION_COUNT {
        // The Hessian, with the gradient as its last column.
        let mut system = vec![vec![0.0; size + 1]; size];
        for (index, row) in system.iter_mut().enumerate() {
            (row[index], row[size]) = (penalties[index], penalties[index] * weights[index]);
        }
        for Sample { inputs, label, weight } in samples {
            let probability = 1.0 / (1.0 + (-compute_dot_product(inputs, &weights)).exp());
            for (row, input) in system.iter_mut().zip(inputs).filter(|(_, input)| **input != 0.0) {
                let curvature = weight * probability * (1.0 - probability) * input;
                row.iter_mut().zip(inputs).for_each(|(cell, other)| *cell += curvature * other);
                row[size] += weight * (probability - f64::from(*label)) * input;
            }
        }
        weights.iter_mut().zip(solve_linear_system(system)).for_each(|(weight, step)| *weight -= step);
    }
    weights
}

/// Gauss-Jordan elimination. A positive definite system needs no pivoting.
fn solve_linear_system(mut system: Vec<Vec<f64>>) -> Vec<f64> {
    for index in 0..system.len() {
        let pivot: Vec<f64> = system[index].iter().map(|cell| cell / system[index][index]).collect();
        for row in &mut system {
            let factor = row[index];
            row.iter_mut().zip(&pivot).for_each(|(cell, pivot)| *cell -= factor * pivot);
        }
        system[index] = pivot;
    }
    system.iter().map(|row| row[system.len()]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recovers_the_log_odds_of_each_group() {
        let groups = [(0.0, true, 1.0), (0.0, false, 4.0), (1.0, true, 3.0), (1.0, false, 1.0)];
        let samples = groups.map(|(input, label, weight)| Sample { inputs: vec![1.0, input], label, weight });
        let weights = fit_weights(&samples, &[1e-9; 2]);
        assert!(
            (weights[0] - 0.25f64.ln()).abs() < 1e-6 && (weights[1] - 12f64.ln()).abs() < 1e-6,
            "{weights:?}"
        );
    }
}
