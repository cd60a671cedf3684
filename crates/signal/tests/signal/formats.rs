//! Binary recordings, written byte by byte as their specifications say.

use lodestone_signal::recording::{Annotation, ReadOptions, Recording};
use lodestone_signal::sigmf::{self, Description, Samples};

use crate::{Folder, assert_refused, channel, samples};

fn meta(datatype: &str, more: &str) -> String {
    format!(r#"{{"global": {{"core:datatype": "{datatype}", "core:sample_rate": 1000 {more}}}}}"#)
}

pub fn npy(kind: &str, order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{kind}', 'fortran_order': {order}, 'shape': {shape}, }}\n");
    [
        b"\x93NUMPY\x01\x00",
        &(header.len() as u16).to_le_bytes()[..],
        header.as_bytes(),
        data,
    ]
    .concat()
}

fn wav(encoding: u8, channels: u8, bytes: u8, data: &[u8]) -> Vec<u8> {
    let format = [
        encoding,
        0,
        channels,
        0,
        0x40,
        0x1f,
        0,
        0,
        0,
        0,
        0,
        0,
        channels * bytes,
        0,
        8 * bytes,
        0,
    ];
    let size = (data.len() as u32).to_le_bytes();
    [
        &b"RIFF\0\0\0\0WAVEfmt \x10\0\0\0"[..],
        &format,
        b"LIST\x01\0\0\0x\0data",
        &size,
        data,
    ]
    .concat()
}

#[test]
fn every_kind_of_sigmf_datatype_gives_its_values() {
    let folder = Folder::new();
    let cases: [(&str, &[u8], &[f32]); 8] = [
        ("ri8", &[0xff, 5], &[-1.0, 5.0]),
        ("ri16_le", &[0xfe, 0xff], &[-2.0]),
        ("ri16_be", &[1, 0], &[256.0]),
        ("ru32_be", &[0, 1, 0, 0], &[65536.0]),
        ("rf32_be", &1.5f32.to_be_bytes(), &[1.5]),
        ("rf64_le", &(-0.25f64).to_le_bytes(), &[-0.25]),
        ("cu8", &[0, 255], &[-127.5, 127.5]),
        ("ci16_le", &[3, 0, 0xfc, 0xff], &[3.0, -4.0]),
    ];
    for (datatype, bytes, values) in cases {
        folder.write("a.sigmf-data", bytes);
        let recording = folder
            .open("a.sigmf-meta", meta(datatype, ""), &ReadOptions::default())
            .unwrap();
        assert_eq!(samples(&recording).unwrap(), values, "{datatype}");
    }
}

#[test]
fn what_is_written_is_read_back() {
    let folder = Folder::new();
    let name = folder.0.path().join("take.2");
    let description = Description {
        sample_rate: 8.0,
        clock_rate: Some(4.0),
        ..Description::default()
    };
    sigmf::write(
        &name,
        Samples::Complex(&[[1.0, 2.0], [3.0, 4.0]]),
        &description,
    )
    .unwrap();
    let recording = Recording::open(&name, &ReadOptions::default()).unwrap();
    assert_eq!(
        (recording.sample_rate, recording.clock_rate),
        (Some(8.0), Some(4.0))
    );
    assert_eq!(samples(&recording).unwrap(), [1.0, 2.0, 3.0, 4.0]);

    folder.write("take.2.sigmf-data", [0; 8]);
    assert_refused(
        Recording::open(&name, &ReadOptions::default()),
        "describes 2 samples, and it holds 1",
    );
}

#[test]
fn an_annotation_without_a_count_lasts_until_the_next() {
    let folder = Folder::new();
    folder.write("a.sigmf-data", [0; 10]);
    let meta = r#"{"global": {"core:datatype": "ri8"}, "annotations": [
        {"core:sample_start": 6, "core:label": "b"}, {"core:sample_start": 2, "core:label": "a"},
        {"core:sample_start": 3, "core:comment": "no label"}]}"#;
    let recording = folder
        .open("a.sigmf-meta", meta, &ReadOptions::default())
        .unwrap();
    let expected = [(2, 6, "a"), (6, 10, "b")].map(|(start, end, label)| Annotation {
        start,
        end,
        label: label.into(),
    });
    assert_eq!(recording.annotations, expected);
    assert_refused(recording.rate(), "has no sample rate");
}

#[test]
fn the_second_channel_is_found_in_every_layout() {
    let folder = Folder::new();
    let (interleaved, planar) = ([1, 4, 2, 5, 3, 6], [1, 2, 3, 4, 5, 6]);
    folder.write("a.sigmf-data", interleaved);
    let files = [
        (
            "a.sigmf-meta",
            meta("ri8", r#", "core:num_channels": 2"#).into_bytes(),
        ),
        ("a.npy", npy("|i1", "False", "(3, 2)", &interleaved)),
        ("a.npy", npy("|i1", "True", "(3, 2)", &planar)),
        ("a.npy", npy("|u1", "False", "(2, 3)", &planar)),
        ("a.npy", npy("|u1", "True", "(2, 3)", &interleaved)),
        ("a.wav", wav(1, 2, 1, &interleaved)),
        (
            "a.wav",
            wav(1, 2, 3, &interleaved.map(|value| [value, 0, 0]).concat()),
        ),
        (
            "a.wav",
            wav(
                3,
                2,
                8,
                &interleaved
                    .map(|value| f64::from(value).to_le_bytes())
                    .concat(),
            ),
        ),
    ];
    for (name, contents) in files {
        assert_eq!(
            samples(&folder.open(name, &contents, &channel("1")).unwrap()).unwrap(),
            [4.0, 5.0, 6.0]
        );
        assert_refused(
            folder.open(name, &contents, &channel("2")),
            "has no channel 2",
        );
    }
}

#[test]
fn iq_comes_from_an_extension_or_a_pair_of_channels() {
    let folder = Folder::new();
    let iq = ReadOptions {
        iq: true,
        ..ReadOptions::default()
    };
    let hackrf = folder
        .open("a.cs8", [3, 0xfc], &ReadOptions::default())
        .unwrap();
    let stereo = folder
        .open("a.wav", wav(1, 2, 2, &[3, 0, 0xfc, 0xff]), &iq)
        .unwrap();
    assert_eq!(stereo.sample_rate, Some(8000.0));
    for recording in [hackrf, stereo] {
        assert!(recording.is_complex());
        assert_eq!(samples(&recording).unwrap(), [3.0, -4.0]);
    }
}

#[test]
fn a_file_that_is_cut_anywhere_says_so() {
    let folder = Folder::new();
    for (name, whole) in [
        ("a.wav", wav(1, 1, 2, &[7; 8])),
        ("a.npy", npy("<i2", "False", "(4,)", &[7; 8])),
    ] {
        assert_refused(folder.open(name, [], &ReadOptions::default()), "is empty");
        for length in 1..whole.len() {
            assert_refused(
                folder.open(name, &whole[..length], &ReadOptions::default()),
                "is cut off",
            );
        }
    }
    assert_refused(
        folder.open("a.cf32", [0; 12], &ReadOptions::default()),
        "is cut off",
    );
}

#[test]
fn other_troubles_are_named() {
    let (folder, usual) = (Folder::new(), ReadOptions::default());
    assert_refused(
        folder.open("a.npy", npy("|O", "False", "(1,)", b"\x80"), &usual),
        "pickled",
    );
    assert_refused(folder.open("a.bin", [1, 2], &usual), "--datatype");
    let values = [1.0, f32::NAN].map(f32::to_le_bytes).concat();
    assert_refused(
        samples(&folder.open("a.f32", values, &usual).unwrap()),
        "NaN at sample 1",
    );
    let other_rate = ReadOptions {
        sample_rate: Some(44100.0),
        ..usual
    };
    assert_refused(
        folder.open("a.wav", wav(1, 1, 1, &[0]), &other_rate),
        "8000 Hz, but --sample-rate says 44100",
    );
}

#[test]
fn an_open_annotation_ends_with_its_capture_and_a_required_extension_is_named() {
    let folder = Folder::new();
    folder.write("a.sigmf-data", [0; 10]);
    let meta = r#"{
        "global": {"core:datatype": "ri8", "core:extensions": [{"name": "swap", "optional": false}]},
        "captures": [{"core:sample_start": 0}, {"core:sample_start": 6}],
        "annotations": [{"core:sample_start": 2, "core:label": "a"}]
    }"#;
    let recording = folder
        .open("a.sigmf-meta", meta, &ReadOptions::default())
        .unwrap();
    assert_eq!(recording.annotations[0].end, 6);
    assert!(recording.warnings[0].contains("needs the extension \"swap\""));
}

#[test]
fn a_wav_from_a_pipe_is_read_to_its_end() {
    let folder = Folder::new();
    let data: Vec<u8> = (1..=20).flat_map(|value| [value, 0]).collect();
    let whole = wav(1, 1, 2, &data);
    let size_at = whole.len() - data.len() - 4;
    let read = |file: &[u8]| samples(&folder.open("a.wav", file, &ReadOptions::default()).unwrap());
    for size in [0, 8, 0x7fff_f000, 0x7fff_ffff, 0x8000_0000, u32::MAX] {
        let mut piped = whole.clone();
        piped[size_at..size_at + 4].copy_from_slice(&size.to_le_bytes());
        // The recorder was stopped in the middle of a sample.
        piped.push(21);
        assert_eq!(read(&piped).unwrap(), read(&whole).unwrap(), "{size:#x}");
    }
    let tagged = [&whole[..], b"LIST\x04\0\0\0INFO"].concat();
    assert_eq!(read(&tagged).unwrap().len(), 20);
}

#[test]
fn a_recording_that_is_not_finished_leaves_no_file() {
    let folder = Folder::new();
    let mut writer = sigmf::Writer::create(&folder.0.path().join("run"), false).unwrap();
    writer.append(&[0.5; 100_000]).unwrap();
    drop(writer);
    assert_eq!(std::fs::read_dir(folder.0.path()).unwrap().count(), 0);
}
