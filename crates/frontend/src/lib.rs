//! Compiles C and reads LLVM bitcode into Lodestone's intermediate representation.
