//! No code. Each binding is built by its own Cargo command, which compiles a dependency again, with all
//! that is above it, if one feature differs. Depending on this gives them all the same features.
