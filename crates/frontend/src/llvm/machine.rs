//! Machine code for the host, for bitcode that is too new for the user's clang.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, null_mut};

use super::Module;
use super::binding::{self, Buffer, text};
use crate::error::{Error, Result};

impl Module {
    /// An object file of unoptimised code, after these passes.
    pub fn to_object(self, passes: &CStr) -> Result<Vec<u8>> {
        const POSITION_INDEPENDENT: u32 = 2;
        const OBJECT_FILE: u32 = 1;
        let family = if cfg!(target_arch = "aarch64") {
            "AArch64"
        } else {
            "X86"
        };
        for part in [
            "TargetInfo",
            "Target",
            "TargetMC",
            "AsmPrinter",
            "AsmParser",
        ] {
            let name = format!("LLVMInitialize{family}{part}");
            binding::lookup::<extern "C" fn()>(&name).inspect(|initialise| initialise());
        }
        let failure =
            |message| Error::Toolchain(format!("LLVM cannot make machine code: {}", text(message)));
        let (triple, none) = (self.triple_raw(), c"".as_ptr());
        let (mut target, mut message, mut object) = (null_mut(), null(), None);
        if call!(LLVMGetTargetFromTriple(
            triple => *const c_char, &mut target => *mut *mut c_void, &mut message => *mut *const c_char
        ) -> i32)
            != 0
        {
            return Err(failure(message));
        }
        let machine = call!(LLVMCreateTargetMachine(
            target => *mut c_void, triple => *const c_char, none => *const c_char, none => *const c_char,
            0 => u32, POSITION_INDEPENDENT => u32, 0 => u32
        ) -> *mut c_void);
        self.run_passes_for(passes, machine)?;
        call!(LLVMTargetMachineEmitToMemoryBuffer(
            machine => *mut c_void, self => Module, OBJECT_FILE => u32, &mut message => *mut *const c_char,
            &mut object => *mut Option<Buffer>
        ) -> i32);
        object.map(Buffer::contents).ok_or_else(|| failure(message))
    }
}
