//! The unconstrained parts of a fragment's state. Each is a region: an array of unknown bytes, with
//! the place in a case where those bytes go.

use lodestone_ir::{GlobalId, Member, SourceTypes, TypeId, TypeKind};
use lodestone_solver::{Term, Terms};
use rustc_hash::{FxHashMap, FxHashSet};

/// The program's own inputs have the ordinals below this.
const FIRST_ORDINAL: u32 = 1 << 24;

/// The regions of all the walks of one job. A walk has those that it made or inherited.
#[derive(Default)]
pub struct Regions {
    regions: Vec<Region>,
    /// The words that the program has used as pointers.
    pub pointers: FxHashSet<Word>,
    /// What the variables that they were assigned to point to, where that is larger than they say.
    pub casts: FxHashMap<Word, TypeId>,
}

pub struct Region {
    pub role: Role,
    /// A C expression for it, or for the pointer to it if `is_pointee`.
    pub name: String,
    /// Then it is an array of its type.
    pub is_pointee: bool,
    pub ty: Option<TypeId>,
    pub size: u32,
    /// How many lazy pointers lead to it.
    pub depth: u32,
    /// Whether a stub chose it, or the pointer that leads to it.
    pub is_from_stub: bool,
}

/// Objects and calls are counted in the walk's own lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Argument(usize),
    /// A position in `Body::variables`.
    Local(usize),
    Global(GlobalId),
    Object(usize),
    Result {
        call: usize,
        index: usize,
    },
    Output {
        call: usize,
        argument: u32,
    },
    StubGlobal {
        call: usize,
        global: GlobalId,
    },
}

/// Where a run of unknown bytes starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Word {
    pub region: u32,
    pub offset: u32,
}

/// The scalar of the source that holds a byte, or the byte alone if its type is unknown.
pub struct Field {
    pub name: String,
    pub ty: Option<TypeId>,
    pub offset: u32,
    pub size: u32,
}

impl Region {
    pub fn new(role: Role, name: String, ty: Option<TypeId>, size: u32) -> Region {
        Region {
            role,
            name,
            is_pointee: false,
            ty,
            size,
            depth: 0,
            is_from_stub: matches!(
                role,
                Role::Result { .. } | Role::Output { .. } | Role::StubGlobal { .. }
            ),
        }
    }
}

impl Word {
    /// For a byte as the solver names it, unless it is one of the program's own inputs.
    pub fn of((ordinal, offset): (u32, u32)) -> Option<Word> {
        let region = ordinal.checked_sub(FIRST_ORDINAL)?;
        Some(Word { region, offset })
    }

    pub fn ordinal(self) -> u32 {
        FIRST_ORDINAL + self.region
    }
}

impl std::ops::Index<u32> for Regions {
    type Output = Region;

    fn index(&self, region: u32) -> &Region {
        &self.regions[region as usize]
    }
}

impl Regions {
    /// Gives the region's first word.
    pub fn add(&mut self, region: Region) -> Word {
        self.regions.push(region);
        Word {
            region: self.regions.len() as u32 - 1,
            offset: 0,
        }
    }

    pub fn array(&self, terms: &mut Terms, word: Word) -> Term {
        terms.input(word.ordinal(), self[word.region].size)
    }

    pub fn read(&self, terms: &mut Terms, word: Word, length: u32) -> Term {
        let (array, index) = (
            self.array(terms, word),
            terms.constant(32, word.offset.into()),
        );
        terms.read(array, index, length)
    }

    pub fn field(&self, types: &SourceTypes, word: Word) -> Field {
        let region = &self[word.region];
        let stride = size_of(types, region.ty).max(1);
        let element = if region.is_pointee {
            word.offset / stride
        } else {
            0
        };
        let mut field = Field {
            name: String::new(),
            ty: region.ty,
            offset: element * stride,
            size: 0,
        };
        let is_typed = field.descend(types, word.offset, self.pointers.contains(&word));
        let name = &region.name;
        field.name = match (region.is_pointee, element, field.name.strip_prefix('.')) {
            (false, ..) => format!("{name}{}", field.name),
            (true, 0, Some(members)) => format!("{name}->{members}"),
            (true, ..) => format!("{name}[{element}]{}", field.name),
        };
        if !is_typed || field.offset + field.size > region.size {
            if word.offset > field.offset {
                field.name = format!("((char *)&{})[{}]", field.name, word.offset - field.offset);
            }
            (field.ty, field.offset, field.size) = (None, word.offset, 1);
        }
        field
    }
}

impl Field {
    /// Narrows the field to the scalar at `offset`, and says whether there is one.
    fn descend(&mut self, types: &SourceTypes, offset: u32, is_pointer: bool) -> bool {
        let Some(ty) = types.resolve(self.ty) else {
            return false;
        };
        let within = offset - self.offset;
        let holds = |member: &&Member| {
            let start = (member.bit_offset / 8) as u32;
            member.bits.is_none() && (start..start + size_of(types, member.ty)).contains(&within)
        };
        match &types[ty].kind {
            &TypeKind::Array { element, .. } => {
                let stride = size_of(types, element).max(1);
                self.name += &format!("[{}]", within / stride);
                (self.ty, self.offset) = (element, offset - within % stride);
            }
            TypeKind::Struct(members) | TypeKind::Union(members) => {
                let candidates = members.iter().filter(holds);
                let fits = |member: &&Member| is_pointer_type(types, member.ty) == is_pointer;
                let Some(member) = candidates.clone().find(fits).or(candidates.clone().next())
                else {
                    return false;
                };
                if !member.name.is_empty() {
                    self.name += &format!(".{}", member.name);
                }
                self.ty = member.ty;
                self.offset += (member.bit_offset / 8) as u32;
            }
            _ => {
                self.size = size_of(types, self.ty);
                return within < self.size;
            }
        }
        self.descend(types, offset, is_pointer)
    }
}

/// Zero if the type is unknown or incomplete.
pub fn size_of(types: &SourceTypes, ty: Option<TypeId>) -> u32 {
    types.size(ty).min(1 << 30) as u32
}

fn is_pointer_type(types: &SourceTypes, ty: Option<TypeId>) -> bool {
    matches!(types.kind(ty), Some(TypeKind::Pointer(_)))
}
