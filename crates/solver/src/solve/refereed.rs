//! Passes the solver's answers and rewrites to the cross-check, if that is on.

use super::Solver;
use crate::smt::Referee;
use crate::term::Terms;

impl Solver {
    /// An empty store. Under the cross-check, its rewrites are checked too.
    pub fn new_terms(&self) -> Terms {
        match self.referee {
            Some(_) => Terms::keeping_rewrites(),
            None => Terms::new(),
        }
    }

    /// Checks the rewrites that no query has followed yet.
    #[inline]
    pub fn cross_check_rewrites(&mut self, terms: &mut Terms) {
        if let Some(referee) = &mut self.referee {
            referee.rewrites(terms);
        }
    }

    /// Under the cross-check, has a result reviewed. The queries on the way to it are not, since they
    /// may be about a weakened path.
    #[inline(always)]
    pub(crate) fn refereed<R>(
        &mut self,
        terms: &mut Terms,
        find: impl FnOnce(&mut Solver, &mut Terms) -> R,
        review: impl FnOnce(&mut Referee, &Terms, &R),
    ) -> R {
        let referee = self.referee.take();
        let result = find(self, terms);
        if let Some(mut referee) = referee {
            referee.rewrites(terms);
            review(&mut referee, terms, &result);
            self.referee = Some(referee);
        }
        result
    }
}
