#![no_main]

gpufile_fuzz::target!(recipe);
