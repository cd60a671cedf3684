#[derive(kani::Arbitrary, PartialEq)]
enum Shape {
    Point,
    Line(u8, Option<bool>),
    Box { side: core::num::NonZeroU8 },
}

#[kani::proof]
fn every_variant_is_made() {
    match kani::any() {
        Shape::Line(7, Some(true)) => panic!(), //~ panic
        Shape::Box { side } => assert!(side.get() != 0),
        _ => {}
    }
}

mod inner {
    #[kani::proof]
    #[kani::unwind(3)]
    fn assumptions_hold() {
        let (n, c): (u32, char) = kani::any();
        kani::assume(n < 10);
        assert!(n * n < 100 && c as u32 != 0xD800);
        assert!(n * n < 81); //~ panic
    }
}

/// The native replay takes the same casts from the processor.
#[kani::proof]
fn casts_saturate() {
    let cases = [
        (f64::NAN, 0, 0, 0),
        (-1.5, -1, 0, -1),
        (255.9, 127, 255, 255),
        (-1e300, -128, 0, i128::MIN),
        (f64::INFINITY, 127, u64::MAX, i128::MAX),
    ];
    for (float, narrow, unsigned, wide) in cases {
        assert_eq!((float as i8, float as u64, float as i128), (narrow, unsigned, wide));
        assert_eq!((float as f32 as i8, float as f32 as u128 == u128::MAX), (narrow, unsigned == u64::MAX));
    }
}
