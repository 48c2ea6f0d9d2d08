#![no_main]

gpufile_fuzz::target!(dockerfile);
