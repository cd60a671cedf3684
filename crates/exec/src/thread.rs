//! One thread of the program under test: its calls, its part of the stack, its `errno` and how it rounds.

use lodestone_ir::Rounding;
use lodestone_solver::Term;

use crate::code::{Code, Site};
use crate::memory::Stack;
use crate::value::Value;

#[derive(Clone, PartialEq)]
pub struct Thread<'p> {
    /// Never empty. A caller's `pc` stays on its call.
    pub frames: Vec<Frame<'p>>,
    /// The slots of all frames, ending with the top one's.
    pub registers: Vec<Value>,
    pub stack: Stack,
    /// Its address, if anything in the program uses it.
    pub errno: Option<Value>,
    pub rounding: Rounding,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Frame<'p> {
    pub code: &'p Code,
    pub pc: u32,
    /// Where its slots start.
    pub base: u32,
    /// How many stack objects there were before it. In a variadic function the next holds the
    /// unnamed arguments.
    pub stack_depth: u32,
    /// The least that the user's frames up to this one take of a native stack.
    pub stack_bytes: u32,
    pub has_jump_points: bool,
}

impl PartialEq for Frame<'_> {
    fn eq(&self, other: &Self) -> bool {
        (self.site(), self.base, self.stack_depth) == (other.site(), other.base, other.stack_depth)
    }
}

impl Frame<'_> {
    pub fn site(&self) -> Site {
        Site {
            function: self.code.function,
            pc: self.pc,
        }
    }
}

impl<'p> Thread<'p> {
    /// A thread that is about to run `code`, all of whose slots hold zero.
    pub fn new(code: &'p Code, errno: Option<Value>) -> Self {
        Thread {
            frames: vec![Frame {
                code,
                pc: 0,
                base: 0,
                stack_depth: 0,
                stack_bytes: 0,
                has_jump_points: false,
            }],
            registers: vec![Value::ZERO; code.frame_size as usize],
            stack: Stack::default(),
            errno,
            rounding: Rounding::NearestEven,
        }
    }

    /// The innermost operation in the user's code, or else the current one.
    pub fn user_site(&self) -> Site {
        let user_frame = self
            .frames
            .iter()
            .rfind(|frame| frame.code.owner == lodestone_ir::Owner::User);
        user_frame
            .or(self.frames.last())
            .expect("a thread has a frame")
            .site()
    }

    pub(crate) fn map_terms(&self, map: &mut dyn FnMut(Term) -> Term) -> Self {
        Thread {
            frames: self.frames.clone(),
            registers: (self.registers.iter().map(|value| value.map_terms(map))).collect(),
            stack: self.stack,
            rounding: self.rounding,
            errno: self.errno.map(|address| address.map_terms(map)),
        }
    }
}
