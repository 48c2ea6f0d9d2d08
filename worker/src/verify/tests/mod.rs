//! Deliberately broken trees. The machine's own linker and `ldconfig` make their files.

mod asked;
mod baseline;
mod linking;
mod real_images;
mod stack;
mod statements;
mod tree;
