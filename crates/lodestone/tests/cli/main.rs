//! The commands as users meet them: options, messages, exit statuses and output folders.

mod bad_input;
mod klee;
mod replay;
mod run;
mod sandbox;
mod subjects;
