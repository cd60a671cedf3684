//! A digest of a whole memory, which is kept up to date at the cost of what has been written.
//!
//! It is a sum over objects and their pages, so a change takes the old part off and adds the new one. Terms are
//! left out of the sum, since their digests depend on the order in which they are met.

use std::collections::BTreeSet;

use lodestone_solver::{Term, digest};

use super::page::{Cell, Page};
use super::radix::Radix;
use super::{Memory, Object};
use crate::value::Origin;

#[derive(Clone, Default)]
pub struct Digest {
    /// The objects that the sum is of.
    objects: [Radix<Object>; 3],
    sum: u128,
    /// The pages that hold terms. `None` stands for an object's size and backing.
    symbolic: BTreeSet<(Origin, Option<u64>)>,
}

fn own_terms(object: &Object) -> impl Iterator<Item = Term> + use<> {
    let backing = object.contents.backing.map(|it| it.array);
    ([object.symbolic_size, object.symbolic_end, backing].into_iter()).flatten()
}

impl Digest {
    /// Gives the digest of all but the memory's terms, and visits those in a fixed order.
    pub fn update(&mut self, memory: &Memory, mut visit: impl FnMut(Term)) -> u128 {
        let now = memory.arenas.each_ref().map(|it| it.objects.clone());
        let earlier = std::mem::replace(&mut self.objects, now);
        for (earlier, arena) in earlier.iter().zip(&memory.arenas) {
            earlier.all_unshared(&arena.objects, &mut |_, old, new| {
                self.replace(old, new);
                true
            });
        }
        for &(origin, page) in &self.symbolic {
            let object = memory.get(origin).expect("it was just seen");
            match page.and_then(|index| object.contents.pages.get(index)) {
                Some(page) => page.for_each_term(&mut visit),
                None => own_terms(object).for_each(&mut visit),
            }
        }
        self.sum
    }

    fn replace(&mut self, old: Option<&Object>, new: Option<&Object>) {
        let identity = |object: &Object| (object.origin, object.contents.blank);
        if old
            .zip(new)
            .is_some_and(|(old, new)| identity(old) != identity(new))
        {
            self.replace(old, None);
            return self.replace(None, new);
        }
        let Some((origin, blank)) = old.or(new).map(identity) else {
            return;
        };
        self.exchange((origin, None), [old, new].map(|it| it.map(of_object)));
        let none = Radix::default();
        let [old, new] = [old, new].map(|it| it.map_or(&none, |it| &it.contents.pages));
        old.all_unshared(new, &mut |index, old, new| {
            let parts = [old, new].map(|page| page.and_then(|page| of_page(page, blank)));
            self.exchange((origin, Some(index)), parts);
            true
        });
    }

    /// The old part and the new one are each a digest, and whether the part has terms.
    fn exchange(&mut self, place: (Origin, Option<u64>), parts: [Option<(u128, bool)>; 2]) {
        let [old, new] = parts.map(|it| it.map_or(0, |(part, _)| digest((place, part))));
        self.sum = self.sum.wrapping_sub(old).wrapping_add(new);
        match parts[1] {
            Some((_, true)) => self.symbolic.insert(place),
            _ => self.symbolic.remove(&place),
        };
    }
}

fn of_object(object: &Object) -> (u128, bool) {
    let contents = &object.contents;
    let shape = (
        (object.address, object.capacity, object.excess),
        (
            object.guard,
            object.allocator,
            object.protections.as_deref(),
        ),
        (
            object.symbolic_size.is_some(),
            object.symbolic_end.is_some(),
        ),
        (
            contents.blank,
            contents.backing.map(|it| (it.start, it.end)),
        ),
    );
    (digest(shape), own_terms(object).next().is_some())
}

/// A blank page counts as one that was never written.
fn of_page(page: &Page, blank: Cell) -> Option<(u128, bool)> {
    let mut has_terms = false;
    page.for_each_term(|_| has_terms = true);
    (page.may_differ_from(&Page::filled(blank)) != 0).then(|| (digest(page.shape()), has_terms))
}
