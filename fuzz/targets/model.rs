//! Models, which both decoders then use.
#![no_main]

use lodestone_fuzz::{file, resealed};
use lodestone_signal::recording::Recording;
use lodestone_signal::sigmf::Samples;
use lodestone_signal::{Decoder, Model};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(model) = Model::read(&file("model", &resealed(bytes))) else {
        return;
    };
    let samples = Vec::from_iter((0..200).map(|index| ((index * index) as f32).sin()));
    let rate = model.front_end.sample_rate;
    let recording = Recording::in_memory("noise", Samples::Real(&samples), rate);
    for decoder in [Decoder::Stateless, Decoder::Guided] {
        _ = model.predict(&recording, decoder, |stretch| {
            model.path_label(&stretch);
            Ok(())
        });
    }
});
