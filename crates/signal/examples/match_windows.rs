//! Times the stateless matcher for `bench/trace.py`, which gives NumPy and SciPy the same work.
//!
//! Usage: `match_windows SIGNAL WINDOWS LENGTH [direct|fourier]`. The files hold frames as pairs of
//! little-endian 16-bit integers. It prints the seconds taken, and then where each window matched.

use std::error::Error;
use std::time::Instant;

use lodestone_signal::stateless::{Matcher, Method, Quantised};

fn frames(path: &str) -> std::io::Result<Vec<Quantised>> {
    let frame = |&[a, b, c, d]: &[u8; 4]| [[a, b], [c, d]].map(i16::from_le_bytes);
    Ok(std::fs::read(path)?
        .as_chunks()
        .0
        .iter()
        .map(frame)
        .collect())
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [signal, windows, length, method @ ..] = &arguments[..] else {
        return Err("usage: match_windows SIGNAL WINDOWS LENGTH [direct|fourier]".into());
    };
    let method = match method.first().map(String::as_str) {
        Some("direct") => Method::Direct,
        Some("fourier") => Method::Fourier,
        _ => Method::Fastest,
    };
    let (signal, windows) = (frames(signal)?, frames(windows)?);
    let started = Instant::now();
    let nearest = Matcher::new(&signal, length.parse()?, method).nearest(&windows);
    println!("{}", started.elapsed().as_secs_f64());
    nearest.iter().for_each(|start| println!("{start}"));
    Ok(())
}
