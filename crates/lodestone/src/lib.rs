//! A symbolic executor for C that finds bugs and writes tests.
