//! Turns operations and call stacks into places in the source.

use lodestone_cases::Place;
use lodestone_ir::{FunctionId, LocationId, Owner};

use crate::code::Site;
use crate::image::Image;
use crate::state::State;

/// A runaway recursion would otherwise fill the report.
const MAX_FRAMES: usize = 100;

/// How many frames there are above the start-up code.
fn depth(state: &State) -> usize {
    let mut frames = state.thread.frames.iter();
    let first = frames.position(|frame| frame.code.owner == Owner::User);
    state.thread.frames.len() - first.unwrap_or(0)
}

impl Image<'_> {
    pub fn place(&self, site: Site) -> Place {
        let (sources, mut location) = (&self.program.sources, self.location(site));
        // With `_FORTIFY_SOURCE`, every call of `strcpy` is inlined from one line of glibc's `bits/`.
        while let Some(inner) = location.map(|location| &sources.locations[location])
            && let Some((_, call)) = inner.inlined
            && let Some((_, header)) = sources.files[inner.file].name.rsplit_once("/include/")
            && header.contains("bits/")
        {
            location = Some(call);
        }
        self.place_in(site.function, location)
    }

    /// The innermost place in the user's code. What goes wrong after `main` has returned is its doing.
    pub fn user_place(&self, state: &State) -> Place {
        let (place, entry) = (self.place(state.user_site()), self.program.entry);
        if place.library {
            self.place_in(entry, self.program.functions[entry].location)
        } else {
            place
        }
    }

    fn location(&self, site: Site) -> Option<LocationId> {
        let location = self
            .code(site.function)
            .and_then(|code| code.location(self.body_of(code), site.pc));
        location.or(self.program.functions[site.function].location)
    }

    pub fn place_in(&self, function: FunctionId, location: Option<LocationId>) -> Place {
        let function = &self.program.functions[function];
        self.source_place(location, &function.name, function.owner)
    }

    pub fn source_place(
        &self,
        location: Option<LocationId>,
        function: &str,
        owner: Owner,
    ) -> Place {
        let mut place = Place {
            function: function.to_owned(),
            library: owner != Owner::User,
            ..Place::default()
        };
        if let Some(location) = location {
            let location = &self.program.sources.locations[location];
            let file = &self.program.sources.files[location.file];
            (place.file, place.directory) = (file.name.clone(), file.directory.clone());
            (place.line, place.column) = (location.line, location.column);
            if let Some((inlined, _)) = &location.inlined {
                place.function = inlined.clone();
            }
        }
        place
    }

    /// The call stack, innermost first, with inlined calls and without the start-up code.
    pub fn stack(&self, state: &State) -> Vec<Place> {
        let mut stack = Vec::new();
        for frame in (state.thread.frames.iter().rev()).take(depth(state).min(MAX_FRAMES)) {
            let mut location = self.location(frame.site());
            loop {
                stack.push(self.place_in(frame.code.function, location));
                match location
                    .and_then(|location| self.program.sources.locations[location].inlined.as_ref())
                {
                    Some(&(_, call)) => location = Some(call),
                    None => break,
                }
            }
        }
        stack
    }

    /// Whether `stack` leaves out the outer frames.
    pub fn is_stack_cut(&self, state: &State) -> bool {
        depth(state) > MAX_FRAMES
    }
}
