//! Shows Lodestone's results to people.
