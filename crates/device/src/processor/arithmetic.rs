//! The units that take a cycle for each step: the shifter, the multiplier and the divider.
//!
//! Each works as the circuit does, and tells `cycle` how many bits of its state a step changed.

/// By four places at a time, and then by one.
pub fn shift(
    mut value: u32,
    mut amount: u32,
    by: fn(u32, u32) -> u32,
    mut cycle: impl FnMut(u32),
) -> u32 {
    while amount > 0 {
        let step = if amount >= 4 { 4 } else { 1 };
        let shifted = by(value, step);
        cycle((value ^ shifted).count_ones() + (amount ^ (amount - step)).count_ones());
        (value, amount) = (shifted, amount - step);
    }
    value
}

/// By shifting and adding: 32 steps give the product's low half, and 64 all of it.
pub fn multiply(mut left: u64, mut right: u64, steps: u32, mut cycle: impl FnMut(u32)) -> u64 {
    let mut product = 0u64;
    for _ in 0..steps {
        let sum = product.wrapping_add(right * (left & 1));
        let toggles = [product ^ sum, left ^ left >> 1, right ^ right << 1].map(u64::count_ones);
        cycle(toggles.iter().sum());
        (product, left, right) = (sum, left >> 1, right << 1);
    }
    product
}

/// By shifting and subtracting, in 32 steps. Gives the quotient and the remainder.
pub fn divide(mut remainder: u32, divisor: u32, mut cycle: impl FnMut(u32)) -> (u32, u32) {
    let mut quotient = 0;
    for place in (0..32).rev() {
        let shifted = u64::from(divisor) << place;
        let fits = shifted <= u64::from(remainder);
        let rest = if fits {
            remainder - shifted as u32
        } else {
            remainder
        };
        cycle(
            (remainder ^ rest).count_ones()
                + (shifted ^ shifted >> 1).count_ones()
                + u32::from(fits),
        );
        quotient |= u32::from(fits) << place;
        remainder = rest;
    }
    (quotient, remainder)
}
