//! A persistent list of terms, newest first. Clones share their tails.

use triomphe::Arc;

use crate::term::Term;

#[derive(Clone, Default)]
pub(crate) struct List(Option<Arc<Link>>);

struct Link {
    term: Term,
    length: u32,
    rest: List,
}

impl List {
    pub fn len(&self) -> usize {
        self.0.as_ref().map_or(0, |link| link.length as usize)
    }

    #[inline]
    pub fn push(&mut self, term: Term) {
        let length = self.len() as u32 + 1;
        self.0 = Some(Arc::new(Link {
            term,
            length,
            rest: List(self.0.take()),
        }));
    }

    /// Removes the newest term if it is this one.
    pub fn pop_if(&mut self, term: Term) {
        if let Some(link) = self.0.as_ref().filter(|link| link.term == term) {
            *self = link.rest.clone();
        }
    }

    fn links(&self) -> impl Iterator<Item = &Arc<Link>> {
        std::iter::successors(self.0.as_ref(), |link| link.rest.0.as_ref())
    }

    pub fn iter(&self) -> impl Iterator<Item = Term> {
        self.links().map(|link| link.term)
    }

    /// The terms before the first link whose address `enter` refuses.
    pub fn walk(&self, mut enter: impl FnMut(usize) -> bool) -> impl Iterator<Item = Term> {
        self.links()
            .take_while(move |link| enter(Arc::as_ptr(link) as usize))
            .map(|link| link.term)
    }

    pub fn oldest_first(&self) -> Vec<Term> {
        let mut terms: Vec<_> = self.iter().collect();
        terms.reverse();
        terms
    }

    pub fn map(&self, mut f: impl FnMut(Term) -> Term) -> List {
        let mut mapped = List::default();
        self.oldest_first()
            .into_iter()
            .for_each(|term| mapped.push(f(term)));
        mapped
    }
}

impl Drop for Link {
    /// Frees the tail in a loop, because recursion would overflow the stack.
    fn drop(&mut self) {
        let mut next = self.rest.0.take();
        while let Some(mut link) = next {
            next = Arc::get_mut(&mut link).and_then(|link| link.rest.0.take());
        }
    }
}
