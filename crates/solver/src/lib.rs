//! Lodestone's terms, path constraints and constraint solver.
