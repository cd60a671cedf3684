//! Markers from a pin and from a log, and their way over to a recording without probes.

use lodestone_signal::frames::{FrontEnd, Pace};
use lodestone_signal::markers::{self, Edge};
use lodestone_signal::recording::Recording;
use lodestone_signal::sigmf::Samples;
use lodestone_signal::warp::Warp;

use crate::{Folder, assert_refused, data, noise};

fn recording(values: &[f32]) -> Recording {
    Recording::in_memory("take", Samples::Real(values), 100.0)
}

#[test]
fn a_pin_that_rings_has_one_edge_a_change() {
    let pin = recording(&[0.0, 0.1, 0.52, 0.48, 0.55, 1.0, 0.47, 0.9, 0.0, 0.0, 1.0]);
    let edges = |edge| markers::pin_edges(&pin, None, edge).unwrap();
    assert_eq!(edges(Edge::Rising), [4, 10]);
    assert_eq!(edges(Edge::Falling), [8]);
    assert_eq!(edges(Edge::Both), [4, 8, 10]);
    assert_refused(
        markers::pin_edges(&pin, Some(2.0), Edge::Both),
        "no markers",
    );
}

#[test]
fn a_log_labels_a_recording() {
    let folder = Folder::new();
    for log in [
        "0 a\n20 b\n",
        ",cycle,label\n0,0,a\n1,20,b\n",
        "Run,7\nRemarks,Label,Cycles\n,a,0\nslow,b,20\n",
        "0,a,\n20,b,\n",
        "Log of Monday\nlabel;cycle\r\n\r\na;0\r\nb;0x14\r\n",
    ] {
        let mut take = recording(&[0.0; 100]);
        markers::label_by_log(&mut take, &folder.write("log", log), 50.0).unwrap();
        let spans: Vec<_> = take
            .annotations
            .iter()
            .map(|own| (own.start, own.end, &*own.label))
            .collect();
        assert_eq!(spans, [(0, 40, "a"), (40, 100, "b")]);
    }
    let wrapped = markers::read_cycle_log(&folder.write("log", "4294967290 a\n4 b\n")).unwrap();
    assert_eq!(wrapped[1].0 - wrapped[0].0, 10);
    assert_refused(
        markers::read_cycle_log(&folder.write("log", "9 a\n4 b\n")),
        "back in time in line 2",
    );
}

#[test]
fn warping_takes_the_probes_out() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut signal = |count| -> Vec<f32> { (0..count).map(|_| noise(&mut random)).collect() };
    let (plain, probe) = (signal(6000), signal(25));
    let (mut probed, mut markers) = (Vec::<f32>::new(), Vec::new());
    for (index, piece) in plain.chunks(60).enumerate() {
        markers.push((probed.len() + 12, 60 * index));
        probed.extend(probe.iter().chain(piece));
    }
    let probed: Vec<f32> = probed
        .iter()
        .zip(signal(probed.len()))
        .map(|(value, noise)| value + 0.1 * noise)
        .collect();
    let front_end = FrontEnd {
        sample_rate: 100.0,
        carrier: None,
        pace: Pace::Fixed(100.0),
    };
    let warp = Warp::between(&front_end, &recording(&probed), &recording(&plain)).unwrap();
    let near = markers
        .iter()
        .filter(|&&(from, to)| (warp.plain_sample(from as f64) - to as f64).abs() <= 3.0);
    assert!(near.count() >= 95);
}

#[test]
fn no_row_of_a_log_is_lost() {
    let log = markers::read_cycle_log(&data("log_extra_column.csv")).unwrap();
    assert_eq!(log[..2], [(0, "multiply".into()), (118, "multiply".into())]);
    let folder = Folder::new();
    let grouped = folder.write(
        "grouped",
        "18.000;x\n1,018;y\n2,000;x\n3.018;y\n1 004 000;x\n",
    );
    let counts = markers::read_cycle_log(&grouped).unwrap().into_iter();
    assert!(
        counts
            .map(|(count, _)| count)
            .eq([18, 1018, 2000, 3018, 1_004_000])
    );
    for (log, cause) in [
        (data("log_first_row_empty.csv"), "a label in line 2"),
        (folder.write("a", "n/a,x\n5,y\n9,x\n"), "a label in line 1"),
        (folder.write("b", "0,\n5,y\n9,x\n"), "a label in line 1"),
        (
            folder.write("c", "0,x,ok\n5,y,ok\n9,x,ok\n"),
            "several columns",
        ),
    ] {
        assert_refused(markers::read_cycle_log(&log), cause);
    }
    let swapped = folder.write("d", "7,0\n3,20\n7,45\n");
    assert_eq!(
        markers::read_cycle_log(&swapped).unwrap()[1],
        (20, "3".into())
    );
}
