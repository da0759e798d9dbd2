//! The Rust blocks of the docs, which blocks.py gathers.

#![allow(unused_imports, unused_variables)]

include!("../../build/docs/blocks.rs");
