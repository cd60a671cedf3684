//! The channel has the noise, the timing and the randomness that it claims.

use lodestone_device::Channel;

fn activity() -> Vec<u16> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..50_000).map(|_| random.u16(20..100)).collect()
}

fn power_of_difference(a: &[f32], b: &[f32]) -> f64 {
    a.iter()
        .zip(b)
        .map(|(a, b)| f64::from(a - b).powi(2))
        .sum::<f64>()
        / a.len() as f64
}

#[test]
fn the_default_is_no_cleaner_than_a_real_receiver() {
    let channel = Channel::default();
    assert!(channel.snr_db <= 20.0 && channel.samples_per_cycle < 2.0);
}

#[test]
fn the_noise_is_as_far_below_the_signal_as_was_asked() {
    let record = |activity: &[u16], snr_db| {
        Channel {
            snr_db,
            gain_drift: 0.0,
            ..Channel::default()
        }
        .record(activity, 7)
        .samples
    };
    let clean = record(&activity(), 200.0);
    let steady = record(&vec![60; activity().len()], 200.0);
    for snr_db in [-10.0, 5.0, 20.0] {
        let ratio = power_of_difference(&clean, &steady)
            / power_of_difference(&clean, &record(&activity(), snr_db));
        assert!(
            (10.0 * ratio.log10() - snr_db).abs() < 0.2,
            "{ratio} at {snr_db} dB"
        );
    }
}

#[test]
fn a_cycle_is_where_the_recording_says() {
    let mut activity = vec![0; 30_000];
    activity[23_456] = 5000;
    for seed in 0..20 {
        let recording = Channel::default().record(&activity, seed);
        let peak = (0..recording.samples.len())
            .max_by(|&a, &b| recording.samples[a].total_cmp(&recording.samples[b]));
        assert!((peak.unwrap() as f64 - recording.sample_of(23_456)).abs() < 0.6);
    }
}

#[test]
fn the_seed_decides_everything() {
    let [first, again, other] = [1, 1, 2].map(|seed| Channel::default().record(&activity(), seed));
    assert_eq!(first.samples, again.samples);
    let span = |recording: &lodestone_device::Recording| {
        recording.sample_of(40_000) - recording.sample_of(0)
    };
    assert!(first.sample_of(0) != other.sample_of(0) && span(&first) != span(&other));
}
