#![no_main]

gpufile_fuzz::target!(tag);
