//! Recordings: WAV and `.npy` by their first bytes, and otherwise CSV and SigMF.
#![no_main]

use lodestone_fuzz::file;
use lodestone_signal::recording::{ReadOptions, Recording};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let last = bytes.last().copied().unwrap_or(0);
    let options = ReadOptions {
        iq: last & 0x40 != 0,
        channel: (last & 0x80 != 0).then(|| "1".into()),
        ..ReadOptions::default()
    };
    file("capture.sigmf-data", &[1; 4800]);
    for name in ["capture.csv", "capture.sigmf-meta"] {
        let Ok(recording) = Recording::open(&file(name, bytes), &options) else {
            continue;
        };
        let mut values = 0;
        let streamed = recording.stream(|piece| {
            values += piece.len() as u64;
            Ok(())
        });
        let promised = recording.samples() << u32::from(recording.is_complex());
        assert!(streamed.is_err() || values == promised);
    }
});
