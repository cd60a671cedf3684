//! The stateless matcher, against every distance worked out in full.

use lodestone_signal::stateless::{Matcher, Method, Quantised};

fn distance(a: &[Quantised], b: &[Quantised]) -> i64 {
    let pairs = a.as_flattened().iter().zip(b.as_flattened());
    pairs
        .map(|(&a, &b)| (i64::from(a) - i64::from(b)).pow(2))
        .sum()
}

#[test]
fn both_methods_find_the_least_distance() {
    let mut random = fastrand::Rng::with_seed(1);
    for (length, window, count) in [
        (1, 1, 1),
        (70, 7, 33),
        (3000, 32, 40),
        (2500, 128, 9),
        (5000, 300, 5),
        (300, 300, 2),
    ] {
        let mut noise = |count| -> Vec<Quantised> {
            (0..count)
                .map(|_| [(); 2].map(|()| random.i16(-2047..=2047)))
                .collect()
        };
        let signal = noise(length);
        // The first and the last window of the signal are easy to lose.
        let windows = [
            &noise(window * count),
            &signal[..window],
            &signal[length - window..],
        ]
        .concat();
        for method in [Method::Direct, Method::Fourier] {
            let found = Matcher::new(&signal, window, method).nearest(&windows);
            assert_eq!(found.len(), count + 2);
            for (wanted, start) in windows.chunks(window).zip(found) {
                let least = signal
                    .windows(window)
                    .map(|other| distance(wanted, other))
                    .min()
                    .unwrap();
                assert_eq!(
                    distance(wanted, &signal[start..]),
                    least,
                    "{method:?}, {window}"
                );
            }
        }
    }
}
